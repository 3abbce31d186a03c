#!/usr/bin/env bash
# Runs a command as a machine of its own: new namespaces of every kind, and cgroups below ours.
# When the command ends, or stdin closes, its pods, mounts, links and rules all go with it.
set -euo pipefail

if [[ $1 == --init ]]; then
  shift
  hostname node
  mount -t sysfs -o ro sysfs /mnt
  umount --recursive /sys
  mount --move /mnt /sys
  mount -t tmpfs tmpfs /sys/fs/cgroup
  for controller in $CONTROLLERS; do
    mkdir "/sys/fs/cgroup/${controller#name=}"
    mount -t cgroup -o "${controller/name=/none,name=}" cgroup "/sys/fs/cgroup/${controller#name=}"
  done
  for folder in /run /var/lib /var/log; do
    mount -t tmpfs tmpfs "$folder"
  done
  # The kubelet insists on these, and they are the whole machine's: it gets copies.
  for setting in vm/overcommit_memory=1 kernel/panic=10 kernel/panic_on_oops=1; do
    copy=$(mktemp -p /run)
    echo "${setting#*=}" >"$copy"
    mount --bind "$copy" "/proc/sys/${setting%=*}"
  done
  mount --make-rshared /
  ip link set lo up
  ip link add cni0 type bridge
  ip address add 10.200.0.1/24 dev cni0
  ip link set cni0 up
  ip route add 10.96.0.0/16 dev cni0
  # This shell stays as process 1, to reap orphans.
  "$@"
  exit
fi

groups=()
export CONTROLLERS=
while IFS=: read -r _ controller path; do
  parent=/sys/fs/cgroup/${controller#name=}$path
  [[ $controller && -d $parent ]] || continue
  groups+=("$parent/horizon-node-$$")
  CONTROLLERS+=" $controller"
  mkdir "${groups[-1]}"
  if [[ $controller == cpuset ]]; then
    cp "$parent"/cpuset.{cpus,mems} "${groups[-1]}"
  fi
done </proc/self/cgroup

(
  for group in "${groups[@]}"; do
    echo "$BASHPID" >"$group/cgroup.procs"
  done
  exec unshare --net --mount --uts --ipc --cgroup --pid --fork --kill-child --mount-proc "$0" --init "$@"
) &
machine=$!
cat <&0 >/dev/null &
watcher=$!

status=0
wait -n || status=$?
kill -KILL "$machine" "$watcher" 2>/dev/null || true
wait 2>/dev/null
for _ in {1..50}; do
  find "${groups[@]}" -depth -type d -delete 2>/dev/null || true
  [[ $(find "${groups[@]}" -maxdepth 0 2>/dev/null) ]] || break
  sleep 0.2
done
exit "$status"
