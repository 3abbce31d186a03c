#!/usr/bin/env bash
# Packs the pause image, and a Horizon image of each release out of what setup.sh installed.
# Usage: images.sh FOLDER RELEASE...
set -euo pipefail

install=$1
shift
scripts=$(cd "$(dirname "$0")/../../scripts" && pwd)
root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT

pack_horizon() {
  local venv=$install/$1 image=$root/$1 stdlib python extensions
  # A virtual environment can't move, so it and its Python keep their paths.
  stdlib=$("$venv/bin/python" -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')
  mkdir -p "$image"/{var/lib/openstack,tmp}
  tar --create --exclude="${stdlib#/}/test" --exclude="${stdlib#/}/site-packages" --directory / \
    "${venv#/}" "${stdlib#/}" | tar --extract --directory "$image"
  ln -s "$venv/horizon-static" "$image/var/lib/openstack/horizon-static"
  # In the environment, python3 is a link to this.
  python=$(readlink -f "$venv/bin/python3")
  install -D "$python" "$image$python"
  ln -sf "$python" "$image$venv/bin/python3"
  mapfile -t extensions < <(find "$stdlib/lib-dynload" "$venv" -name '*.so')
  "$scripts/rootfs.sh" "$image" /bin/sh /bin/sleep "$python" "$venv/bin/uwsgi" "${extensions[@]}"
  python3 "$scripts/oci_archive.py" "$install/horizon-$1.tar" "$image" --tag "$1" --level 1 \
    --process "{\"Env\": [\"PATH=$venv/bin:/bin\"]}"
}

for release in "$@"; do
  # An image that an older version of this script packed is packed anew.
  [[ $install/horizon-$release.tar -nt $0 ]] || pack_horizon "$release"
done

"$scripts/rootfs.sh" "$root/pause" /bin/sleep
python3 "$scripts/oci_archive.py" "$install/pause.tar" "$root/pause" --tag 1 \
  --process '{"Entrypoint": ["/bin/sleep", "infinity"]}'
