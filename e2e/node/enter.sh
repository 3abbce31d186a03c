#!/usr/bin/env bash
# Runs a command as a machine of its own: new namespaces of every kind, and cgroups of its own.
# When the command ends, or stdin closes, its pods, mounts, links and rules all go with it.
set -euo pipefail

cgroup_version=1
[[ -e /sys/fs/cgroup/cgroup.controllers ]] && cgroup_version=2

# A cgroup namespace has its root wherever the process is when it is made.
if [[ $1 == --join ]]; then
  shift
  for group in $GROUP_FOLDERS; do
    echo 0 >"$group/cgroup.procs"
  done
  exec unshare --cgroup "$0" --init "$@"
fi

mount_cgroup_v1() {
  mount -t tmpfs tmpfs /sys/fs/cgroup
  for controller in $CONTROLLERS; do
    mkdir "/sys/fs/cgroup/${controller#name=}"
    mount -t cgroup -o "${controller/name=/none,name=}" cgroup "/sys/fs/cgroup/${controller#name=}"
  done
}

# Only a group without processes of its own can hand its controllers down.
mount_cgroup_v2() {
  mount -t cgroup2 cgroup2 /sys/fs/cgroup
  mkdir /sys/fs/cgroup/init
  echo 0 >/sys/fs/cgroup/init/cgroup.procs
  sed 's/[^ ]\+/+&/g' /sys/fs/cgroup/cgroup.controllers >/sys/fs/cgroup/cgroup.subtree_control
}

if [[ $1 == --init ]]; then
  shift
  hostname node
  mount -t sysfs -o ro sysfs /mnt
  umount --recursive /sys
  mount --move /mnt /sys
  if ((cgroup_version == 2)); then mount_cgroup_v2; else mount_cgroup_v1; fi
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
if ((cgroup_version == 2)); then
  # Our own group has processes, so the node's can't be below it.
  echo "+cpu +memory +pids" >/sys/fs/cgroup/cgroup.subtree_control
  groups+=("/sys/fs/cgroup/horizon-node-$$")
  mkdir "${groups[-1]}"
fi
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

GROUP_FOLDERS=${groups[*]} unshare --net --mount --uts --ipc --pid --fork --kill-child --mount-proc \
  "$0" --join "$@" &
machine=$!
# For whoever wants to enter its network.
echo "$machine" >"$PID_FILE"
cat <&0 >/dev/null &
watcher=$!

status=0
wait -n || status=$?
{
  kill -KILL "$machine" "$watcher" || true
  wait
} 2>/dev/null
for _ in {1..50}; do
  find "${groups[@]}" -depth -type d -delete 2>/dev/null || true
  [[ $(find "${groups[@]}" -maxdepth 0 2>/dev/null) ]] || break
  sleep 0.2
done
exit "$status"
