#!/usr/bin/env bash
# Builds the release's binary for this machine into target/binaries/OS-ARCH. On Linux it is static.
set -euo pipefail
cd "$(dirname "$0")/../.."

os=$(uname -s | tr '[:upper:]' '[:lower:]')
architecture=$(uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')
folder=target/binaries/$os-$architecture
mkdir -p "$folder"

# cargo-auditable lists the crates in the binary, where the SBOM and image scanners find them.
tools=${XDG_CACHE_HOME:-$HOME/.cache}/horizon-operator-testbed/cargo-auditable
cargo install --quiet --locked --debug --root "$tools" cargo-auditable@0.7.7

flags=(--target-dir target --profile dist --locked --package horizon-operator --bin horizon-operator)
if [[ $os == linux ]]; then
  cc -Wall -Werror -fPIC -c scripts/release/name_lookup.c -o target/name_lookup.o
  flags+=(-- -C target-feature=+crt-static -C "link-arg=$PWD/target/name_lookup.o")
fi
PATH=$tools/bin:$PATH cargo auditable rustc "${flags[@]}"
cp target/dist/horizon-operator "$folder"
