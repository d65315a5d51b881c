#!/usr/bin/env bash
# Usage: deploy/dist.sh VERSION OS/ARCH...
# Replaces dist/ with an archive for each platform, and SHA256SUMS.
set -euo pipefail
cd "$(dirname "$0")/.."

version=${1-}
if [[ ! $version =~ ^[A-Za-z0-9._+-]+$ ]] || (($# < 2)); then
	echo "give a version of letters, digits and ._+-, and a platform: make dist VERSION=1.0 PLATFORMS=linux/amd64" >&2
	exit 2
fi

rm -rf dist
for platform in "${@:2}"; do
	os=${platform%/*} arch=${platform#*/}
	name=ordertally_${version}_${os}_$arch
	echo "$name"
	CGO_ENABLED=0 GOOS=$os GOARCH=$arch go build -trimpath -pgo cmd/build.pgo -o "dist/$name/" \
		-ldflags "-s -w -X github.com/ordertally/ordertally/internal/cli.version=$version" ./cmd/...
	cp -R LICENSE README.md CHANGELOG.md docs "dist/$name/"
	mkdir "dist/$name/samples"
	cp samples/orders.csv samples/items.txt "dist/$name/samples/"
	if [[ $os == windows ]]; then
		(cd dist && zip -qr "$name.zip" "$name")
	else
		tar -C dist -czf "dist/$name.tar.gz" "$name"
	fi
	rm -r "dist/$name"
done
cd dist
shasum -a 256 ordertally_* >SHA256SUMS # macOS has no sha256sum
