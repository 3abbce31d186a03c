name: Release

on:
  push:
    tags: ["v*"]

permissions: {}

concurrency: release

jobs:
  ci:
    name: CI
    # actionlint refuses the `$/` that zizmor asks for. For a workflow, both mean this very commit.
    uses: ./.github/workflows/ci.yml # zizmor: ignore[self-repository]
    permissions:
      contents: read

  binary:
    name: Binary on ${{ matrix.runner }}
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@11bd71901bbe5b1630ceea73d27597364c9af683 # v4.2.2
        with:
          persist-credentials: false
      - run: rustup toolchain install 1.95.0 --profile minimal && rustup default 1.95.0
      - run: scripts/release/binary.sh
      - name: Hold the tag to the program's version
        run: test "$(target/dist/horizon-operator --version)" = "horizon-operator ${GITHUB_REF_NAME#v}"
      - uses: actions/upload-artifact@ea165f8d65b6e75b540449e92b4886f43607fa02 # v4.6.2
        with:
          name: ${{ matrix.runner }}
          path: target/binaries

  horizon:
    name: Horizon ${{ matrix.release }}
    needs: [ci, binary]
    strategy:
      matrix:
        release: ["2026.1", "2026.2"]
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: read
      packages: write # The image.
      id-token: write # Its signature.
    env:
      RELEASE: ${{ matrix.release }}
    steps:
      - uses: actions/checkout@11bd71901bbe5b1630ceea73d27597364c9af683 # v4.2.2
        with:
          persist-credentials: false
      - name: Build
        run: docker build images/horizon --build-arg "RELEASE=$RELEASE" --tag horizon
      - name: Push and sign
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          tools=$(xargs scripts/tools.sh <scripts/release/tools.txt)
          image=ghcr.io/${GITHUB_REPOSITORY_OWNER,,}/horizon:$RELEASE-$GITHUB_REF_NAME
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          docker tag horizon "$image"
          docker push "$image"
          "$tools/cosign" sign --yes "$("$tools/oras" resolve --full-reference "$image")"

  publish:
    name: Publish
    needs: [ci, binary, horizon]
    # As the Linux binaries' runners, since the SBOM takes glibc's version from here.
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: write # The Releases page.
      packages: write # The image and the chart.
      id-token: write # Their signatures.
    steps:
      - uses: actions/checkout@11bd71901bbe5b1630ceea73d27597364c9af683 # v4.2.2
        with:
          persist-credentials: false
      - uses: actions/download-artifact@d3f86a106a0bac45b974a628896c90dbdf5c8093 # v4.3.0
        with:
          path: target/binaries
          merge-multiple: true
      - name: Make the files
        run: |
          scripts/release/files.sh "ghcr.io/${GITHUB_REPOSITORY_OWNER,,}" \
            "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$GITHUB_REF_NAME"
      - name: Push and sign
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          scripts/release/publish.sh
          gh release create "$GITHUB_REF_NAME" --verify-tag target/release-files/* \
            --notes "[What is new, and how to upgrade]($GITHUB_SERVER_URL/$GITHUB_REPOSITORY/blob/$GITHUB_REF_NAME/CHANGELOG.md)"
