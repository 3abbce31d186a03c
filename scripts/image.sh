#!/usr/bin/env bash
# Packs an operator binary into the image that the Dockerfile describes. Usage: image.sh BINARY OUTPUT
set -euo pipefail

scripts=$(dirname "$0")
root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT
version=$("$1" --version)

"$scripts/rootfs.sh" "$root" "$1"
python3 "$scripts/oci_archive.py" "$root" "$2" --tag "${version##* }" \
  --process '{"Entrypoint": ["/bin/horizon-operator"], "Cmd": ["run"], "User": "65532:65532"}'
echo "$2: $version, $(($(wc -c <"$2") / 1024)) KiB"
