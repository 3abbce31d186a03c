#!/usr/bin/env bash
# Pushes the image and the chart in target/release-files to the registry that they were made for, and
# signs them, the SBOMs and the checksums. Usage: publish.sh [COSIGN_FLAG...], such as --key cosign.key
set -euo pipefail
cd "$(dirname "$0")/../.."

tools=$(xargs scripts/tools.sh <scripts/release/tools.txt)
cd target/release-files
sha256sum --check --quiet SHA256SUMS

# REPOSITORY:VERSION@DIGEST
pinned=$(sed -nE 's/^ *image: "(.*)"$/\1/p' install.yaml)
tagged=${pinned%@*}
version=${tagged##*:}
image=${tagged%:*}@${pinned#*@}
charts=${tagged%/*}/charts

"$tools/oras" copy --from-oci-layout "horizon-operator.oci.tar:$version" "$tagged"
"$tools/cosign" sign --yes --recursive "$@" "$image"
for sbom in *.spdx.json; do
  "$tools/cosign" attest --yes "$@" --type spdxjson --predicate "$sbom" "$image"
done

"$tools/helm" push "horizon-operator-$version.tgz" "oci://$charts"
chart=$("$tools/oras" resolve --full-reference "$charts/horizon-operator:$version")
"$tools/cosign" sign --yes "$@" "$chart"

"$tools/cosign" sign-blob --yes "$@" --bundle SHA256SUMS.sigstore.json SHA256SUMS
