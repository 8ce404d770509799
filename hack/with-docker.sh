#!/usr/bin/env bash
# Runs a command beside a private Docker engine that holds the FE simulator as an image.
# The engine has its own data and socket, publishes only on loopback and leaves the firewall alone.
# It needs root or sudo, and is installed from Debian's packages if it is missing.
set -euo pipefail
cd "$(dirname "$0")/.."
PATH=$PATH:/usr/sbin:/sbin
sudo=()
[ "$(id -u)" = 0 ] || sudo=(sudo)
command -v dockerd >/dev/null || hack/install.sh docker.io

dir=$(mktemp -d)
stop() {
	[ ! -f "$dir/pid" ] || "${sudo[@]}" kill "$(cat "$dir/pid")" || true
	wait
	"${sudo[@]}" umount "$dir/exec/netns/default" 2>/dev/null || true
	"${sudo[@]}" rm -rf "$dir"
}
trap stop EXIT

echo '{}' >"$dir/daemon.json"
"${sudo[@]}" "$(command -v dockerd)" --config-file "$dir/daemon.json" --host "unix://$dir/socket" --group "$(id -g)" \
	--data-root "$dir/data" --exec-root "$dir/exec" --pidfile "$dir/pid" \
	--iptables=false --ip-forward=false --ip-masq=false --ip 127.0.0.1 --dns 127.0.0.1 >"$dir/log" 2>&1 &
engine=$! tries=0

# Without the override, testcontainers takes a machine that is itself a container to be remote, and dials its gateway.
export DOCKER_HOST=unix://$dir/socket TESTCONTAINERS_HOST_OVERRIDE=127.0.0.1 TESTCONTAINERS_RYUK_DISABLED=true
export ROLLDRILL_FE_IMAGE=rolldrill-fe-simulator:local

CGO_ENABLED=0 go build -o "$dir/image/fe-simulator" ./cmd/fe-simulator
until docker info >/dev/null 2>&1; do
	if [ ! -d "/proc/$engine" ] || ((++tries > 600)); then
		echo "the Docker engine did not start:" >&2
		tail -n 20 "$dir/log" >&2
		exit 3
	fi
	sleep 0.2
done
tar -C "$dir/image" -c fe-simulator |
	docker import --change 'ENTRYPOINT ["/fe-simulator", "-mysql", ":9030", "-http", ":8030"]' - "$ROLLDRILL_FE_IMAGE" >/dev/null
"$@"
