#!/usr/bin/env bash
# Packs operator binaries, one for each architecture, into the image that the Dockerfile describes.
# Usage: image.sh OUTPUT TAG BINARY...
set -euo pipefail

scripts=$(dirname "$0")
output=$1
tag=$2
shift 2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# An SBOM and an image scanner learn from this where the C library and the CAs came from.
record_packages() {
  command -v dpkg-query >/dev/null || return 0
  install -D -m 644 /etc/os-release "$1/etc/os-release"
  mkdir -p "$1/var/lib/dpkg"
  # shellcheck disable=SC2016 # The variables are dpkg's.
  dpkg-query --show --showformat 'Package: ${Package}\nStatus: ${Status}\nSource: ${source:Package}\nVersion: ${Version}\n\n' \
    "libc6:$(dpkg --print-architecture)" ca-certificates >"$1/var/lib/dpkg/status"
}

roots=()
for binary in "$@"; do
  roots+=("$work/${#roots[@]}")
  "$scripts/rootfs.sh" "${roots[-1]}" "$binary"
  record_packages "${roots[-1]}"
done
python3 "$scripts/oci_archive.py" "$output" "${roots[@]}" --tag "$tag" \
  --process '{"Entrypoint": ["/bin/horizon-operator"], "Cmd": ["run"], "User": "65532:65532"}'
