#!/usr/bin/env bash
# Runs a command with stand-ins for the golang, apache/kafka and busybox images, where no registry can be reached:
#   test/docker/standin/images.sh make test-docker
# They are made of a Debian root, this machine's Go and Java, and Kafka's jars. It needs root and debootstrap.
# Each image's tag is a hash of what went into it, so it is built once.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
cd "$here/../../.."
cache=$PWD/.cache/standin
mkdir -p "$cache"
work=$(mktemp -d)
trap 'wait; rm -rf --one-file-system "$work"' EXIT

# The tests and the Dockerfile compile with the same settings, so one build cache serves both.
export CGO_ENABLED=0 GOFLAGS=-trimpath GOCACHE=$cache/go-build

debian_root() {
	local root=$cache/bookworm.tar
	if [[ ! -f $root ]]; then
		debootstrap --variant=minbase --include=busybox,ca-certificates bookworm "$work/debian" >"$work/log" 2>&1 ||
			{ tail "$work/log" >&2 && exit 1; }
		tar -C "$work/debian" --exclude='./var/cache/apt/*' --exclude='./var/lib/apt/lists/*' --exclude='./usr/share/doc/*' \
			--exclude='./usr/share/locale/*' --exclude='./dev/*' -cf "$root.new" .
		mv "$root.new" "$root"
	fi
	tar -C "$1" -xf "$root"
}

# The fill_ functions add to a root, and set the image's Dockerfile instructions.

fill_golang() {
	mkdir "$1/usr/local/go" "$1/modules"
	tar -C "$(go env GOROOT)" --exclude=testdata --exclude='*_test.go' -chf - VERSION go.env bin lib pkg src | tar -C "$1/usr/local/go" -xf -
	# Containers have no network, so the Dockerfile's download is served from a folder. The first download verifies it.
	go mod download
	GOSUMDB=off GOPROXY=file://$(go env GOMODCACHE)/cache/download GOMODCACHE=$work/modules GOFLAGS=-modcacherw go mod download
	mv "$work/modules/cache/download/"* "$1/modules"
	cp -r "$GOCACHE" "$1/go-build"
	settings=("ENV PATH=/usr/local/go/bin:/usr/bin GOPATH=/go GOPROXY=file:///modules GOSUMDB=off GOCACHE=/go-build GOTOOLCHAIN=local")
}

fill_kafka() {
	mkdir -p "$1"/opt/{java,kafka/{defaults,mounted,config}} "$1/var/lib/kafka/data"
	local java_home
	java_home=$(dirname "$(dirname "$(realpath "$(command -v java)")")")
	tar -C "$java_home" --exclude=src.zip -chf - bin conf lib | tar -C "$1/opt/java" -xf -
	cp -r .cache/kafka/libs "$here/kafka-start.sh" "$1/opt/kafka"
	touch "$1"/opt/kafka/defaults/{server.properties,log4j2.yaml,tools-log4j2.yaml}
	# As in the official image, user 1000 runs the broker and owns the data folder.
	chown -R 1000:1000 "$1/opt/kafka" "$1/var/lib/kafka"
	settings=("ENV PATH=/opt/java/bin:/usr/bin" "USER 1000:1000" 'CMD ["/opt/kafka/kafka-start.sh"]')
}

fill_busybox() {
	mkdir "$1/applets"
	chroot "$1" /usr/bin/busybox --install -s /applets
	settings=("ENV PATH=/applets")
}

# provide VARIABLE NAME INPUT... exports the name of a stand-in, building it if the engine lacks it.
provide() {
	local image root=$work/$2 settings
	image=ordertally-standin-$2:$(cat "$here/images.sh" "${@:3}" | sha256sum | cut -c -12)
	if ! docker image inspect "$image" >/dev/null 2>&1; then
		echo "building $image" >&2
		mkdir "$root"
		debian_root "$root"
		"fill_$2" "$root"
		tar -C "$root" -cf - . | docker import "${settings[@]/#/--change=}" - "$image" >/dev/null
	fi
	export "$1=$image"
}

# Compiling overlaps with debootstrap, which uses one core.
go build -pgo cmd/build.pgo ./cmd/... &
compiler=$!
make --silent kafka-libs
provide BUSYBOX_IMAGE busybox
provide KAFKA_IMAGE kafka test/kafka/pom.xml "$here/kafka-start.sh"
wait "$compiler"
provide GO_IMAGE golang go.sum "$(go env GOROOT)/VERSION"

# BuildKit would ask a registry about the images, and testcontainers' reaper is one more image to pull.
DOCKER_BUILDKIT=0 TESTCONTAINERS_RYUK_DISABLED=true "$@"
