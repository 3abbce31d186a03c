#!/usr/bin/env bash
# Installs conda-forge packages into the cache, once, and prints the folder of their programs.
# Needs Python 3.10 or later with pip. Usage: tools.sh NAME=VERSION...
set -euo pipefail

cache=${XDG_CACHE_HOME:-$HOME/.cache}/horizon-operator-testbed
rattler_version=0.30.0
rattler=$cache/py-rattler-$rattler_version
folder=$cache/conda-$(echo "$*" | tr ' =' '+-')

# Fills a folder by a command, unless that is done. Several tests may ask at once.
once() (
  filled=$1
  shift
  exec 9>"$filled.lock"
  flock 9
  if [[ ! -e $filled.done ]]; then
    rm -rf "$filled"
    "$@" >&2
    touch "$filled.done"
  fi
)

mkdir -p "$cache"
export PIP_ROOT_USER_ACTION=ignore PIP_DISABLE_PIP_VERSION_CHECK=1 PYTHONPATH=$rattler
once "$rattler" python3 -m pip install --quiet --target "$rattler" "py-rattler==$rattler_version"
once "$folder" python3 "$(dirname "$0")/install_conda_package.py" "$folder" "$@"
echo "$folder/bin"
