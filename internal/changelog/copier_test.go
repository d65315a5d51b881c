package changelog

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/store"
	"github.com/ordertally/ordertally/internal/tally"
	"github.com/ordertally/ordertally/internal/testkit/rig"
)

// log is the max-cost changelog of a pipeline on a broker of its own.
type log struct {
	*rig.Rig
	t         *testing.T
	partition kafka.Partition
	producer  *kafka.Producer
}

func newLog(t *testing.T) *log {
	l := &log{Rig: rig.New(t, pipeline.Options{}), t: t}
	l.partition = l.Pipeline.Changelog(tally.MaxCost).Partition(0)
	producer, err := l.Pipeline.Client.NewTransactor(l.Context, "shard")
	check(t, err)
	l.producer = producer
	return l
}

func costOf(id string) []byte { return []byte(`{"orderId":"` + id + `","goodsId":"tea","cost":"1"}`) }

// commit writes an order's max cost in a transaction, as a shard does.
func (l *log) commit(id string, value []byte) kafka.Offsets {
	var outbox kafka.Outbox
	outbox.To(l.partition).Add([]byte(id), value)
	ends, err := l.producer.Commit(l.Context, &outbox)
	check(l.t, err)
	return ends
}

// commitAndApply also puts it in the store, without reading it back.
func (l *log) commitAndApply(s *store.Store, id string) {
	ends, batch := l.commit(id, costOf(id)), s.NewBatch()
	batch.Set(tally.MaxCost.ID, []byte(id), costOf(id))
	check(l.t, batch.Commit(Written(s.Meta(), ends, l.producer.Epochs())))
}

// elect raises the leader epoch, and lets the client hear of it.
func (l *log) elect() {
	l.Cluster.ShufflePartitionLeaders()
	_, err := l.Pipeline.Client.Topics(l.Context, l.partition.Topic)
	check(l.t, err)
}

// copyTo brings a store up to the log's end, and returns how many records that took.
func (l *log) copyTo(s *store.Store) (copied int64, err error) {
	ends, err := l.Pipeline.Client.Offsets(l.Context, kafka.HighWatermark, []kafka.Partition{l.partition})
	check(l.t, err)
	copier, err := Copy(l.Context, l.Pipeline, s, Options{Ends: ends})
	if err != nil {
		return 0, err
	}
	defer copier.Close()
	for meta := s.Meta(); !copier.Whole(); {
		batch, records, err := copier.Read(l.Context, time.Second, &meta)
		if err != nil {
			return copied, err
		}
		copied += records
		check(l.t, batch.Commit(meta))
	}
	return copied, nil
}

func (l *log) expectCopied(s *store.Store, want int64, wantKeys string) {
	l.t.Helper()
	copied, err := l.copyTo(s)
	var keys string
	check(l.t, s.Walk(func(_ byte, key, _ []byte) { keys += string(key) }))
	if copied != want || keys != wantKeys || err != nil {
		l.t.Fatalf("copied %d records and has %q (%v), want %d and %q", copied, keys, err, want, wantKeys)
	}
}

func newStore(t *testing.T) *store.Store {
	folder, err := store.OpenFolder(t.TempDir(), rig.Log)
	check(t, err)
	s, err := folder.Open("s", "owner")
	check(t, err)
	t.Cleanup(func() { check(t, errors.Join(s.Close(), folder.Close())) })
	return s
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAStoreGetsOnlyWhatItLacksAcrossElections(t *testing.T) {
	l, s := newLog(t), newStore(t)
	l.commit("a", costOf("a"))
	l.commit("b", costOf("b"))
	l.expectCopied(s, 2, "ab")
	l.elect()
	l.commitAndApply(s, "c")
	l.elect()
	l.commit("a", nil)
	l.expectCopied(s, 1, "bc")
	l.expectCopied(s, 0, "bc")
}

// The second broker holds what the first would, had it lost b in an election and then taken x at the same offset.
func TestAStoreIsOutdatedByALogThatLostItsTailAndGrewBack(t *testing.T) {
	for how, fill := range map[string]func(*log, *store.Store){
		"written": func(l *log, s *store.Store) { l.commitAndApply(s, "b") },
		"read": func(l *log, s *store.Store) {
			l.commit("b", costOf("b"))
			l.expectCopied(s, 1, "ab")
		},
	} {
		before, after, s := newLog(t), newLog(t), newStore(t)
		before.commit("a", costOf("a"))
		before.expectCopied(s, 1, "a")
		fill(before, s)

		after.commit("a", costOf("a"))
		after.elect()
		ends := after.commit("x", costOf("x"))
		if last := s.Meta().Last[after.partition.Topic][0]; ends[after.partition] != last+1 {
			t.Fatalf("the logs differ in their offsets: %v and %d", ends, last)
		}
		if _, err := after.copyTo(s); !Outdated(err) || !strings.Contains(err.Error(), "lost its tail") {
			t.Errorf("a store that has %s the lost record: %v", how, err)
		}
	}
}

func TestARecordThatNoShardWroteIsDamage(t *testing.T) {
	l := newLog(t)
	l.Send(l.partition.Topic, "a", string(costOf("a")))
	if _, err := l.copyTo(newStore(t)); !errors.Is(err, tally.ErrDamaged) || Outdated(err) {
		t.Errorf("got %v", err)
	}
}
