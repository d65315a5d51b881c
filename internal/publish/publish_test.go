package publish

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/testkit/witness"
	"github.com/ordertally/ordertally/pkg/order"
)

func start(t *testing.T) (*Publisher, *kfake.Cluster, *witness.Witness) {
	t.Helper()
	cluster := kfake.MustCluster(kfake.NumBrokers(1))
	t.Cleanup(cluster.Close)
	client := kafka.NewClient(kafka.Options{Brokers: cluster.ListenAddrs()})
	t.Cleanup(client.Close)
	p, err := New(t.Context(), client, pipeline.Names{Prefix: "p"}, pipeline.TopicOptions{Partitions: 3})
	if err != nil {
		t.Fatal(err)
	}
	return p, cluster, witness.New(t, cluster.ListenAddrs()...)
}

// versions returns n orders of about 1 kB, whose ids go round a cycle and whose totals count up.
func versions(prefix string, n, ids int) []order.Order {
	orders := make([]order.Order, n)
	for i := range orders {
		orders[i] = order.Order{ID: fmt.Sprint(prefix, i%ids), Total: order.MustAmount(strconv.Itoa(i)), Address: strings.Repeat("x", 1000)}
	}
	return orders
}

func TestConcurrentLargeCallsArriveOnceAndInOrder(t *testing.T) {
	p, cluster, w := start(t)
	// kfake appends a batch and then reports the timeout, so only idempotence keeps the retry from doubling it.
	cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.RequestTimedOut, Count: 3})
	const callers, each = lanes + 1, 4500
	var calls sync.WaitGroup
	for caller := range callers {
		calls.Go(func() {
			if err := Orders.Publish(t.Context(), p.NewWriter, versions(fmt.Sprint(" c", caller, "-"), each, 20)); err != nil {
				t.Error(err)
			}
		})
	}
	calls.Wait()

	records, last := w.Read("p.orders"), map[string]int{}
	if len(records) != callers*each {
		t.Fatalf("%d records, want %d", len(records), callers*each)
	}
	for _, r := range records {
		var value struct {
			OrderID string
			Total   int `json:",string"`
		}
		if err := json.Unmarshal(r.Value, &value); err != nil {
			t.Fatal(err)
		}
		if before, seen := last[value.OrderID]; seen && value.Total != before+20 {
			t.Fatalf("%s: version %d follows %d", r.Key, value.Total, before)
		}
		last[value.OrderID] = value.Total
		if string(r.Key) != value.OrderID || r.Key[0] != 'c' || r.Partition != witness.Home(r.Key, 3) {
			t.Fatalf("order %q has key %q in partition %d", value.OrderID, r.Key, r.Partition)
		}
	}
}

func TestFailureListsExactlyTheOrdersThatAreMissing(t *testing.T) {
	p, cluster, w := start(t)
	requests := 0
	fault := cluster.Fault(kfake.Fault{
		Keys: []kmsg.Key{kmsg.Produce}, Topic: "p.orders", Partitions: []int32{1},
		Err: kerr.TopicAuthorizationFailed, Count: -1,
		When: func(kmsg.Request) bool { requests++; return requests > 1 },
	})
	orders := versions("o", 7000, 7000)
	failure, ok := errors.AsType[*DeliveryError](Orders.Publish(t.Context(), p.NewWriter, orders))
	if !ok {
		t.Fatal("no DeliveryError")
	}
	accounted := slices.Clone(failure.OrderIDs)
	for _, r := range w.Read("p.orders") {
		accounted = append(accounted, string(r.Key))
	}
	slices.Sort(accounted)
	if n, distinct := len(accounted), len(slices.Compact(accounted)); n != len(orders) || distinct != n || len(failure.OrderIDs) == n {
		t.Errorf("%d orders are listed and %d in the topic, %d of them distinct, of %d", len(failure.OrderIDs), n-len(failure.OrderIDs), distinct, len(orders))
	}

	fault.Remove()
	before := len(w.Read("p.orders"))
	for range lanes {
		if err := Orders.Publish(t.Context(), p.NewWriter, orders[:1]); err != nil {
			t.Fatalf("after the fault: %v", err)
		}
	}
	if added := len(w.Read("p.orders")) - before; added != lanes {
		t.Errorf("%d records were added after the fault, want %d", added, lanes)
	}
}

func TestNewPartitionsAreUsedAfterARefresh(t *testing.T) {
	p, cluster, w := start(t)
	admin, err := kadm.NewOptClient(kgo.SeedBrokers(cluster.ListenAddrs()...))
	if err != nil {
		t.Fatal(err)
	}
	defer admin.Close()
	if _, err := admin.UpdatePartitions(t.Context(), 5, "p.orders"); err != nil {
		t.Fatal(err)
	}
	p.refreshAt = time.Now()
	if err := Orders.Publish(t.Context(), p.NewWriter, versions("o", 50, 50)); err != nil {
		t.Fatal(err)
	}
	if ends := w.Ends("p.orders"); len(ends) != 5 || slices.Min(ends) == 0 {
		t.Errorf("the partitions end at %v", ends)
	}
}

func TestAnAdoptedTopicIsWrittenToOnlyByName(t *testing.T) {
	own, _, w := start(t)
	told := pipeline.Names{Prefix: "q", Orders: "p.orders"}
	if _, err := pipeline.Ensure(t.Context(), own.client, told, pipeline.Options{}); err != nil {
		t.Fatal(err)
	}
	for _, names := range []pipeline.Names{{Prefix: "q"}, told} {
		p, err := New(t.Context(), own.client, names, pipeline.TopicOptions{})
		if err != nil {
			t.Fatal(err)
		}
		for _, err := range []error{Deletes.Publish(t.Context(), p.NewWriter, []string{"1"}), Orders.Publish(t.Context(), p.NewWriter, versions("", 1, 1))} {
			if refused := err != nil && strings.Contains(err.Error(), "--orders-topic"); refused != (names.Orders == "") {
				t.Errorf("with %+v: %v", names, err)
			}
		}
	}
	var written int64
	for _, end := range w.Ends("p.orders") {
		written += end
	}
	if written != 2 {
		t.Errorf("the topic has %d records, want the 2 of the writer that was told its name", written)
	}
}
