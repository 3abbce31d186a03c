#!/usr/bin/env bash
# Writes or checks the files that the operator generates: generated.sh write|check
set -euo pipefail
cd "$(dirname "$0")/.."

mode=${1:?give write or check}
stale=0

generate() {
  local file=$1 content
  shift
  content=$(cargo run --quiet --bin horizon-operator -- "$@")
  if [[ $mode == write ]]; then
    printf '%s\n' "$content" >"$file"
  elif ! printf '%s\n' "$content" | cmp -s - "$file"; then
    echo "$file is stale: run 'just sync-crds'" >&2
    stale=1
  fi
}

generate crds/crds.yaml crds
generate helm/horizon-operator/files/crds.yaml crds
generate clusters/access-all-namespaces.yaml cluster access
generate clusters/access-one-namespace.yaml cluster access --namespaces openstack
exit "$stale"
