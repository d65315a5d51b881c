"""Publishes two orders and their items, and then deletes one of the orders."""

import json
import os
import sys

from confluent_kafka import KafkaError, Message, Producer

PREFIX = os.environ.get("ORDERTALLY_PREFIX", "ordertally")

producer = Producer({
    "bootstrap.servers": os.environ.get("ORDERTALLY_BROKERS", "localhost:9092"),
    "enable.idempotence": True,  # retries keep their order
    "partitioner": "murmur2_random",  # Java's, so all producers put an order in one partition
    "message.timeout.ms": 30000,
})
failures: list[str] = []


def delivered(error: KafkaError | None, message: Message) -> None:
    if error is not None:
        failures.append(f"{message.key()!r}: {error}")


def send(topic: str, order_id: str, fields: dict[str, str] | None) -> None:
    """Sends a record, or a tombstone if there are no fields."""
    value = None if fields is None else json.dumps({"orderId": order_id, **fields})
    producer.produce(f"{PREFIX}.{topic}", key=order_id, value=value, on_delivery=delivered)


# Amounts are strings: a float would not be exact.
send("orders", "py-1", {"total": "99.90", "address": "上海"})
send("orders", "py-2", {"total": "15", "address": "北京"})
send("items", "py-1", {"goodsId": "teapot", "cost": "99.90"})
send("items", "py-2", {"goodsId": "cup", "cost": "15"})
send("orders", "py-2", None)
send("items", "py-2", None)

producer.flush()
if failures:
    sys.exit("not delivered: " + "; ".join(failures))
