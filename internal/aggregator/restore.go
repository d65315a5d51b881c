package aggregator

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ordertally/ordertally/internal/changelog"
	"github.com/ordertally/ordertally/internal/failpoint"
	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/store"
	"github.com/ordertally/ordertally/internal/tally"
)

func (s *shard) changelogs() (partitions []kafka.Partition) {
	for _, topic := range s.shape.Changelogs(s.shape.Tables) {
		partitions = append(partitions, topic.Partition(s.number))
	}
	return partitions
}

// restore brings the local store up to the shard's last checkpoint.
//
// The checkpoint has a digest of the state. A store that missed a tombstone before compaction removed it, or that is
// ahead of a log that lost its tail, differs and is rebuilt. If a rebuilt one differs too, the changelogs themselves
// have lost something. The digest also vouches for each value, so only a rebuild reads them, to name a bad one's offset.
func (s *shard) restore(ctx context.Context) error {
	began := time.Now()
	positions := s.pipeline.Positions.Partition(s.number)
	if err := s.abortStranded(ctx); err != nil {
		return err
	}
	ends, err := s.producer.WriteMarkers(ctx, append(s.changelogs(), positions)...)
	if err != nil {
		return err
	}
	checkpoint, err := s.pipeline.CheckpointBefore(ctx, s.number, ends[positions])
	if err != nil {
		return err
	}
	if checkpoint.Stored != nil {
		return pipeline.NeedsReset(fmt.Sprintf("an older ordertally has written to pipeline %s", s.pipeline.Names.Prefix))
	}
	delete(ends, positions)
	var dropped tally.Digest
	if checkpoint.Carried, dropped = checkpoint.WithoutDropped(s.rules.Plan); checkpoint.Digest != nil {
		*checkpoint.Digest -= dropped
	}
	var replayed int64
	for rebuilt := false; ; rebuilt = true {
		n, err := s.replay(ctx, ends, !rebuilt && checkpoint.Digest != nil)
		if replayed += n; err == nil {
			err = s.compare(&checkpoint)
		}
		if err == nil {
			break
		}
		if rebuilt || !changelog.Outdated(err) && !errors.Is(err, tally.ErrDamaged) {
			return err
		}
		s.log.Info("local state does not match Kafka; rebuilding it", "reason", err)
		if err := s.onDisk(s.store.Wipe); err != nil {
			return err
		}
	}
	s.committed.Store(&checkpoint)
	s.caughtUp = checkpoint.CaughtUp
	s.metrics.restores.Inc()
	s.metrics.restoredRecords.Add(float64(replayed))
	s.log.Info("restored", "records", replayed, "took", time.Since(began).Round(time.Millisecond))
	return nil
}

// shared lists the partitions that every shard writes to.
func (s *shard) shared() []kafka.Partition {
	return append(kafka.PartitionsOf(s.pipeline.Shuffle), s.pipeline.DeadLetters.Partition(0))
}

// abortStranded ends a transaction of this shard's whose marker a shared partition has lost. The coordinator holds it
// for finished, so it never times out, and it would hold up the partition's readers until the shard next wrote there.
// If it had been committed, the receipts then show the loss. A marker does nothing to another shard's transaction.
func (s *shard) abortStranded(ctx context.Context) error {
	shared := s.shared()
	ends, err := s.pipeline.Client.Offsets(ctx, kafka.HighWatermark, shared)
	if err != nil {
		return err
	}
	stable, err := s.pipeline.Client.Offsets(ctx, kafka.LastStable, shared)
	if err != nil {
		return err
	}
	if open := slices.DeleteFunc(shared, func(p kafka.Partition) bool { return stable[p] >= ends[p] }); len(open) > 0 {
		_, err = s.producer.WriteMarkers(ctx, open...)
	}
	return err
}

// compare holds the store to a checkpoint. One that has no digest gets the store's.
func (s *shard) compare(checkpoint *pipeline.Checkpoint) error {
	meta := s.store.Meta()
	digest := tally.Digest(*meta.Digest)
	if !checkpoint.Keys.Equal(meta.Keys) || checkpoint.Digest != nil && *checkpoint.Digest != digest {
		return fmt.Errorf("%w: this shard's partitions of the state and result topics do not hold what its checkpoint in %s describes, so one of them has lost its tail or was written to (they have %v keys, and it says %v)",
			tally.ErrDamaged, s.pipeline.Positions.Name, meta.Keys, checkpoint.Keys)
	}
	checkpoint.Digest = &digest
	return nil
}

// replay copies the changelogs' tails to the store, and leaves its keys counted and its digest known.
func (s *shard) replay(ctx context.Context, ends kafka.Offsets, unread bool) (replayed int64, err error) {
	if err := s.onDisk(s.fit); err != nil {
		return 0, err
	}
	// A missed tombstone shows in the digest, so gaps need no rebuild by themselves.
	copier, err := changelog.Copy(ctx, s.shape, s.store, changelog.Options{Ends: ends, AllowGaps: true, Unread: unread})
	if err != nil {
		return 0, err
	}
	defer copier.Close()
	if copier.Lag() > backlogOffsets {
		select { // restores have turns of their own, so that they hold up no healthy shard
		case s.restores <- struct{}{}:
			defer func() { <-s.restores }()
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
	meta := s.store.Meta()
	for first := true; first || !copier.Whole(); first = false { // the first read also places the store in a new tally's topic
		wait := time.Second
		if copier.Whole() {
			wait = 0
		}
		batch, n, err := copier.Read(ctx, wait, &meta)
		if replayed += n; err != nil {
			return replayed, err
		}
		failpoint.Reach("restore-read")
		if err := s.onDisk(func() error { return batch.Commit(meta) }); err != nil {
			return replayed, err
		}
	}
	if failpoint.Reach("restore-replayed"); meta.Keys != nil && meta.Digest != nil {
		return replayed, nil
	}
	return replayed, s.onDisk(func() error { return s.survey(meta) })
}

func (s *shard) fit() error {
	batch, meta, err := changelog.Fit(s.shape, s.store)
	if batch == nil {
		return err
	}
	return batch.Commit(meta)
}

func (s *shard) survey(meta store.Meta) error {
	var counts [256]int64
	var digest tally.Digest
	err := s.store.Walk(func(table byte, key, value []byte) {
		if digest += tally.DigestOf(table, key, value); counts[table]%100_000 == 0 {
			s.diskTicks.Store(1) // a long walk is not a hung one
		}
		counts[table]++
	})
	if err != nil {
		return err
	}
	meta.Keys, meta.Digest = tally.Keys{}, new(uint64(digest))
	for _, table := range s.shape.Tables {
		meta.Keys[table.Counted] = counts[table.ID]
	}
	return s.store.NewBatch().Commit(meta)
}
