package aggregator

import (
	"context"
	"errors"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/store"
	"github.com/ordertally/ordertally/internal/tally"
	"github.com/ordertally/ordertally/internal/testkit/poll"
	"github.com/ordertally/ordertally/internal/testkit/rig"
)

// catchUp runs an aggregator to the end of the input, and returns how many changelog records it replayed.
func catchUp(r *rig.Rig, state string) (replayed float64, err error) {
	a, err := New(r.Pipeline, Options{State: state, SessionTimeout: 10 * time.Second, StuckAfter: poll.Patience, Log: rig.Log})
	if err != nil {
		return 0, err
	}
	_, err = a.RunBatch(r.Context, func(ctx context.Context) error {
		for !a.Ready() && kafka.Sleep(ctx, time.Millisecond) == nil {
		}
		return nil
	})
	return testutil.ToFloat64(a.Metrics().restoredRecords), errors.Join(err, a.Close())
}

func orderAt(id, total string) string {
	return `{"orderId":"` + id + `","total":"` + total + `","address":"a"}`
}

func TestARestoreReplaysOnlyWhatTheStoreLacks(t *testing.T) {
	t.Parallel()
	r, first, second := rig.New(t, pipeline.Options{}), t.TempDir(), t.TempDir()
	for i, step := range []struct {
		state, id, total string
		replayed         float64 // each step before it wrote an order and an address
		want             string
	}{{first, "1", "10", 0, "10"}, {first, "2", "5", 0, "15"}, {second, "1", "20", 4, "25"}, {first, "1", "1", 2, "6"}} {
		r.Send("p.orders", step.id, orderAt(step.id, step.total))
		replayed, err := catchUp(r, step.state)
		if got := r.Results("p").Totals["a"].Total; err != nil || replayed != step.replayed || got != step.want {
			t.Fatalf("step %d replayed %v records and gave %s (error %v), want %+v", i, replayed, got, err, step)
		}
	}
}

func TestAStoreThatDisagreesWithKafkaIsRebuilt(t *testing.T) {
	t.Parallel()
	for name, spoil := range map[string]func(*store.Batch, *store.Meta){
		"a missed tombstone": func(b *store.Batch, meta *store.Meta) {
			b.Set(tally.AddressTotals.ID, []byte("b"), []byte("{}"))
			meta.Keys = nil
		},
		"ahead of the log": func(_ *store.Batch, meta *store.Meta) { meta.Offsets["p.state"][0] += 1000 },
	} {
		r, state := rig.New(t, pipeline.Options{}), t.TempDir()
		r.Send("p.orders", "1", orderAt("1", "10"))
		must(catchUp(r, state))
		folder := must(store.OpenFolder(state, rig.Log))
		s := must(folder.Open("shard-0", storeOwner(r.Pipeline, 0)))
		batch, meta := s.NewBatch(), s.Meta()
		spoil(batch, &meta)
		must(0, errors.Join(batch.Commit(meta), s.Close(), folder.Close()))
		if replayed, err := catchUp(r, state); err != nil || replayed != 2 {
			t.Errorf("%s: replayed %v records, error %v", name, replayed, err)
		}
	}
}

func TestChangelogsThatDisagreeWithTheCheckpointStopTheAggregator(t *testing.T) {
	t.Parallel()
	r := rig.New(t, pipeline.Options{})
	r.Send("p.orders", "1", orderAt("1", "10"))
	must(catchUp(r, ""))
	r.Forge("p.state", "1", "")
	if _, err := catchUp(r, ""); !pipeline.Broken(err) || !strings.Contains(err.Error(), "aggregator reset --yes") {
		t.Errorf("got %v", err)
	}
}

func TestARestoreNamesTheOffsetOfAValueThatNoShardWrote(t *testing.T) {
	t.Parallel()
	r, state := rig.New(t, pipeline.Options{}), t.TempDir()
	r.Send("p.orders", "1", orderAt("1", "10"))
	must(catchUp(r, ""))
	r.Forge("p.state", "1", "no record")
	for range 2 { // what the first attempt has copied must not pass the second
		if _, err := catchUp(r, state); !pipeline.Broken(err) || !regexp.MustCompile(`offset \d+ of p.state`).MatchString(err.Error()) {
			t.Errorf("got %v", err)
		}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
