#!/usr/bin/env bash
# Tests `cargo install` of the last commit, from git and from the packaged crate.
set -euo pipefail
cd "$(dirname "$0")/../.."

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
git clone --quiet . "$work/clone"
# The second build can then use the first one's dependencies.
export CARGO_TARGET_DIR=$work/target

cargo install --quiet --locked --root "$work/from-git" --git "file://$work/clone"
cargo package --quiet --locked --no-verify --manifest-path "$work/clone/Cargo.toml" --package horizon-operator
tar --extract --file "$work"/target/package/*.crate --directory "$work"
cargo install --quiet --locked --root "$work/from-the-crate" --path "$work"/horizon-operator-*

for way in from-git from-the-crate; do
  "$work/$way/bin/horizon-operator" crds | cmp - "$work/clone/crds/crds.yaml"
  echo "ok: $("$work/$way/bin/horizon-operator" --version), ${way//-/ }"
done
