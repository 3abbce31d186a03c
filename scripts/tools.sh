#!/usr/bin/env bash
# Installs conda-forge packages into the cache, once, and prints the folder of their programs.
# Needs Python 3.10 or later with pip. Usage: tools.sh NAME=VERSION...
set -euo pipefail

cache=${XDG_CACHE_HOME:-$HOME/.cache}/horizon-operator-testbed
folder=$cache/conda-$(echo "$*" | tr ' =' '+-')

if [[ ! -e $folder/done ]]; then
  rattler=$(mktemp -d)
  trap 'rm -rf "$rattler"' EXIT
  PIP_ROOT_USER_ACTION=ignore PIP_DISABLE_PIP_VERSION_CHECK=1 \
    python3 -m pip install --quiet --target "$rattler" py-rattler==0.30.0 >&2
  PYTHONPATH=$rattler python3 "$(dirname "$0")/install_conda_package.py" "$folder" "$@" >&2
  touch "$folder/done"
fi
echo "$folder/bin"
