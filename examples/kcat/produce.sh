#!/bin/sh
# Publishes two orders and their items, and then deletes one of the orders.
set -eu

# Each line is KEY|VALUE; -Z sends an empty value as a tombstone.
send() {
	kcat -P -b "${ORDERTALLY_BROKERS:-localhost:9092}" -t "${ORDERTALLY_PREFIX:-ordertally}.$1" -K '|' -Z \
		-X enable.idempotence=true -X partitioner=murmur2_random
}

send orders <<'END'
kcat-1|{"orderId":"kcat-1","total":"36.50","address":"浙江省"}
kcat-2|{"orderId":"kcat-2","total":"15","address":"北京"}
kcat-2|
END

send items <<'END'
kcat-1|{"orderId":"kcat-1","goodsId":"tray","cost":"36.50"}
kcat-2|{"orderId":"kcat-2","goodsId":"cup","cost":"15"}
kcat-2|
END
