# List the recipes
default:
    @just --list

# Everything that a change must pass
ci:
    .ci/run

# Write crds/, the chart's copy of it, and the access manifests in clusters/
sync-crds:
    scripts/generated.sh write

# Fail if any of those is stale
verify-crd-sync:
    scripts/generated.sh check

# Accept changes to the golden files and the field reference
update-golden:
    UPDATE_GOLDEN=1 cargo test --lib
