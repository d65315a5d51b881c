#!/usr/bin/env bash
# Starts Kafka from KAFKA_* variables, by the class that the official image uses for the same job.
set -euo pipefail
java=(java -Xmx768m -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -cp '/opt/kafka/libs/*'
	-Dorg.slf4j.simpleLogger.defaultLogLevel=warn -Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info)

if ! said=$("${java[@]}" kafka.docker.KafkaDockerWrapper setup -D /opt/kafka/defaults -M /opt/kafka/mounted -F /opt/kafka/config 2>&1) &&
	[[ $said != *"already formatted"* ]]; then
	echo "$said" >&2
	exit 1
fi
exec "${java[@]}" kafka.Kafka /opt/kafka/config/server.properties
