#!/bin/sh
# Prints the latest totals of every address, as JSON. One with orders in several currencies has no "total", but a list,
# "currencies". For a line for each, pipe this into: jq -c '{address} + (.currencies // [.])[]'
set -eu

# An address's last message is its value, and a size of -1 is a tombstone. Keys may hold line breaks and tabs, which
# this short script does not handle.
messages=$(kcat -C -b "${ORDERTALLY_BROKERS:-localhost:9092}" -t "${ORDERTALLY_PREFIX:-ordertally}.address-totals" \
	-X isolation.level=read_committed -o beginning -e -q -f '%k\t%S\t%s\n')
printf '%s\n' "$messages" |
	awk -F '\t' '$2 < 0 { delete latest[$1]; next } NF { latest[$1] = $3 } END { for (key in latest) print latest[key] }' |
	LC_ALL=C sort
