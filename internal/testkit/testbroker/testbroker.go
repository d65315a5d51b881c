// Package testbroker gives tests the broker that the variable TEST_BROKER names.
package testbroker

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/ordertally/ordertally/internal/testkit/jvmkafka"
)

// The values of TEST_BROKER.
const (
	Kfake     = "kfake"     // in process, one for each test; the default
	Kafka     = "kafka"     // Apache Kafka in a JVM, one node for the whole package
	Container = "container" // Apache Kafka in a Docker container, one for the whole package
)

// broker is a running broker of any kind.
type broker struct {
	addr  string
	close func() error
}

// kinds says how to start each kind of broker, and whether that is slow enough to share one.
// An empty advertised address means the broker's own.
var kinds = map[string]struct {
	start  func(advertised string) (*broker, error)
	shared bool
}{
	Kfake:     {start: startKfake},
	Kafka:     {start: startKafka, shared: true},
	Container: {start: startContainer, shared: true},
}

var shared struct {
	once   sync.Once
	broker *broker
	err    error
}

// Kind returns the chosen kind of broker.
func Kind() string { return cmp.Or(os.Getenv("TEST_BROKER"), Kfake) }

// Addr returns the address of a broker that other tests may be using too, so
// every name on it must start with a Prefix. TestMain must call Close.
func Addr(t testing.TB) string {
	t.Helper()
	kind := kinds[Kind()]
	if !kind.shared {
		return Private(t, "")
	}
	shared.once.Do(func() { shared.broker, shared.err = kind.start("") })
	if shared.err != nil {
		t.Fatal(shared.err)
	}
	return shared.broker.addr
}

// Private starts a broker for this test alone and returns its address. Unless
// advertised is empty, the broker tells clients to connect there.
func Private(t testing.TB, advertised string) string {
	t.Helper()
	kind, ok := kinds[Kind()]
	if !ok {
		t.Fatalf("TEST_BROKER=%s is not a kind of broker", Kind())
	}
	b, err := kind.start(advertised)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := b.close(); err != nil {
			t.Error(err)
		}
	})
	return b.addr
}

// Prefix returns a topic prefix that no other test has.
func Prefix() string { return "t" + strings.ToLower(rand.Text()[:10]) }

// Close stops the shared broker, if one was started.
func Close() error {
	if shared.broker == nil {
		return nil
	}
	return shared.broker.close()
}

func startKafka(advertised string) (*broker, error) {
	cluster, err := jvmkafka.Start(jvmkafka.Config{Advertised: []string{advertised}})
	if err != nil {
		return nil, err
	}
	return &broker{addr: cluster.Addrs()[0], close: cluster.Close}, nil
}

func startKfake(advertised string) (*broker, error) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("start kfake: %w", err)
	}
	addr := l.Addr().String()
	told, err := net.ResolveTCPAddr("tcp", cmp.Or(advertised, addr))
	if err != nil {
		_ = l.Close()
		return nil, fmt.Errorf("start kfake: %w", err)
	}
	cluster, err := kfake.NewCluster(
		kfake.NumBrokers(1),
		kfake.ListenFn(func(_, _ string) (net.Listener, error) { return advertising{l, told}, nil }),
		kfake.GroupMinSessionTimeout(time.Second),
		// kfake's cleaner loses values when it runs during a transaction.
		kfake.BrokerConfigs(map[string]string{"log.cleaner.backoff.ms": "31536000000"}),
	)
	if err != nil {
		_ = l.Close()
		return nil, fmt.Errorf("start kfake: %w", err)
	}
	return &broker{addr: addr, close: func() error { cluster.Close(); return nil }}, nil
}

// advertising is a listener that reports another address, since kfake advertises whatever its listener reports.
type advertising struct {
	net.Listener
	addr net.Addr
}

func (a advertising) Addr() net.Addr { return a.addr }
