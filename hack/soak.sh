#!/usr/bin/env bash
# Plays a mix of passing and failing scenarios, two at a time, beside four busy loops. Every run must give
# the verdicts that it is known to deserve, and leave nothing behind.
#
# Some cases are those of TestHabits in package harness, whose test binary is the second argument.
# They have operators that sleep, poll and fail.
set -euo pipefail
rolldrill=$(realpath "$1") habits=$(realpath "$2") runs=$3
flawed=builtin:starrocks@2+new-prestop
# Each has the exit status that it must give.
cases=(
	"0 scenario operator-upgrade"
	"0 habit one_tenant_fails_while_another_polls"
	"1 scenario fe-down-during-operator-upgrade --release new=$flawed+ignores-health"
	"0 habit it_sleeps_between_pods_for_longer_than_they_take"
	"0 scenario be-upgrade-hooks"
	"0 habit it_polls_for_each_pod_without_a_pause"
	"1 scenario operator-upgrade --release new=$flawed"
	"0 habit it_waits_for_each_pod_within_a_reconcile"
	"3 scenario operator-upgrade --release new=builtin:starrocks@2+hangs"
)

scenario() { "$rolldrill" run "$@" --out "$work/$i"; }

# habit fails unless that very test has passed.
habit() { (cd harness && "$habits" -test.v -test.run "^TestHabits$/^$1$") | awk -v want="--- PASS: TestHabits/$1 " '{ print } index($0, want) { found = 1 } END { exit !found }'; }

work=$(mktemp -d)
export TMPDIR=$work/scratch
mkdir "$TMPDIR"
loops=()
trap 'kill "${loops[@]}"' EXIT
for _ in 1 2 3 4; do
	while :; do :; done &
	loops+=($!)
done

# play takes every second run, from the one that it is given.
play() {
	for ((i = $1; i < runs; i += 2)); do
		read -r _ args <<<"${cases[i % ${#cases[@]}]}"
		status=0
		# shellcheck disable=SC2086 # The arguments are meant to be split.
		$args >"$work/$i.log" 2>&1 || status=$?
		{ echo "$status" && grep -oE '^(PASS|FAIL|INCONCLUSIVE) +[a-z-]+' "$work/$i.log" | uniq; } >"$work/$i.verdicts" || true
		echo "run $((i + 1)) of $runs: exit status $status"
	done
}
play 0 &
play 1
wait $!

wrong=0
for ((i = 0; i < runs; i++)); do
	first=$((i % ${#cases[@]}))
	if [ "$(head -n 1 "$work/$i.verdicts")" != "${cases[first]%% *}" ] || ! cmp -s "$work/$i.verdicts" "$work/$first.verdicts"; then
		wrong=$((wrong + 1))
		cat "$work/$i.log"
	fi
done
echo "$((runs - wrong)) of $runs runs gave the same verdicts, and the right exit status"
# Every process that a run starts names its scratch folder, and only they hold ports.
if grep -lsaF -f <(echo "$TMPDIR/") /proc/[0-9]*/cmdline || ! rmdir "$TMPDIR"; then
	echo "those processes, or files in $TMPDIR, were left behind"
	exit 1
fi
[ "$wrong" = 0 ] && rm -r "$work"
