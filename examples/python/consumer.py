"""Prints the totals of every address, a line for each currency."""

import json
import os
from decimal import Decimal

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, KafkaException, TopicPartition

TOPIC = os.environ.get("ORDERTALLY_PREFIX", "ordertally") + ".address-totals"

consumer = Consumer({
    "bootstrap.servers": os.environ.get("ORDERTALLY_BROKERS", "localhost:9092"),
    "isolation.level": "read_committed",  # otherwise totals that were rolled back show
    "enable.partition.eof": True,  # the last offset is a commit marker, so no message arrives for it
    "group.id": TOPIC + ".example",  # required, though no group is joined
    "enable.auto.commit": False,
})
topic = consumer.list_topics(TOPIC, timeout=20).topics[TOPIC]
if topic.error is not None:
    raise KafkaException(topic.error)
unfinished = set(topic.partitions)
consumer.assign([TopicPartition(TOPIC, p, OFFSET_BEGINNING) for p in unfinished])

totals: dict[str, list[tuple[Decimal, int, str]]] = {}
while unfinished:
    message = consumer.poll(1)
    if message is None:
        continue
    if error := message.error():
        if error.code() != KafkaError._PARTITION_EOF:
            raise KafkaException(error)
        unfinished.discard(message.partition())
    elif message.value() is None:  # a tombstone: the address has no orders left
        totals.pop(message.key().decode(), None)
    else:  # the whole new value, never an increment
        value = json.loads(message.value())
        parts = value.get("currencies", [value])  # an address in several currencies has no total of its own
        totals[value["address"]] = [(Decimal(p["total"]), p["orders"], p.get("currency", "")) for p in parts]
consumer.close()

for address, sums in sorted(totals.items()):
    for total, orders, currency in sums:
        print(f"{address}\t{total:f}\t{orders}\t{currency}")
