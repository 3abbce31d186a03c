#!/usr/bin/env bash
# Builds the pause image, and a Horizon image out of what setup.sh installed. Usage: images.sh FOLDER
set -euo pipefail

install=$1
# Images that an older version of this script built are built anew.
[[ $install/pause.tar -nt $0 ]] && exit
scripts=$(cd "$(dirname "$0")/../../scripts" && pwd)
root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT

# A virtual environment can't move, so it and its Python keep their paths.
stdlib=$("$install/venv/bin/python" -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')
mkdir -p "$root/horizon"/{settings/local,var/lib/openstack,tmp}
tar --create --exclude="${stdlib#/}/test" --exclude="${stdlib#/}/site-packages" --directory / \
  "${install#/}/venv" "${stdlib#/}" | tar --extract --directory "$root/horizon"
cp -r "$install/static" "$root/horizon/var/lib/openstack/horizon-static"
# uWSGI reads the types of static files from this.
install -D -m 644 /etc/mime.types "$root/horizon/etc/mime.types"
touch "$root/horizon/settings/local/__init__.py"
ln -s /etc/openstack-dashboard/local_settings.py "$root/horizon/settings/local/"
# The login check runs python3, which in the environment is a link to this.
python=$(readlink -f "$install/venv/bin/python3")
install -D "$python" "$root/horizon$python"
ln -sf "$python" "$root/horizon$install/venv/bin/python3"
mapfile -t extensions < <(find "$stdlib/lib-dynload" "$install/venv" -name '*.so')
"$scripts/rootfs.sh" "$root/horizon" /bin/sh /bin/sleep "$python" "$install/venv/bin/uwsgi" "${extensions[@]}"
python3 "$scripts/oci_archive.py" "$root/horizon" "$install/horizon.tar" --tag 2026.1 --level 1 \
  --process "{\"Env\": [\"PATH=$install/venv/bin:/bin\", \"PYTHONPATH=/settings\", \"LANG=C.UTF-8\"]}"

"$scripts/rootfs.sh" "$root/pause" /bin/sleep
python3 "$scripts/oci_archive.py" "$root/pause" "$install/pause.tar" --tag 1 \
  --process '{"Entrypoint": ["/bin/sleep", "infinity"]}'
