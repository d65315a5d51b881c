FILES ?= samples/orders.csv samples/items.txt

# The profile that guides the compiler. PGO=off builds sooner after a change.
PGO ?= cmd/build.pgo

GOLANGCI_VERSION := v2.15.0
GOLANGCI := .cache/bin/golangci-lint-$(GOLANGCI_VERSION)
KAFKA_LIBS := .cache/kafka/libs

# The integration tests mostly wait for other processes, so more of them run at once than there are cores.
RACE ?= $(if $(CI),1)
GO_TEST := go test $(if $(filter 1,$(RACE)),-race) -parallel 4 -timeout 12m

.PHONY: help run build install test test-kafka kafka-libs lint

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-12s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

run: ## Tally the sample files, or your own with FILES="a.csv b.txt"
	go run ./cmd/ordertally run $(FILES)

build: ## Build the three commands into bin/
	CGO_ENABLED=0 go build -trimpath -pgo $(PGO) -o bin/ ./cmd/...

install: ## Install the three commands into Go's bin folder
	CGO_ENABLED=0 go install -trimpath -pgo $(PGO) ./cmd/...

test: ## Run the tests on an in-process broker (needs only Go; RACE=1 adds the race detector)
	TEST_BROKER=kfake $(GO_TEST) $(TESTFLAGS) ./...

KAFKA_TESTS ?= ./internal/testkit/jvmkafka ./test/...

test-kafka: kafka-libs ## Run the tests that use a broker on Apache Kafka (needs Java 17 and Maven)
	TEST_BROKER=kafka $(GO_TEST) -p 1 $(TESTFLAGS) $(KAFKA_TESTS)

kafka-libs: $(KAFKA_LIBS)/.resolved ## Fetch Apache Kafka's jars into .cache/

$(KAFKA_LIBS)/.resolved: test/kafka/pom.xml
	rm -rf $(KAFKA_LIBS)
	mvn --batch-mode --quiet --file $< dependency:copy-dependencies -DoutputDirectory="$(CURDIR)/$(KAFKA_LIBS)"
	touch $@

.PHONY: test-kafka-old test-kafka-oldest

OLD_KAFKAS ?= 3.1.2 3.9.1

test-kafka-old: $(OLD_KAFKAS:%=.cache/kafka/%/.resolved) ## Run the integration tests on Apache Kafka 3.1 and 3.9 (needs those of test-kafka)
	for version in $(OLD_KAFKAS); do \
		TEST_BROKER=kafka TEST_KAFKA_VERSION=$$version $(GO_TEST) -count 1 $(TESTFLAGS) ./test/integration || exit; done

test-kafka-oldest: ## Run a few of them on the oldest
	$(MAKE) test-kafka-old OLD_KAFKAS=$(firstword $(OLD_KAFKAS)) TESTFLAGS="-run 'KilledAggregator|Verify|ResetNeeds|AbortedTrans'"

# With a second logger among the jars, the line that says a node has started would be lost.
.cache/kafka/3.%/.resolved: test/kafka/pom.xml
	rm -rf $(@D)
	mvn --batch-mode --quiet --file $< dependency:copy-dependencies -Dkafka.version=3.$* -DexcludeArtifactIds=slf4j-reload4j -DoutputDirectory="$(CURDIR)/$(@D)"
	touch $@

.PHONY: test-connect connect-libs

APICURIO_VERSION := 2.3.1.Final

test-connect: kafka-libs connect-libs ## Test the sink, Debezium and a schema registry (needs those of test-kafka, PostgreSQL and MariaDB)
	TEST_CONNECT=1 TEST_BROKER=kafka $(GO_TEST) -count 1 -run '^TestLive' $(TESTFLAGS) ./internal/testkit/postgres ./internal/results/postgres ./test/sink ./test/sources

connect-libs: .cache/debezium/postgres/.resolved .cache/debezium/mariadb/.resolved .cache/apicurio/.resolved ## Fetch Debezium and Apicurio Registry into .cache/

.cache/debezium/%/.resolved: test/kafka/debezium.xml
	rm -rf $(@D)
	mvn --batch-mode --quiet --file $< dependency:copy-dependencies -Dconnector=$* -DincludeScope=runtime -DoutputDirectory="$(CURDIR)/$(@D)/plugin"
	touch $@

.cache/apicurio/.resolved:
	rm -rf $(@D)
	mvn --batch-mode --quiet dependency:copy -Dartifact=io.apicurio:apicurio-registry-app:$(APICURIO_VERSION):tar.gz:all -DoutputDirectory="$(CURDIR)/$(@D)"
	cd $(@D) && tar -xzf *.tar.gz && rm *.tar.gz
	touch $@

.PHONY: up demo down test-docker

