#!/usr/bin/env bash
# Puts programs into FOLDER/bin, with the shared libraries that they need and CA_BUNDLE or the system's CAs.
# A file named *.so* brings only its libraries. Usage: rootfs.sh FOLDER FILE...
set -euo pipefail

root=$1
shift
install -D -m 644 "${CA_BUNDLE:-/etc/ssl/certs/ca-certificates.crt}" "$root/etc/ssl/certs/ca-certificates.crt"
for file in "$@"; do
  [[ $file == *.so* ]] || install -D "$file" "$root/bin/$(basename "$file")"
done
# A static program has no library, which ldd and grep both report as a failure.
{ ldd "$@" 2>/dev/null | grep -oP '(?<=\s)/\S+(?= \(0x)' || true; } | sort -u | while read -r library; do
  install -D "$library" "$root$library"
done
