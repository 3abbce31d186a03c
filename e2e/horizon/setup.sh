#!/usr/bin/env bash
# Installs real Horizon and Keystone, and what drives them, into the test bed's cache.
# Prints that folder. Needs Python 3.11 or 3.12 with its headers, and a C compiler.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
pins=$(cat "$here"/*.txt | sha256sum)
folder=${XDG_CACHE_HOME:-$HOME/.cache}/horizon-operator-testbed/openstack-${pins:0:8}

install_system_packages() {
  command -v memcached && command -v chromium && return
  if [[ $EUID != 0 ]] || ! command -v apt-get; then
    echo "Install memcached and chromium, and run this again."
    return 1
  fi
  apt-get update && apt-get install --yes memcached chromium
}

install_openstack() {
  python3 -m venv --clear "$folder/tools"
  "$folder/tools/bin/pip" install --quiet --requirement "$here/tools.txt"
  python3 -m venv --clear --without-pip "$folder/venv"
  "$folder/tools/bin/uv" pip install --quiet --python "$folder/venv/bin/python" \
    --link-mode copy --compile-bytecode --requirement "$here/openstack.txt"

  # Horizon imports local.local_settings, so any folder on PYTHONPATH can supply the settings.
  mkdir -p "$folder/build/local"
  touch "$folder/build/local/__init__.py"
  cat >"$folder/build/local/local_settings.py" <<SETTINGS
SECRET_KEY = "build"
STATIC_ROOT = "$folder/static"
COMPRESS_OFFLINE = True
CACHES = {"default": {"BACKEND": "django.core.cache.backends.locmem.LocMemCache"}}
SETTINGS
  export PYTHONPATH=$folder/build DJANGO_SETTINGS_MODULE=openstack_dashboard.settings
  "$folder/venv/bin/python" -m django collectstatic --noinput --verbosity 0
  "$folder/venv/bin/python" -m django compress --force --verbosity 0
  touch "$folder/done"
}

install_system_packages >&2
[[ -e $folder/done ]] || install_openstack >&2
echo "$folder"