up: ## Start Kafka, the aggregators and ingest in Docker
	docker compose up --build --wait
	@echo "Page:   http://$$(docker compose port page 8080)"
	@echo "Ingest: http://$$(docker compose port ingest 8080)/v1/orders"
	@echo "Kafka:  $$(docker compose port kafka 9094)"

demo: ## The same, and a second pipeline with invented orders and live traffic
	docker compose --profile demo up --build --wait
	@echo "Demo: http://$$(docker compose port demo-page 8080)"

COMPOSE_ALL := docker compose --profile demo --profile sink

# Docker 20.10 can hang when several containers leave a network at once, so they stop in turn, and Kafka last.
down: ## Stop the stack, the demo and the sink, keeping their data
	@for service in $$($(COMPOSE_ALL) config --services | grep -vx kafka) kafka; do \
		for container in $$($(COMPOSE_ALL) ps --quiet $$service); do echo "Stopping $$service"; docker stop $$container >/dev/null || exit; done; done
	$(COMPOSE_ALL) down

test-docker: ## Run the integration tests on Kafka in a container, and test the compose stack (needs Docker)
	TEST_BROKER=container go test -parallel 4 -timeout 12m -count 1 $(TESTFLAGS) ./test/integration ./test/docker

.PHONY: dist test-alerts

VERSION ?= $(shell git describe --tags --always --dirty)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64
PROMTOOL ?= promtool

dist: ## Build an archive for each of PLATFORMS, and their checksums, into dist/ (needs tar and zip)
	deploy/dist.sh "$(VERSION)" $(PLATFORMS)

test-alerts: ## Test the Prometheus alert rules (needs promtool)
	$(PROMTOOL) check rules deploy/prometheus/alerts.yml
	$(PROMTOOL) test rules deploy/prometheus/alerts_test.yml

.PHONY: chaos chaos-short chaos-mutants bench profile fuzz python-env vuln

CHAOS_PASSES ?= 5
CHAOS := GOFLAGS="$$GOFLAGS -tags=failpoints" go test -count=1 -v -timeout 90m $(TESTFLAGS) ./test/chaos

chaos: kafka-libs ## Run seeded faults of every kind, simulated and on Apache Kafka (Linux)
	SIMULATED_FAULTS=100000 go test -count=1 -timeout 30m -run Simulated ./internal/tally
	CHAOS_PASSES=$(CHAOS_PASSES) $(CHAOS)

chaos-short: kafka-libs ## Run a sample of those faults
	$(CHAOS)

chaos-mutants: kafka-libs ## Check that the fault suite fails without each safeguard
	test/chaos/mutants.sh

bench: build kafka-libs .cache/peers/.built ## Measure beside the peers (Linux; BENCHFLAGS=-quick for a short run)
	go run ./bench $(BENCHFLAGS)

profile: PGO = off
profile: build kafka-libs ## Make cmd/build.pgo again, from the benchmark's workloads (Linux)
	rm -rf .cache/profiles && mkdir .cache/profiles
	go run ./bench -cpu-profile .cache/profiles -runs 1 -rival-runs 0 -only 'addresses|nested|plain|shop|encodings|files'
	go tool pprof -proto -symbolize none -output cmd/build.pgo bin/aggregator .cache/profiles/*

.cache/peers/.built: $(wildcard bench/peers/*.*)
	rm -rf $(@D)
	mvn --batch-mode --quiet --file bench/peers/pom.xml dependency:copy-dependencies -DoutputDirectory="$(CURDIR)/$(@D)/libs"
	javac -encoding utf-8 -cp '$(@D)/libs/*' -d $(@D)/classes bench/peers/*.java
	python3 -m venv $(@D)/venv
	$(@D)/venv/bin/pip install --quiet --requirement bench/peers/requirements.txt
	touch $@

FUZZTIME ?= 20s

fuzz: ## Run each fuzzer for FUZZTIME
	@grep -r --include '*_test.go' -o '^func Fuzz[A-Za-z]*' internal pkg | while IFS=': ' read -r file _ name; do \
		go test -run '^$$' -fuzz "^$$name$$" -fuzztime $(FUZZTIME) "./$${file%/*}" || exit; done

python-env: .cache/venv/.installed ## Install confluent-kafka into .cache/, so that the Python examples are tested

.cache/venv/.installed: examples/python/requirements.txt
	python3 -m venv .cache/venv
	.cache/venv/bin/pip install --quiet --requirement $<
	touch $@

vuln: ## Look for known vulnerabilities (needs the Go vulnerability database)
	go run golang.org/x/vuln/cmd/govulncheck@v1.10.0 $(VULNFLAGS) ./...

lint: $(GOLANGCI) ## Run go vet and golangci-lint
	go vet ./...
	$(GOLANGCI) run --build-tags failpoints ./...

$(GOLANGCI):
	GOBIN="$(CURDIR)/$(@D)" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_VERSION)
	mv $(@D)/golangci-lint $@
