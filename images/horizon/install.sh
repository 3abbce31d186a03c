#!/usr/bin/env bash
# Installs Horizon, its common plugins, its translations and its assets into a new virtual environment.
# Needs Python 3.11 or 3.12 with its headers, a C compiler and gettext. Usage: install.sh RELEASE FOLDER
set -euo pipefail

pins=$(dirname "$0")/$1.txt
folder=$(realpath --canonicalize-missing "$2")
build=$(mktemp --directory)
trap 'rm -rf "$build"' EXIT

python3 -m pip install --quiet --disable-pip-version-check --target "$build" uv==0.13.15
python3 -m venv --without-pip "$folder"
"$build/bin/uv" pip install --quiet --python "$folder/bin/python" --link-mode copy --compile-bytecode \
  --requirement "$pins"

# The wheels hold their translations only as sources.
find "$folder" \( -name django.po -o -name djangojs.po \) -not -path '*/site-packages/django/*' -print0 |
  while IFS= read -r -d '' source; do msgfmt --output-file "${source%.po}.mo" "$source"; done

settings=$(echo "$folder"/lib/python3*/site-packages/openstack_dashboard/local)/local_settings.py
cat >"$settings" <<SETTINGS
SECRET_KEY = "build"
STATIC_ROOT = "$folder/horizon-static"
COMPRESS_OFFLINE = True
CACHES = {"default": {"BACKEND": "django.core.cache.backends.locmem.LocMemCache"}}
SETTINGS
export DJANGO_SETTINGS_MODULE=openstack_dashboard.settings PYTHONDONTWRITEBYTECODE=1
"$folder/bin/python" -m django collectstatic --noinput --link --verbosity 0
"$folder/bin/python" -m django compress --force --verbosity 0
# For Django's commands in a pod, and for the pod templates before version 3.
ln --symbolic --force /etc/openstack-dashboard/local_settings.py "$settings"
