#!/bin/sh
# Replays a safe and an unsafe upgrade on the stand-in operator, and checks that each gets its verdict.
set -u
rolldrill=$1

replay() {
	want=$1
	shift
	echo "\$ rolldrill run $*"
	"$rolldrill" run "$@"
	got=$?
	if [ "$got" != "$want" ]; then
		echo "demo: exit status $got, want $want" >&2
		exit 1
	fi
}

echo "A safe upgrade: the new release renders the same pods."
replay 0 operator-upgrade --out rolldrill-out/safe
echo "An unsafe one: it changes a preStop hook, and rolls FE while one FE is already down."
replay 1 fe-down-during-operator-upgrade --release new=builtin:starrocks@2+new-prestop+ignores-health --out rolldrill-out/unsafe
