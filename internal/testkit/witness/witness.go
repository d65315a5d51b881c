// Package witness looks at a broker through franz-go, a client that shares no code with the product's.
package witness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ordertally/ordertally/internal/testkit/poll"
)

// Witness acts for one test, and fails it on any error.
type Witness struct {
	t     testing.TB
	addrs []string
}

// New returns a witness of the brokers at addrs.
func New(t testing.TB, addrs ...string) *Witness { return &Witness{t: t, addrs: addrs} }

// CreateTopic creates a topic with the broker's default replication and waits until it can be used.
func (w *Witness) CreateTopic(topic string, partitions int, settings map[string]string) {
	w.t.Helper()
	configs := map[string]*string{}
	for name, value := range settings {
		configs[name] = &value
	}
	w.must("create "+topic, w.admin(func(ctx context.Context, admin *kadm.Client) error {
		_, err := admin.CreateTopic(ctx, int32(partitions), -1, configs, topic)
		return err
	}))
	w.Ends(topic)
}

// DeleteTopic deletes a topic and waits until the broker knows: the controller answers before that.
func (w *Witness) DeleteTopic(topic string) {
	w.t.Helper()
	var id kadm.TopicID // a client may create another of that name
	w.await("the deletion of "+topic, func(ctx context.Context, admin *kadm.Client) error {
		listed, err := admin.ListTopics(ctx)
		if err != nil {
			return err
		}
		if id = cmp.Or(id, listed[topic].ID); !listed.Has(topic) || listed[topic].ID != id {
			return nil
		}
		_, err = admin.DeleteTopic(ctx, topic)
		return errors.Join(errors.New("it was still listed"), err)
	})
}

// Ends returns the high watermark of each partition, waiting for the topic to exist.
func (w *Witness) Ends(topic string) []int64 {
	w.t.Helper()
	var ends []int64
	w.await("the offsets of "+topic, func(ctx context.Context, admin *kadm.Client) error {
		listed, err := admin.ListEndOffsets(ctx, topic)
		if err != nil {
			return err
		}
		if err := listed.Error(); err != nil {
			return err
		}
		if len(listed[topic]) == 0 {
			return fmt.Errorf("%s has no partitions", topic)
		}
		ends = make([]int64, len(listed[topic]))
		for partition, o := range listed[topic] {
			ends[partition] = o.Offset
		}
		return nil
	})
	return ends
}

// AwaitInSync waits until every replica of the topic is in sync.
func (w *Witness) AwaitInSync(topic string) {
	w.t.Helper()
	w.await("the replicas of "+topic, func(ctx context.Context, admin *kadm.Client) error {
		topics, err := admin.ListTopics(ctx, topic)
		if err != nil {
			return err
		}
		for _, p := range topics[topic].Partitions {
			if len(p.ISR) < len(p.Replicas) {
				return fmt.Errorf("partition %d has %v of %v in sync", p.Partition, p.ISR, p.Replicas)
			}
		}
		return topics.Error()
	})
}

// Members counts the members that hold partitions in the stable groups whose names start with prefix.
func (w *Witness) Members(prefix string) int {
	w.t.Helper()
	var members int
	w.await("the groups", func(ctx context.Context, admin *kadm.Client) error {
		members = 0
		listed, err := admin.ListGroups(ctx)
		if err != nil {
			return err
		}
		for _, name := range listed.Groups() {
			if !strings.HasPrefix(name, prefix) {
				continue
			}
			groups, err := admin.DescribeGroups(ctx, name)
			if err != nil {
				return err
			}
			for _, m := range groups[name].Members {
				if assigned, ok := m.Assigned.AsConsumer(); ok && len(assigned.Topics) > 0 && groups[name].State == "Stable" {
					members++
				}
			}
		}
		return nil
	})
	return members
}

func (w *Witness) client(opts ...kgo.Opt) *kgo.Client {
	w.t.Helper()
	client, err := kgo.NewClient(append([]kgo.Opt{
		kgo.SeedBrokers(w.addrs...),
		kgo.DisableClientMetrics(),
		kgo.MetadataMinAge(100 * time.Millisecond),
	}, opts...)...)
	w.must("connect", err)
	return client
}

// Admin makes an administrative call, again and again until it succeeds.
func (w *Witness) Admin(what string, call func(context.Context, *kadm.Client) error) {
	w.t.Helper()
	w.await(what, call)
}

// admin uses a new client each time, so that no answer comes from cached metadata.
func (w *Witness) admin(call func(context.Context, *kadm.Client) error) error {
	client := w.client()
	defer client.Close()
	ctx, cancel := w.context()
	defer cancel()
	return call(ctx, kadm.NewClient(client))
}

func (w *Witness) await(what string, call func(context.Context, *kadm.Client) error) {
	w.t.Helper()
	poll.Until(w.t, what, func() error { return w.admin(call) })
}

func (w *Witness) context() (context.Context, context.CancelFunc) {
	return context.WithTimeout(w.t.Context(), poll.Patience)
}

func (w *Witness) must(what string, err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatalf("witness: %s: %v", what, err)
	}
}
