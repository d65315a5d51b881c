package view

import (
	"context"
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

// longLoad returns a view that began to load a year ago, and is about to meet a gap that compaction has left.
func longLoad(t *testing.T) (*rig.Rig, *View) {
	r := rig.New(t, pipeline.Options{})
	topic := r.Pipeline.Changelog(tally.MaxCost)
	for _, id := range []string{"1", "2", "2", "2"} {
		r.Forge(topic.Name, id, `{"orderId":"`+id+`","goodsId":"tea","cost":"1"}`)
	}
	r.Cluster.Compact()
	folder, err := store.OpenFolder(t.TempDir(), rig.Log)
	if err != nil {
		t.Fatal(err)
	}
	v, err := Open(r.Pipeline, folder, rig.Log)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := errors.Join(v.Close(), folder.Close()); err != nil {
			t.Error(err)
		}
	})
	meta := store.Meta{Offsets: kafka.Offsets{topic.Partition(0): 0}.ByTopic(), Loading: time.Now().AddDate(-1, 0, 0)}
	if err := v.store.NewBatch().Commit(meta); err != nil {
		t.Fatal(err)
	}
	return r, v
}

func TestLoadThatOutlastsTheTombstonesNamesTheSetting(t *testing.T) {
	r, v := longLoad(t)
	v.opened = v.store.Meta().Loading
	if err := v.Follow(r.Context); err == nil || !strings.Contains(err.Error(), "delete.retention.ms") {
		t.Errorf("got %v", err)
	}
}

func TestLoadThatAnEarlierRunLeftLongAgoStartsOver(t *testing.T) {
	r, v := longLoad(t)
	ctx, stop := context.WithCancel(r.Context)
	ended := make(chan error)
	go func() { ended <- v.Follow(ctx) }()
	err := v.CatchUp(ctx, kafka.HighWatermark)
	stop()
	if err = errors.Join(err, <-ended); err != nil || v.builds != 1 {
		t.Errorf("it started over %d times, and ended with %v", v.builds, err)
	}
}
