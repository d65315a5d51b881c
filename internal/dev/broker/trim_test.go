package broker

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ordertally/ordertally/internal/aggregator"
	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/results/view"
	"github.com/ordertally/ordertally/internal/tally"
	"github.com/ordertally/ordertally/internal/testkit/poll"
	"github.com/ordertally/ordertally/internal/testkit/witness"
	"github.com/ordertally/ordertally/pkg/order"
)

func openPipeline(t *testing.T, b *Broker) *pipeline.Pipeline {
	t.Helper()
	client := kafka.NewClient(kafka.Options{Brokers: []string{b.Addr()}})
	t.Cleanup(client.Close)
	p, err := pipeline.Ensure(t.Context(), client, pipeline.Names{Prefix: "p"}, pipeline.Options{Daily: new("UTC"), TopicOptions: pipeline.TopicOptions{Partitions: 1}})
	must(t, err)
	return p
}

func TestOnlyCommittedRecordsReplaceOthers(t *testing.T) {
	b := mustStart(t, Options{Data: t.TempDir()})
	p, w := openPipeline(t, b), witness.New(t, b.Addr())
	topic, producer := p.Changelog(tally.AddressTotals).Name, w.Producer(kgo.TransactionalID("id"))
	send := func(key, value string, times int) {
		producer.Begin()
		for range times {
			producer.Send(topic, []witness.Message{{Key: []byte(key), Value: []byte(value)}})
		}
	}
	send("a", "old", 3*spared)
	producer.End(kgo.TryCommit)
	send("a", "committed", 1)
	producer.End(kgo.TryCommit)
	send("a", "aborted", 2*spared)
	producer.End(kgo.TryAbort)
	send("a", "open", 2*spared)
	trimmer := newTrimmer(p)
	must(t, trimmer.round(t.Context()))
	must(t, trimmer.round(t.Context()))
	producer.End(kgo.TryAbort)
	wantValues(t, b.Addr(), topic, "committed")
}

func TestResultsStayExactThroughTrimsAndRestarts(t *testing.T) {
	data, state, want := t.TempDir(), t.TempDir(), map[string]string{}
	for run, state := range []string{state, state, t.TempDir()} {
		b := mustStart(t, Options{Data: data, Recover: noRecovery})
		p := openPipeline(t, b)
		trimmer, producer := newTrimmer(p), witness.New(t, b.Addr()).Producer(kgo.ProducerLinger(0))
		must(t, b.shrinkSegments(t.Context(), trimmer.topics))
		var log bytes.Buffer
		a, err := aggregator.New(p, aggregator.Options{State: state, View: true, SessionTimeout: 10 * time.Second, StuckAfter: poll.Patience, Log: slog.New(slog.NewTextHandler(&log, nil))})
		must(t, err)
		exact := func() error {
			return a.View.Read(func(s view.Snapshot) error {
				got := map[string]string{}
				for value, err := range s.Result(tally.AddressTotals).Values {
					must(t, err)
					var row order.AddressTotal
					must(t, row.UnmarshalJSON(value))
					got[row.Address] = row.Total.String()
				}
				if !maps.Equal(got, want) {
					return fmt.Errorf("got %v, want %v", got, want)
				}
				return nil
			})
		}
		ctx, stop := context.WithCancel(t.Context())
		done := make(chan error, 1)
		go func() { done <- a.Run(ctx, nil) }()
		poll.Until(t, "the totals", exact)
		// The first run's last address is never written again, and holds the log's start from then on.
		for i := range []int{2 * spared, spared, 3}[run] {
			address := fmt.Sprint("a", i%3)
			if run == 0 && i == 2*spared-1 {
				address = "cold"
			}
			want[address] = fmt.Sprint(1000*run + i + 1)
			producer.Send("p.orders", []witness.Message{{Key: []byte(address), Value: fmt.Appendf(nil, `{"orderId":%q,"address":%[1]q,"total":%q}`, address, want[address])}})
			patience, cancel := context.WithTimeout(ctx, poll.Patience)
			must(t, a.View.Await(patience, func(kafka.TopicOffsets, int) bool { return exact() == nil }))
			cancel()
			must(t, trimmer.round(ctx))
		}
		stop()
		must(t, <-done)
		must(t, a.Close())
		if strings.Contains(log.String(), "rebuilding") {
			t.Errorf("run %d had to rebuild:\n%s", run, &log)
		}
		positions, totals := b.cluster.PartitionInfo("p.positions", 0), b.cluster.PartitionInfo("p.address-totals", 0)
		if positions.HighWatermark-positions.LogStartOffset > 3*spared || totals.LogStartOffset == 0 {
			t.Errorf("run %d leaves positions %+v and totals %+v", run, positions, totals)
		}
		if b.cluster.PartitionInfo("p.daily-totals", 0).LogStartOffset == 0 {
			t.Errorf("run %d leaves the daily totals untrimmed", run)
		}
		if days := witness.New(t, b.Addr()).DailyResults("p").Days; len(days) != len(want) {
			t.Errorf("run %d leaves the daily totals %v, want %v", run, days, want)
		}
		must(t, b.Close())
	}
}
