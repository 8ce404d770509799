#!/usr/bin/env bash
# Plays a mix of passing and failing scenarios, two at a time, beside four busy loops. Every run must give
# the verdicts that it is known to deserve, and leave nothing behind.
set -euo pipefail
rolldrill=$1 runs=$2
flawed=builtin:starrocks@2+new-prestop
cases=(
	"0 operator-upgrade"
	"1 fe-down-during-operator-upgrade --release new=$flawed+ignores-health"
	"0 be-upgrade-hooks"
	"1 operator-upgrade --release new=$flawed"
)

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
		"$rolldrill" run $args --out "$work/$i" >"$work/$i.log" 2>&1 || status=$?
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
