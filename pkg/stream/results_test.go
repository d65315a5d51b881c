package stream_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ordertally/ordertally/internal/testkit/poll"
	"github.com/ordertally/ordertally/internal/testkit/witness"
	"github.com/ordertally/ordertally/pkg/order"
	"github.com/ordertally/ordertally/pkg/stream"
)

const (
	totalsTopic  = "ordertally.address-totals"
	maxCostTopic = "ordertally.max-cost"
)

func total(address, amount string) witness.Message {
	value := fmt.Appendf(nil, `{"address":%q,"total":%q,"orders":1,"paid":"0","refund":"0"}`, address, amount)
	return witness.Message{Key: []byte(address), Value: value}
}

func tombstone(key string) witness.Message { return witness.Message{Key: []byte(key)} }

// totalsWriter creates the totals topic, and returns a function that writes one transaction to it.
func totalsWriter(w *witness.Witness, partitions int) func(kgo.TransactionEndTry, ...witness.Message) {
	w.CreateTopic(totalsTopic, partitions, nil)
	producer := w.Producer(kgo.TransactionalID("aggregator"))
	return func(end kgo.TransactionEndTry, messages ...witness.Message) {
		producer.Begin()
		producer.Send(totalsTopic, messages)
		producer.End(end)
	}
}

// watcher runs WatchAddressTotals, and passes on each change and then its error, as text.
type watcher struct {
	t      *testing.T
	events chan string
	err    error
}

func watchTotals(t *testing.T, client *stream.Client) *watcher {
	w := &watcher{t: t, events: make(chan string, 100)}
	go func() {
		defer close(w.events)
		w.err = client.WatchAddressTotals(t.Context(), func(c stream.Change[order.AddressTotal]) error {
			if c.Deleted {
				w.events <- c.Key + " deleted"
			} else {
				w.events <- c.Key + "=" + c.Value.Total.String()
			}
			return nil
		})
	}()
	t.Cleanup(func() {
		for range w.events {
		}
	})
	return w
}

const ended = ""

func (w *watcher) expect(events ...string) {
	w.t.Helper()
	for _, want := range events {
		select {
		case got, open := <-w.events:
			if got != want && open {
				w.t.Fatalf("got %q, want %q", got, want)
			} else if got != want {
				w.t.Fatalf("the watch ended with %v, want %q", w.err, want)
			}
		case <-time.After(poll.Patience):
			w.t.Fatalf("%q did not come", want)
		}
	}
}

func TestSnapshotHoldsTheLastCommittedValues(t *testing.T) {
	client, _, w := start(t, stream.Config{})
	if _, err := client.AddressTotals(t.Context()); !errors.Is(err, stream.ErrNoResults) {
		t.Errorf("before the topic exists: %v", err)
	}
	write := totalsWriter(w, 3)
	write(kgo.TryCommit, total("c", "1"), total("b", "2"), total("a", "3"))
	write(kgo.TryCommit, total("c", "4"), tombstone("b"))
	write(kgo.TryAbort, total("c", "99"), tombstone("a"), total("d", "99"))
	totals, err := client.AddressTotals(t.Context())
	if got, want := fmt.Sprint(totals), "[{a 3 1 0 0  []} {c 4 1 0 0  []}]"; got != want || err != nil {
		t.Errorf("got %s and %v, want %s", got, err, want)
	}
}

func TestSnapshotWaitsForAnOpenTransaction(t *testing.T) {
	client, _, w := start(t, stream.Config{})
	w.CreateTopic(totalsTopic, 1, nil)
	producer := w.Producer(kgo.TransactionalID("aggregator"))
	producer.Begin()
	producer.Send(totalsTopic, []witness.Message{total("a", "1")})
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	if totals, err := client.AddressTotals(ctx); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v and %v", totals, err)
	}
}

func TestForeignRecordIsAnErrorUntilItIsReplaced(t *testing.T) {
	client, _, w := start(t, stream.Config{})
	w.CreateTopic(maxCostTopic, 1, nil)
	send := func(value string) {
		w.Producer().Send(maxCostTopic, []witness.Message{{Key: []byte("1"), Value: []byte(value)}})
	}
	send("hello")
	if _, err := client.MaxCosts(t.Context()); err == nil || !strings.Contains(err.Error(), "offset 0 of "+maxCostTopic) {
		t.Errorf("got %v", err)
	}
	send(`{"orderId":"1","goodsId":"tea","cost":"2.5"}`)
	if costs, err := client.MaxCosts(t.Context()); fmt.Sprint(costs) != "[{1 tea 2.5 }]" || err != nil {
		t.Errorf("got %v and %v", costs, err)
	}
	stop := errors.New("seen enough")
	if err := client.WatchMaxCosts(t.Context(), func(stream.Change[order.MaxCost]) error { return stop }); !errors.Is(err, stop) {
		t.Errorf("the watch ended with %v", err)
	}
}

func TestWatchGivesCurrentValuesAndThenCommittedChanges(t *testing.T) {
	client, _, w := start(t, stream.Config{})
	write := totalsWriter(w, 1)
	write(kgo.TryCommit, total("b", "1"), total("a", "2"), total("b", "3"), total("c", "4"), tombstone("c"))
	watch := watchTotals(t, client)
	watch.expect("a=2", "b=3")
	write(kgo.TryAbort, total("a", "99"))
	write(kgo.TryCommit, tombstone("b"), total("a", "5"))
	watch.expect("b deleted", "a=5")
}

// outage makes a cluster hang up on every request until end is called.
func outage(cluster *kfake.Cluster) (refused *atomic.Int64, end func()) {
	refused = new(atomic.Int64)
	var over atomic.Bool
	cluster.Control(func(kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		if over.Load() {
			return nil, nil, false
		}
		refused.Add(1)
		return nil, errors.New("down"), true
	})
	return refused, func() { over.Store(true) }
}

func TestWatchOutlastsAnOutageLongerThanTheTimeout(t *testing.T) {
	const timeout = time.Second
	client, cluster, w := start(t, stream.Config{Timeout: timeout})
	write := totalsWriter(w, 1)
	write(kgo.TryCommit, total("a", "1"))
	watch := watchTotals(t, client)
	watch.expect("a=1")

	refused, end := outage(cluster)
	poll.Until(t, "a request is refused", func() error {
		if refused.Load() == 0 {
			return errors.New("none yet")
		}
		return nil
	})
	// Each of these takes the whole timeout, since a snapshot does give up.
	for range 4 {
		if _, err := client.AddressTotals(t.Context()); err == nil {
			t.Fatal("a snapshot succeeded during the outage")
		}
	}
	end()
	write(kgo.TryCommit, total("a", "2"))
	watch.expect("a=2")
}

func TestWatchEndsWhenItsTopicIsCreatedAgain(t *testing.T) {
	client, cluster, w := start(t, stream.Config{})
	totalsWriter(w, 1)(kgo.TryCommit, total("a", "1"))
	watch := watchTotals(t, client)
	watch.expect("a=1")
	check(t, cluster.DeleteTopic(totalsTopic))
	check(t, cluster.CreateTopic(totalsTopic, 1, nil))
	w.Producer().Send(totalsTopic, []witness.Message{total("x", "1"), total("y", "2"), total("z", "3")})
	if watch.expect(ended); !errors.Is(watch.err, stream.ErrReset) {
		t.Errorf("the watch ended with %v", watch.err)
	}
}
