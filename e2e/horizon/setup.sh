#!/usr/bin/env bash
# Installs real Horizon of each release, Keystone, and what drives them, into the test bed's cache.
# Prints that folder. Needs Python 3.11 or 3.12 with its headers, and a C compiler.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
recipe=$here/../../images/horizon
pins=$(cat "$here"/*.txt "$recipe"/*.txt "$recipe/install.sh" | sha256sum)
folder=${XDG_CACHE_HOME:-$HOME/.cache}/horizon-operator-testbed/openstack-${pins:0:8}

install_system_packages() {
  command -v memcached && command -v chromium && command -v msgfmt && return
  if [[ $EUID != 0 ]] || ! command -v apt-get; then
    echo "Install memcached, chromium and gettext, and run this again."
    return 1
  fi
  apt-get update && apt-get install --yes --no-install-recommends memcached chromium gettext
}

install_openstack() {
  rm -rf "$folder"
  python3 -m venv "$folder/tools"
  "$folder/tools/bin/pip" install --quiet --requirement "$here/tools.txt"
  python3 -m venv --without-pip "$folder/keystone"
  "$folder/tools/bin/uv" pip install --quiet --python "$folder/keystone/bin/python" \
    --compile-bytecode --requirement "$here/keystone.txt"
  for release in 2026.1 2026.2; do
    "$recipe/install.sh" "$release" "$folder/$release"
  done
  touch "$folder/done"
}

install_system_packages >&2
[[ -e $folder/done ]] || install_openstack >&2
echo "$folder"
