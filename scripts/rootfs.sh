#!/usr/bin/env bash
# Puts programs into FOLDER/bin, with the shared libraries that they need and the system's CAs.
# A file named *.so* brings only its libraries. Usage: rootfs.sh FOLDER FILE...
set -euo pipefail

root=$1
shift
install -D -m 644 /etc/ssl/certs/ca-certificates.crt "$root/etc/ssl/certs/ca-certificates.crt"
for file in "$@"; do
  [[ $file == *.so* ]] || install -D "$file" "$root/bin/$(basename "$file")"
done
{ ldd "$@" || true; } | grep -oP '(?<=\s)/\S+(?= \(0x)' | sort -u | while read -r library; do
  install -D "$library" "$root$library"
done
