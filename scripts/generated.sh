#!/usr/bin/env bash
# Writes or checks the generated files: generated.sh write|check
set -euo pipefail
cd "$(dirname "$0")/.."

mode=${1:?give write or check}
stale=0

# shellcheck disable=SC2329 # generate calls it.
operator() {
  cargo run --quiet --bin horizon-operator -- "$@"
}

generate() {
  local file=$1 content
  shift
  content=$("$@")
  if [[ $mode == write ]]; then
    printf '%s\n' "$content" >"$file"
  elif ! printf '%s\n' "$content" | cmp -s - "$file"; then
    echo "$file is stale: run 'just sync-crds'" >&2
    stale=1
  fi
}

generate crds/crds.yaml operator crds
generate helm/horizon-operator/files/crds.yaml operator crds
generate clusters/access-all-namespaces.yaml operator cluster access
generate clusters/access-one-namespace.yaml operator cluster access --namespaces openstack
generate helm/horizon-operator/files/defaults.yaml grep -Ev '^ *(#|$)' helm/horizon-operator/values.yaml
exit "$stale"
