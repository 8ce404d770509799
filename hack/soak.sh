#!/usr/bin/env bash
# Plays a mix of passing and failing scenarios beside four busy loops. Every run must give the verdict
# that it is known to deserve, and leave nothing behind.
set -euo pipefail
rolldrill=$1 runs=$2
flawed=builtin:starrocks@2+new-prestop
cases=(
	"0 operator-upgrade"
	"1 fe-down-during-operator-upgrade --release new=$flawed+ignores-health"
	"0 be-upgrade-hooks"
	"1 operator-upgrade --release new=$flawed"
)

TMPDIR=$(mktemp -d)
export TMPDIR
loops=()
trap 'kill "${loops[@]}"' EXIT
for _ in 1 2 3 4; do
	while :; do :; done &
	loops+=($!)
done

wrong=0
for ((i = 0; i < runs; i++)); do
	read -r want args <<<"${cases[i % ${#cases[@]}]}"
	status=0
	# shellcheck disable=SC2086 # The arguments are meant to be split.
	"$rolldrill" run $args --out "$TMPDIR/out" >"$TMPDIR/log" 2>&1 || status=$?
	verdicts=$(grep -oE '^(PASS|FAIL|INCONCLUSIVE) +[a-z-]+' "$TMPDIR/log" | uniq || true)
	first=${seen[i % ${#cases[@]}]:=$verdicts}
	if [ "$status" != "$want" ] || [ "$verdicts" != "$first" ]; then
		wrong=$((wrong + 1))
		cat "$TMPDIR/log"
	fi
	rm -r "$TMPDIR/out" "$TMPDIR/log"
done
echo "$((runs - wrong)) of $runs runs gave the same verdicts, and the right exit status"
rmdir "$TMPDIR"
[ "$wrong" = 0 ]
