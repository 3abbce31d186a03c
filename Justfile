# List the recipes
default:
    @just --list

# Everything that a change must pass
ci:
    .ci/run

# Write crds/, the chart's copies of it and of its values, and the access manifests in clusters/
sync-crds:
    scripts/generated.sh write

# Fail if any of those is stale
verify-crd-sync:
    scripts/generated.sh check

# Accept changes to the rendered children's golden files, the chart's rules, and the references of fields and commands
update-golden:
    UPDATE_GOLDEN=1 cargo test --lib

# Build the operator's image as an OCI archive, with no container engine
image:
    cargo build --profile dist --bin horizon-operator
    scripts/image.sh target/horizon-operator.oci.tar "$(target/dist/horizon-operator --version | cut -d ' ' -f 2)" target/dist/horizon-operator

# Make a release's files in target/release-files, for this registry and this address of the downloads
release registry="registry.example.com" downloads="https://downloads.example.com":
    scripts/release/binary.sh
    scripts/release/files.sh {{ quote(registry) }} {{ quote(downloads) }}

# Publish a release to a registry on loopback, and follow the README with it on a real node; needs root
test-release:
    cargo demo --pods --needs-only
    {{ quote(just_executable()) }} release
    cargo run --example release

# Install the last commit with cargo, from git and from the packaged crate
test-cargo-install:
    scripts/release/cargo_install.sh

# Drive a browser against real Horizon and Keystone, with the rendered settings and command
test-horizon *pytest_args:
    cargo build --bin horizon-operator
    HORIZON_OPERATOR="$PWD/target/debug/horizon-operator" "$(e2e/horizon/setup.sh)/tools/bin/pytest" -p no:cacheprovider e2e/horizon {{ pytest_args }}

# Write the names and types of real Horizon's settings, which `validate` goes by
sync-settings:
    "$(e2e/horizon/setup.sh)/tools/bin/python" e2e/horizon/known_settings.py > src/api/validate/known_settings.txt

# Install the chart and run real dashboards on a real node; needs root
e2e-node:
    cargo demo --pods --check

# Build each earlier release, and let this one take its dashboards and rollouts over
test-upgrade from="ec63706 cce3ea4":
    cargo run --example upgrade -- {{ from }}

# Run the tests on clusters of the oldest Kubernetes that we support, and of the newest that can be had
test-kubernetes versions="1.30.3 1.34.3" *filters:
    for version in {{ versions }}; do \
        assets=$(scripts/tools.sh kubernetes-server=$version kubernetes-client=$version) || exit; \
        KUBEBUILDER_ASSETS=$assets cargo test --test suite -- {{ filters }} || exit; \
    done

# Simulate fleets under random faults, one history for each seed
simulate seeds="0..1000000":
    SEEDS={{ seeds }} cargo test --package horizon-operator --profile simulation --lib every_history -- --nocapture

# Give each of our parsers mutated inputs for this long
fuzz seconds="600" seed="1":
    FUZZ_SECONDS={{ seconds }} FUZZ_SEED={{ seed }} cargo test --package horizon-operator --profile simulation --lib fuzzed_ -- --show-output

# Random changes amid random faults, on three real targets
chaos seed="1" changes="200":
    CHAOS_SEED={{ seed }} CHAOS_CHANGES={{ changes }} cargo test --test suite chaos -- --nocapture

# Measure the image's binary; the parts are main, small, medium, large, wide, many, step, files and soak
bench *parts:
    cargo run --release --example bench -- {{ parts }}
