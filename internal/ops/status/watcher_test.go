package status

import (
	"testing"
	"time"

	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/pipeline"
)

var noon = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

// oneShard returns a watcher of one shard, and a function that gives it a reading at some second after noon.
func oneShard() func(second int, position, end int64) Status {
	w := NewWatcher(&pipeline.Pipeline{Shards: 1, Shuffle: kafka.Topic{Name: "shuffle"}}, nil, 0)
	orders := kafka.Partition{Topic: "orders"}
	return func(second int, position, end int64) Status {
		shard := ShardStatus{Owner: "a", Partitions: []PartitionStatus{{"orders", 0, position, end}}}
		r := reading{
			Status: Status{Lag: end - position, Shards: []ShardStatus{shard}}, began: noon.Add(time.Duration(second) * time.Second),
			checkpoints: []pipeline.Checkpoint{{Positions: kafka.Offsets{orders: position}.ByTopic()}},
			ends:        kafka.Offsets{orders: end, {Topic: "shuffle"}: 0},
		}
		w.note(&r)
		return r.Status
	}
}

func TestOneUnreadRecordGivesADeadMemberAway(t *testing.T) {
	look := oneShard()
	if look(0, 5, 6).Stopped || look(9, 5, 6).Stopped {
		t.Error("it has stopped too soon")
	}
	if got := look(11, 5, 6); !got.Stopped || got.Shards[0].Cause != pipeline.NoOwner || !got.WholeUpTo.IsZero() {
		t.Errorf("got %+v", got)
	}
	if look(12, 6, 7).Stopped {
		t.Error("it has stopped though it moves")
	}
}

func TestTheTimeMovesOnThoughThereIsAlwaysALag(t *testing.T) {
	look := oneShard()
	var got Status
	for second := range 30 {
		// The shard is always three seconds behind.
		got = look(second, int64(second), int64(second)+3)
		if latest := noon.Add(time.Duration(second-3) * time.Second); got.WholeUpTo.After(latest) {
			t.Fatalf("at second %d it claims %s", second, got.WholeUpTo)
		}
	}
	if got.WholeUpTo.Before(noon.Add(15 * time.Second)) {
		t.Errorf("it has only come to %s", got.WholeUpTo)
	}
}

func TestAnIdleStandingIsWrittenOnceAMinute(t *testing.T) {
	stored := &Standing{WholeUpTo: noon}
	for want, standings := range map[bool][]Standing{
		false: {{}, {WholeUpTo: noon.Add(59 * time.Second)}},
		true:  {{WholeUpTo: noon.Add(time.Minute)}, {Stopped: true}, {CatchingUp: true}, {OpenDeadLetters: new(0)}, {Warnings: []string{"w"}}},
	} {
		for _, s := range standings {
			if s.Outdates(stored) != want {
				t.Errorf("for %+v, want %t", s, want)
			}
		}
	}
}
