package status

import (
	"context"
	"maps"
	"time"

	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/pipeline"
)

const (
	// silentAfter is how long a shard may leave records unread with no word from its owner. One that is alive says
	// why it is held up well before that.
	silentAfter = 10 * time.Second
	// BriefCount is the wait for the count of dead letters that suits a caller who will ask again.
	BriefCount = 600 * time.Millisecond
)

// Watcher reads a pipeline's status again and again, and so can tell what one reading cannot: up to when the results
// are whole under steady input, and that a member of the group has died. It is safe for concurrent use.
type Watcher struct {
	openLetters func(context.Context) (int, error)
	countWait   time.Duration

	turn     chan struct{} // guards the rest
	pipeline *pipeline.Pipeline
	last     Standing
	waiting  map[kafka.Partition]wait // those with unread records

	barrier   *pipeline.Barrier // for the input that was there at barrierAt; nil if there is none
	barrierAt time.Time
}

// wait says since when a partition's next record has lain unread.
type wait struct {
	position int64
	since    time.Time
}

// NewWatcher returns a watcher that gives openLetters up to countWait at each reading.
func NewWatcher(p *pipeline.Pipeline, openLetters func(context.Context) (int, error), countWait time.Duration) *Watcher {
	return &Watcher{openLetters: openLetters, countWait: countWait, turn: make(chan struct{}, 1), pipeline: p}
}

// Read is [Read] for the pipeline as it is now, with what the earlier readings add.
func (w *Watcher) Read(ctx context.Context) (_ Status, err error) {
	select {
	case w.turn <- struct{}{}:
		defer func() { <-w.turn }()
	case <-ctx.Done():
		return Status{}, ctx.Err()
	}
	if w.pipeline, err = w.pipeline.Refresh(ctx); err != nil {
		return Status{}, err
	}
	r, err := read(ctx, w.pipeline)
	if err != nil {
		return Status{}, err
	}
	w.note(&r)

	// The last count stands while a new one is under way. There is none for a user who may not read the dead letters.
	counting, cancel := context.WithTimeout(ctx, w.countWait)
	defer cancel()
	if open, err := w.openLetters(counting); err == nil {
		w.last.OpenDeadLetters = &open
	}
	r.OpenDeadLetters = w.last.OpenDeadLetters
	return r.Status, nil
}

// Standing is Read for one who stores the standing. A failure that waiting will not end becomes its warning.
func (w *Watcher) Standing(ctx context.Context) (Standing, error) {
	status, err := w.Read(ctx)
	if pipeline.Broken(err) || kafka.Denied(err) {
		return Standing{Warnings: []string{"cannot tell whether the results are current: " + err.Error()}}, nil
	}
	return status.Standing, err
}

// note adds to a reading what follows from the earlier ones.
func (w *Watcher) note(r *reading) {
	w.findSilent(r)
	if r.CatchingUp || r.Lag == 0 {
		w.barrier = nil
	} else {
		r.WholeUpTo = w.stepBarrier(r)
	}
	w.last.WholeUpTo = r.After(&w.last).WholeUpTo
	r.WholeUpTo = w.last.WholeUpTo
}

// stepBarrier takes the barrier as far as a reading allows, and returns its time if it has ended.
func (w *Watcher) stepBarrier(r *reading) time.Time {
	endsOf := func(shuffle bool) kafka.Offsets {
		ends := maps.Clone(r.ends)
		maps.DeleteFunc(ends, func(p kafka.Partition, _ int64) bool { return (p.Topic == w.pipeline.Shuffle.Name) != shuffle })
		return ends
	}
	if w.barrier == nil {
		w.barrier, w.barrierAt = &pipeline.Barrier{Ends: endsOf(false)}, r.began
	}
	w.barrier.Pipeline = w.pipeline
	switch need, err := w.barrier.Next(r.checkpoints); {
	case err != nil: // the aggregators report a shuffle topic that has lost something
		w.barrier = nil
	case need == pipeline.ShuffleEnds:
		w.barrier.Ends = endsOf(true)
	case need == pipeline.Nothing:
		w.barrier = nil
		return w.barrierAt
	}
	return time.Time{}
}

// findSilent marks the shards whose owner is still in the group, but neither reads their records nor says why.
func (w *Watcher) findSilent(r *reading) {
	waiting := map[kafka.Partition]wait{}
	for i := range r.Shards {
		shard := &r.Shards[i]
		for _, p := range shard.Partitions {
			if p.Position >= p.End {
				continue
			}
			partition := kafka.Partition{Topic: p.Topic, Index: p.Partition}
			before, seen := w.waiting[partition]
			if !seen || before.position != p.Position {
				before = wait{p.Position, r.began}
			}
			waiting[partition] = before
			if silent := r.began.Sub(before.since); silent > silentAfter && shard.Cause == "" {
				shard.Cause, shard.Detail, shard.Stalled = pipeline.NoOwner, "its aggregator has gone silent", int64(silent.Seconds())
				r.Stopped = true
			}
		}
	}
	w.waiting = waiting
}
