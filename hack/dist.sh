#!/usr/bin/env bash
# Builds an archive for each platform into dist/, and their checksums.
# PLATFORMS chooses the platforms. With QUICK=1, Go reuses what it has compiled for ordinary builds. That saves
# minutes in a test, but the program then holds paths of this machine and may need its C library.
set -euo pipefail
cd "$(dirname "$0")/.."
version=$(git describe --tags --always --dirty 2>/dev/null || echo dev)
build=(env CGO_ENABLED=0 go build -trimpath)
[ "${QUICK:-}" != 1 ] || build=(go build)
rm -rf dist
for platform in ${PLATFORMS:-linux/amd64 linux/arm64 darwin/amd64 darwin/arm64}; do
	name=rolldrill-$version-${platform/\//-}
	GOOS=${platform%/*} GOARCH=${platform#*/} "${build[@]}" -ldflags '-s -w' -o "dist/$name/rolldrill" ./cmd/rolldrill
	cp -R README.md docs "dist/$name/"
	tar -C dist -czf "dist/$name.tar.gz" "$name"
	rm -r "dist/$name"
done
cd dist
if command -v sha256sum >/dev/null; then sha256sum ./*.tar.gz; else shasum -a 256 ./*.tar.gz; fi >checksums.txt
