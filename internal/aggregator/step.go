package aggregator

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/ordertally/ordertally/internal/changelog"
	"github.com/ordertally/ordertally/internal/failpoint"
	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/tally"
)

const (
	// A step reads until it has about largestStep bytes to write. A failed commit halves that, in case it was too slow.
	largestStep  = 4 << 20
	smallestStep = 256 << 10
	// A step counts as heavy work from this lag on. Forwards come in bundles, so their size counts too.
	backlogOffsets = 2000
	backlogBytes   = 128 << 10
)

// workspace is the memory of one step.
type workspace struct {
	fold      tally.Fold
	outbox    kafka.Outbox
	read      tally.Counts
	deadBytes int
	origin    tally.Origin // the message that is being read
	used      time.Time    // when a slot's last step ended
}

// workspaces serves the light steps, which need no slot.
var workspaces = sync.Pool{New: func() any { return new(workspace) }}

// step is fetch, fold, commit, apply.
func (s *shard) step(ctx context.Context) error {
	last := *s.committed.Load()
	s.eachPartition(func(topic kafka.Topic, index int32) {
		if topic.Name == s.pipeline.Shuffle.Name || !s.seeding() {
			s.reader.Resume(topic, index, s.pipeline.Position(last, topic.Partition(index)), last.Epochs)
		}
	})
	s.reader.Expect(last.Stamps)
	s.noteCaughtUp()
	if err := s.awaited.note(ctx, s, last); err != nil {
		return err
	}
	wait := time.Second
	if s.hasWork(last) {
		wait = 0
	} else if !s.reader.Answered() {
		wait = 5 * time.Millisecond // the shard counts as running as soon as it is
	}
	ready, err := s.reader.Wait(ctx, wait)
	if err != nil || !ready && !s.hasWork(last) {
		return err
	}
	began := time.Now()
	if s.reader.Lag() > backlogOffsets || s.reader.Fetched() > backlogBytes || last.HasWork(s.rules.Plan) {
		err = s.inSlot(ctx, func(w *workspace) error { return s.advance(ctx, w, last) })
	} else {
		w := workspaces.Get().(*workspace)
		err = s.advance(ctx, w, last)
		workspaces.Put(w)
	}
	if err != nil {
		return err
	}
	if s.reader.Lag() > 0 || s.committed.Load().HasWork(s.rules.Plan) {
		return nil
	}
	return kafka.Sleep(ctx, s.CommitInterval-time.Since(began))
}

// hasWork reports whether a step is due though there may be nothing to read.
func (s *shard) hasWork(last pipeline.Checkpoint) bool {
	return last.HasWork(s.rules.Plan) || s.awaited.reached(s, last) || s.heartbeatDue(last)
}

// seeding reports whether the shard is still taking in a backup, which must come before any input.
func (s *shard) seeding() bool {
	last := s.committed.Load()
	return last != nil && last.Seeding
}

func (s *shard) advance(ctx context.Context, w *workspace, last pipeline.Checkpoint) error {
	before := s.reader.Positions()
	if err := s.read(ctx, w, last); err != nil {
		return err
	}
	positions := s.reader.Positions()
	if maps.Equal(before, positions) && !s.hasWork(last) {
		return nil
	}
	if err := s.checkTombstones(before, positions); err != nil {
		return err
	}
	s.noteCaughtUp()
	var changes *tally.Changes
	if err := s.onDisk(func() (err error) { changes, err = w.fold.Finish(s.store); return err }); err != nil {
		return err
	}
	for _, reject := range changes.Rejects {
		s.refuse(w, &reject.Origin, time.Time{}, reject.Reason)
	}
	counts := changes.Counts.Add(w.read)
	next := last
	next.Positions, next.Counts, next.Carried = last.Positions.With(positions), last.Counts.Add(counts), last.After(changes)
	next.Epochs, next.Stamps = last.Epochs.With(s.reader.Epochs()), last.Stamps.With(s.reader.Stamps())
	next.CaughtUp, next.Digest = s.caughtUp, new(*last.Digest+changes.Digest)
	failpoint.Reach("commit-folded")
	ends, err := s.commit(ctx, w, changes, next)
	if err != nil {
		return err
	}
	failpoint.Reach("commit-ended")
	if next.FansOut() {
		failpoint.Reach("fan-out-step")
	}
	if s.shape.Fills(next) {
		failpoint.Reach("fill-step")
	}
	s.committed.Store(&next)
	s.metrics.count(counts)
	return s.onDisk(func() error { return s.apply(changes, ends, next) })
}

// commit writes everything that a step changed in one transaction, and returns where the changelogs now end.
func (s *shard) commit(ctx context.Context, w *workspace, changes *tally.Changes, next pipeline.Checkpoint) (kafka.Offsets, error) {
	p := s.shape
	var logs [256]*kafka.Log // by table id
	for _, table := range p.Tables {
		logs[table.ID] = p.LogOf(&w.outbox, table, s.number)
		logs[table.ID].Floor = changelog.Offsets(s.store.Meta()).Of(p.Changelog(table).Partition(s.number))
	}
	var prefixed []byte
	changes.EachWrite(func(table *tally.Table, key, value []byte) {
		if table.Prefix != "" {
			prefixed = append(append(prefixed[:0], table.Prefix...), key...)
			key = prefixed
		}
		logs[table.ID].Add(key, value)
	})
	for home, m := range changes.Forwards() { // they are dense and soon deleted, so compressing them does not pay
		w.outbox.To(p.Shuffle.Partition(home)).Add(m.Key, m.Value)
	}
	p.AddCheckpoint(&w.outbox, s.number, next)

	// A transaction left open holds up every reader of its partitions, so a stop gives this one time to end.
	committing, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(stopGrace, cancel) })()
	began := time.Now()
	ends, err := s.producer.Commit(kafka.OnRetry(committing, s.retrying.set), &w.outbox)
	if s.retrying.set(nil); err != nil {
		s.stepBytes = max(smallestStep, s.stepBytes/2)
		return nil, err
	}
	s.stepBytes, s.refusals = min(largestStep, s.stepBytes+smallestStep), 0
	s.metrics.commitSeconds.Observe(time.Since(began).Seconds())
	return ends, nil
}

// apply copies a committed step to the local store.
func (s *shard) apply(changes *tally.Changes, ends kafka.Offsets, next pipeline.Checkpoint) error {
	meta := changelog.Written(s.store.Meta(), ends, s.producer.Epochs())
	meta.Keys, meta.Digest = next.Keys, new(uint64(*next.Digest))
	return s.store.Apply(&changes.ByTableID, meta)
}
