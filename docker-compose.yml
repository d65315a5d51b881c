# The local stack. docs/operations/deploy.md says how to use it.
name: ordertally

x-ordertally: &ordertally
  image: ${ORDERTALLY_IMAGE:-ordertally:local}
  pull_policy: never
  environment:
    ORDERTALLY_BROKERS: kafka:9092
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-aggregator: &aggregator
  <<: *ordertally
  command:
    - aggregator
    - --out=/results
    - --format=${RESULTS_FORMAT:-csv}
    - --http=0.0.0.0:8080
    - --http-no-auth
    - --http-hosts=page,aggregator
    - --daily-if-new=UTC # not --daily, which would refuse the pipeline of an older volume
  volumes:
    - state:/state
    - ${RESULTS_DIR:-./results}:/results:z
  depends_on:
    kafka: {condition: service_healthy}
    ingest: {condition: service_started} # which builds the image
    results-folder: {condition: service_completed_successfully}
  stop_grace_period: 1m

# On Linux the engine creates a missing host folder for root. This gives it to the owner of the checkout, who can
# then remove its files, and to the aggregators' group. File sharing on macOS may refuse, and needs neither.
x-folder: &folder
  image: ${BUSYBOX_IMAGE:-busybox:1.37}
  network_mode: none
  command:
    - sh
    - -c
    - |
      cd /results && set -- .
      [ "${RESULTS_FORMAT:-csv}" != hadoop ] || set -- . max-cost address-totals daily-totals $$TALLIES
      mkdir -p "$$@" && chown "$$(stat -c %u /checkout):65532" "$$@" && chmod g+rwx "$$@" ||
        echo "the results folder keeps its owner"

services:
  kafka:
    image: ${KAFKA_IMAGE:-apache/kafka:4.3.2}
    ports: ["127.0.0.1:${KAFKA_PORT:-9092}:9094"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      CLUSTER_ID: b3JkZXJ0YWxseS1sb2NhbA # fixed, since the volume belongs to one cluster
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      # A client is sent on to the address that its listener advertises, so the host needs a listener of its own.
      KAFKA_LISTENERS: CONTAINERS://:9092,HOST://:9094,CONTROLLER://127.0.0.1:9093
      KAFKA_ADVERTISED_LISTENERS: CONTAINERS://kafka:9092,HOST://127.0.0.1:${KAFKA_PORT:-9092}
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: CONTAINERS:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: CONTAINERS
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:9093
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_OFFSETS_TOPIC_NUM_PARTITIONS: 3
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_NUM_PARTITIONS: 3
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    healthcheck:
      # The broker opens this port last, once it has recovered its logs. Kafka's own tools would start a JVM each time.
      test: [CMD, bash, -c, ": </dev/tcp/127.0.0.1/9092"]
      interval: 2s
      start_period: 5m
    restart: unless-stopped
    stop_grace_period: 1m

  ingest:
    <<: *ordertally
    build:
      context: .
      args:
        GO_IMAGE: ${GO_IMAGE:-golang:1.26}
    command: [ingest, serve, "--http=0.0.0.0:8080", --http-no-auth, --http-hosts=ingest]
    ports: ["127.0.0.1:${INGEST_PORT:-8081}:8080"]
    depends_on:
      kafka: {condition: service_healthy}

  aggregator:
    <<: *aggregator
    deploy: {replicas: 2}

  # One more aggregator, never scaled, because only one container can hold a host port.
  page:
    <<: *aggregator
    environment:
      ORDERTALLY_BROKERS: kafka:9092
      ORDERTALLY_INDEX_ORDERS: "true"
    ports: ["127.0.0.1:${PAGE_PORT:-8080}:8080"]

  results-folder:
    <<: *folder
    volumes:
      - ${RESULTS_DIR:-./results}:/results:z
      - ./docker-compose.yml:/checkout:ro,z

  demo-page:
    <<: *aggregator
    profiles: [demo]
    environment: &demo
      ORDERTALLY_BROKERS: kafka:9092
      ORDERTALLY_PREFIX: demo
      ORDERTALLY_INDEX_ORDERS: "true"
      ORDERTALLY_TALLIES: /tallies.yaml
    ports: ["127.0.0.1:${DEMO_PORT:-8082}:8080"]
    volumes:
      - state:/state
      - ${DEMO_RESULTS_DIR:-./results-demo}:/results:z
      - ./examples/demo-tallies.yaml:/tallies.yaml:ro,z
    depends_on:
      kafka: {condition: service_healthy}
      ingest: {condition: service_started}
      demo-folder: {condition: service_completed_successfully}

  demo-traffic:
    <<: *ordertally
    profiles: [demo]
    environment: *demo
    command: [ordertally, demo, "--rate=${DEMO_RATE:-20}"]
    healthcheck: {disable: true}
    restart: "no" # so that a forgotten demo does not fill the disk after every reboot
    depends_on:
      demo-page: {condition: service_started}

  demo-folder:
    <<: *folder
    profiles: [demo]
    environment: {TALLIES: by-payment best-sellers}
    volumes:
      - ${DEMO_RESULTS_DIR:-./results-demo}:/results:z
      - ./docker-compose.yml:/checkout:ro,z

  postgres:
    image: ${POSTGRES_IMAGE:-postgres:17}
    profiles: [sink]
    ports: ["127.0.0.1:${POSTGRES_PORT:-5432}:5432"]
    volumes: ["postgres:/var/lib/postgresql/data"]
    environment:
      POSTGRES_USER: ordertally
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-ordertally}
      PGDATA: /var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the server that sets up a new volume answers on the socket, and is then stopped.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=ordertally]
      interval: 2s
      start_period: 1m
    restart: unless-stopped

  sink:
    <<: *ordertally
    profiles: [sink]
    environment:
      ORDERTALLY_BROKERS: kafka:9092
      PGPASSWORD: ${POSTGRES_PASSWORD:-ordertally}
    command:
      - aggregator
      - sink
      - --postgres=postgres://ordertally@postgres/ordertally?sslmode=disable
      - --http=0.0.0.0:8080
      - --http-no-auth
      - --http-hosts=sink
    depends_on:
      postgres: {condition: service_healthy}
      page: {condition: service_started} # which creates the pipeline

volumes:
  postgres:
  kafka:
  state:
