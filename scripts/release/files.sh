#!/usr/bin/env bash
# Makes a release's files in target/release-files, out of every binary in target/binaries. Runs on Debian or Ubuntu.
# Usage: files.sh REGISTRY DOWNLOADS, which are where the image and the files are going to be.
set -euo pipefail
cd "$(dirname "$0")/../.."

repository=${1:?give a registry}/horizon-operator
downloads=${2:?give the URL of the downloads}
out=$PWD/target/release-files
tools=$(xargs scripts/tools.sh <scripts/release/tools.txt)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# An upload between a workflow's jobs drops the mode.
chmod 755 target/binaries/*/horizon-operator
operator=$PWD/target/binaries/linux-$(uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')/horizon-operator
version=$("$operator" --version | cut -d ' ' -f 2)
platforms=(target/binaries/*)
platforms=("${platforms[@]##*/}")

# Without owners and times, equal files give equal archives.
make_archives() {
  for platform in "${platforms[@]}"; do
    tar --create --sort=name --mtime=@0 --owner=0 --group=0 --numeric-owner \
      LICENSE --directory "target/binaries/$platform" horizon-operator |
      gzip -9n >"$out/horizon-operator-$platform.tar.gz"
  done
}

make_krew_manifest() {
  cat scripts/release/krew.yaml
  echo "  homepage: ${downloads%/releases/*}"
  echo "  version: v$version"
  echo "  platforms:"
  for platform in "${platforms[@]}"; do
    local name=horizon-operator-$platform.tar.gz
    echo "    - selector: {matchLabels: {os: ${platform%-*}, arch: ${platform#*-}}}"
    echo "      uri: $downloads/$name"
    echo "      sha256: \"$(sha256sum <"$out/$name" | cut -d ' ' -f 1)\""
    echo "      bin: horizon-operator"
  done
}

make_image() {
  # The system's own bundle may hold private CAs, which nobody else should come to trust.
  export CA_BUNDLE=$work/public-cas.crt
  cat /usr/share/ca-certificates/mozilla/*.crt >"$CA_BUNDLE"
  scripts/image.sh "$out/horizon-operator.oci.tar" "$version" target/binaries/linux-*/horizon-operator
  for platform in "${platforms[@]}"; do
    [[ $platform == linux-* ]] || continue
    # syft reads an archive of one platform. Its image has the same digest as in the whole one.
    scripts/image.sh "$work/$platform.tar" "$version" "target/binaries/$platform/horizon-operator"
    SYFT_CHECK_FOR_APP_UPDATE=false "$tools/syft" scan --quiet "oci-archive:$work/$platform.tar" \
      --source-name "$repository" --source-version "$version" \
      --output "spdx-json=$out/horizon-operator-$platform.spdx.json"
  done
}

make_chart() {
  cp -R helm/horizon-operator LICENSE "$work"
  mv "$work/LICENSE" "$work/horizon-operator"
  sed -i "s|^  repository: horizon-operator\$|  repository: $repository|" \
    "$work"/horizon-operator/{values.yaml,files/defaults.yaml}
  "$tools/helm" package "$work/horizon-operator" --destination "$out" >/dev/null
}

make_install_manifest() {
  local digest
  digest=$("$tools/oras" resolve --oci-layout "$out/horizon-operator.oci.tar:$version")
  echo "# horizon-operator $version. To remove it, and keep the CRDs and every dashboard:"
  echo "#   kubectl delete -f install.yaml -l app.kubernetes.io/name=horizon-operator"
  printf '%s\n' "apiVersion: v1" "kind: Namespace" "metadata: {name: horizon-system}"
  "$tools/helm" template horizon-operator "$out/horizon-operator-$version.tgz" --namespace horizon-system \
    --set "image.tag=$version,image.digest=$digest" |
    sed -E 's|(app.kubernetes.io/managed-by"?: ?"?)Helm|\1kubectl|'
}

# The names are those that kubeconform looks for.
make_schemas() {
  for kind in horizon horizonfleet targetcluster rolloutdecision; do
    "$operator" schema "$kind" >"$out/${kind}_v1alpha1.json"
  done
}

rm -rf "$out"
mkdir -p "$out"
make_archives
make_krew_manifest >"$out/krew-horizon.yaml"
make_image
make_chart
make_install_manifest >"$out/install.yaml"
make_schemas
cd "$out"
sha256sum -- * >"$work/SHA256SUMS"
mv "$work/SHA256SUMS" .
du --human-readable --apparent-size -- *
