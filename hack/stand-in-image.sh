#!/usr/bin/env bash
# Packs fakes/pod into the local image rolldrill-stand-in:local, for `--backend kind --load`.
set -euo pipefail
cd "$(dirname "$0")/.."
root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT
CGO_ENABLED=0 GOOS=linux go build -ldflags '-s -w' -o "$root/pod" ./fakes/pod
mkdir -p "$root/opt/starrocks"
for script in {fe,be,cn}_{entrypoint,prestop}.sh; do
	ln -s /pod "$root/opt/starrocks/$script"
done
tar -C "$root" -c opt pod | docker import --change 'ENTRYPOINT ["/pod"]' - rolldrill-stand-in:local >/dev/null
