package testbroker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"strconv"
	"strings"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/network"
	"github.com/testcontainers/testcontainers-go"
	"github.com/testcontainers/testcontainers-go/wait"

	"github.com/ordertally/ordertally/internal/testkit/loopback"
	"github.com/ordertally/ordertally/internal/testkit/poll"
)

// defaultImage is the compose file's too. KAFKA_IMAGE replaces it in both places.
const defaultImage = "apache/kafka:4.3.2"

// LocalEngine fails unless the Docker engine is on a local socket, since tests publish ports on its loopback.
func LocalEngine() error {
	if host := os.Getenv("DOCKER_HOST"); host != "" && !strings.HasPrefix(host, "unix://") {
		return fmt.Errorf("DOCKER_HOST=%s is not a local socket", host)
	}
	// Inside a container, testcontainers would otherwise look for published ports at the default gateway.
	return os.Setenv("TESTCONTAINERS_HOST_OVERRIDE", "127.0.0.1")
}

func startContainer(advertised string) (*broker, error) {
	if err := LocalEngine(); err != nil {
		return nil, err
	}
	// The port is chosen here and not by the engine, because Kafka must know it when it starts.
	addr, err := loopback.Free()
	if err != nil {
		return nil, err
	}
	published, port := netip.MustParseAddrPort(addr), network.MustParsePort("9092/tcp")

	c, err := testcontainers.Run(context.Background(), cmp.Or(os.Getenv("KAFKA_IMAGE"), defaultImage),
		testcontainers.WithExposedPorts(port.String()),
		testcontainers.WithHostConfigModifier(func(host *container.HostConfig) {
			host.PortBindings = network.PortMap{port: {{HostIP: published.Addr(), HostPort: strconv.Itoa(int(published.Port()))}}}
		}),
		testcontainers.WithEnv(containerSettings(cmp.Or(advertised, addr))),
		testcontainers.WithWaitStrategyAndDeadline(poll.Patience, wait.ForLog("Kafka Server started").WithStartupTimeout(poll.Patience)),
	)
	remove := func() error { return testcontainers.TerminateContainer(c, testcontainers.StopTimeout(0)) }
	if err != nil {
		return nil, errors.Join(fmt.Errorf("start Kafka in a container: %w", err), remove())
	}
	return &broker{addr: addr, close: remove}, nil
}

func containerSettings(advertised string) map[string]string {
	return map[string]string{
		"CLUSTER_ID":                           "b3JkZXJ0YWxseS10ZXN0cw",
		"KAFKA_NODE_ID":                        "1",
		"KAFKA_PROCESS_ROLES":                  "broker,controller",
		"KAFKA_LOG_DIRS":                       "/var/lib/kafka/data",
		"KAFKA_LISTENERS":                      "CLIENT://:9092,INTERNAL://127.0.0.1:9094,CONTROLLER://127.0.0.1:9093",
		"KAFKA_ADVERTISED_LISTENERS":           "CLIENT://" + advertised + ",INTERNAL://127.0.0.1:9094",
		"KAFKA_LISTENER_SECURITY_PROTOCOL_MAP": "CLIENT:PLAINTEXT,INTERNAL:PLAINTEXT,CONTROLLER:PLAINTEXT",
		"KAFKA_INTER_BROKER_LISTENER_NAME":     "INTERNAL",
		"KAFKA_CONTROLLER_LISTENER_NAMES":      "CONTROLLER",
		"KAFKA_CONTROLLER_QUORUM_VOTERS":       "1@127.0.0.1:9093",

		"KAFKA_AUTO_CREATE_TOPICS_ENABLE":        "false",
		"KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS": "0",
		"KAFKA_GROUP_MIN_SESSION_TIMEOUT_MS":     "1000",

		"KAFKA_OFFSETS_TOPIC_NUM_PARTITIONS":             "3",
		"KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR":         "1",
		"KAFKA_TRANSACTION_STATE_LOG_NUM_PARTITIONS":     "3",
		"KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR": "1",
		"KAFKA_TRANSACTION_STATE_LOG_MIN_ISR":            "1",
	}
}
