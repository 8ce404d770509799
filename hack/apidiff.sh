#!/usr/bin/env bash
# Fails if a program written against a released commit might not compile against the working tree.
set -euo pipefail
cd "$(dirname "$0")/.."
released=$1
module=$(go list -m)
if ! git cat-file -e "$released^{commit}" 2>/dev/null; then
	echo "the released commit $released is not in this clone; fetch the whole history" >&2
	exit 2
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
GOBIN=$work go install golang.org/x/exp/cmd/apidiff@v0.0.0-20261121134650-e1094eeca1b5
mkdir "$work/released"
git archive "$released" | tar -x -C "$work/released"
(cd "$work/released" && "$work/apidiff" -m -w "$work/released.api" "$module")

# apidiff exits with 0 whatever it finds. It names each internal package that it skips on standard error.
if ! "$work/apidiff" -m -incompatible "$work/released.api" "$module" >"$work/breaks" 2>"$work/log"; then
	cat "$work/log" >&2
	exit 2
fi
if [ -s "$work/breaks" ]; then
	echo "these changes break programs that were written against $released:" >&2
	cat "$work/breaks" >&2
	exit 1
fi
echo "the API is compatible with $released"
