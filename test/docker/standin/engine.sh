#!/usr/bin/env bash
# Runs a command with a Docker engine: the one that answers, or else a private one that ends with the command and
# takes its images with it. The private one needs root and dockerd. It leaves the firewall and routing alone, so its
# containers reach only each other.
set -euo pipefail
if docker info >/dev/null 2>&1; then
	exec "$@"
fi

dir=$(mktemp -d)
export DOCKER_HOST=unix://$dir/socket
dockerd --host="$DOCKER_HOST" --pidfile="$dir/pid" --data-root="$dir/data" --exec-root="$dir/run" \
	--ip=127.0.0.1 --ip-forward=false --ip-masq=false --iptables=false &>"$dir/log" &
engine=$!

finish() {
	kill "$engine" 2>/dev/null || true
	wait "$engine" || true
	# The engine leaves the host's network namespace mounted in its folder.
	umount "$dir/run/netns/default" 2>/dev/null || true
	rm -rf --one-file-system "$dir"
}
trap finish EXIT

until docker info &>/dev/null; do
	if ((SECONDS > 60)) || ! kill -0 "$engine" 2>/dev/null; then
		echo "the Docker engine did not start:" >&2
		tail "$dir/log" >&2
		exit 1
	fi
	sleep 0.5
done
"$@"
