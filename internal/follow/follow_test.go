package follow

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/testkit/rig"
)

const name = "t"

// newLog starts a broker with one compacted partition, and writes each of the keys in a batch of its own.
func newLog(t *testing.T, keys ...string) *rig.Rig {
	r := rig.New(t, pipeline.Options{})
	r.CreateTopic(name, 1, map[string]string{"cleanup.policy": "compact", "delete.retention.ms": "0"})
	write(r, keys...)
	return r
}

func write(r *rig.Rig, keys ...string) {
	for _, key := range keys {
		r.Send(name, key, "value")
	}
}

// catchUp returns the keys of the records up to the topic's end, and the bookmark after them.
func catchUp(r *rig.Rig, options TopicOptions) (keys string, after *Bookmark, err error) {
	topic, err := Open(r.Context, r.Pipeline.Client, name, options)
	if err != nil {
		return "", nil, err
	}
	defer topic.Close()
	for err == nil && !topic.CaughtUp() {
		err = topic.Read(r.Context, func(record *kafka.Record) error {
			keys += string(record.Key)
			return nil
		})
	}
	return keys, topic.Bookmark(), err
}

func expectKeys(t *testing.T, r *rig.Rig, from *Bookmark, want string) *Bookmark {
	t.Helper()
	got, after, err := catchUp(r, TopicOptions{From: from})
	if got != want || err != nil {
		t.Fatalf("got %q and %v, want %q", got, err, want)
	}
	return after
}

func TestAnElectionThatLosesNothingIsReadPast(t *testing.T) {
	r := newLog(t, "a", "b")
	at := expectKeys(t, r, nil, "ab")
	r.Cluster.ShufflePartitionLeaders()
	write(r, "c")
	at = expectKeys(t, r, at, "c")
	expectKeys(t, r, at, "")
}

// The log is what one of a, b and c becomes when it loses its last records in an election, and then takes others.
func TestALogThatLostItsTailAndGrewBackIsRefusedByItsEpoch(t *testing.T) {
	for kept := range 3 {
		r := newLog(t, []string{"a", "b"}[:kept]...)
		r.Cluster.ShufflePartitionLeaders()
		write(r, []string{"x", "y", "z"}[kept:]...)

		// This reader's place differs from a good one in nothing but the epoch.
		at := expectKeys(t, r, nil, "ab"[:kept]+"xyz"[kept:])
		at.Partitions[0].Epoch--
		keys, _, err := catchUp(r, TopicOptions{From: at})
		if keys != "" || !errors.Is(err, ErrCannotResume) || !errors.Is(err, ErrReset) || !strings.Contains(err.Error(), "lost its tail") {
			t.Errorf("with %d records kept: got %q and %v", kept, keys, err)
		}
	}
}

func TestAReleasedPositionResumes(t *testing.T) {
	r := newLog(t, "a", "b", "c")
	const released = `{"version":1,"topic":"t","topicId":"%s","partitions":[{"next":2,"epoch":0,"last":1,"time":%d}]}`
	text := fmt.Sprintf(released, kafka.TopicID(r.Cluster.TopicInfo(name).TopicID), r.Read(name)[1].Timestamp.UnixMilli())
	from, err := ParseBookmark([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	expectKeys(t, r, from, "c")
	if again, err := from.Text(); string(again) != text || err != nil {
		t.Errorf("it is written as %s (%v)", again, err)
	}
}

func TestAGapStopsAFollowerThatMayHaveMissedATombstone(t *testing.T) {
	r := newLog(t, "a", "b")
	at := expectKeys(t, r, nil, "ab")
	write(r, "c", "c", "d")
	r.Cluster.Compact()
	if _, _, err := catchUp(r, TopicOptions{From: at}); !errors.Is(err, ErrCannotResume) || errors.Is(err, ErrReset) {
		t.Errorf("after a pause: %v", err)
	}
	if keys, _, err := catchUp(r, TopicOptions{From: at, AllowGaps: true}); keys != "cd" || err != nil {
		t.Errorf("with gaps allowed: %q and %v", keys, err)
	}

	expectKeys(t, r, nil, "abcd")
	at.Loading = time.Now().Add(-time.Hour)
	_, _, err := catchUp(r, TopicOptions{From: at})
	if slow, ok := errors.AsType[*SlowLoadError](err); !ok || slow.Limit != LeastTombstoneLife/2 {
		t.Errorf("in a first reading that has taken an hour: %v", err)
	}
}

func TestALastRecordThatALaterOneReplacedIsNoLoss(t *testing.T) {
	r := newLog(t, "a", "b")
	at := expectKeys(t, r, nil, "ab")
	write(r, "b", "c")
	r.Cluster.Compact()
	expectKeys(t, r, at, "bc")
}
