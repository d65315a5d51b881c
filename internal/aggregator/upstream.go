package aggregator

import (
	"context"
	"maps"
	"slices"

	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/pipeline"
)

// awaitedEnds is how far a shard must read before it has all of a snapshot that has ended.
type awaitedEnds struct {
	rounds string // as lifecycle.State.Awaited gave them
	ends   kafka.Offsets
}

// note asks where the shard's partitions end, if a snapshot has ended since it last did.
func (a *awaitedEnds) note(ctx context.Context, s *shard, last pipeline.Checkpoint) error {
	rounds := last.Lifecycle.Awaited()
	if rounds == a.rounds || rounds == "" {
		a.rounds = rounds
		return nil
	}
	ends, err := s.pipeline.InputEnds(ctx)
	if err == nil {
		maps.DeleteFunc(ends, func(p kafka.Partition, _ int64) bool { return s.pipeline.ShardOf(p) != s.number })
		*a = awaitedEnds{rounds, ends}
	}
	return err
}

// reached reports whether a checkpoint is at those ends.
func (a *awaitedEnds) reached(s *shard, last pipeline.Checkpoint) bool {
	for p, end := range a.ends {
		if s.pipeline.Position(last, p) < end {
			return false
		}
	}
	return a.rounds != "" && !last.Seeding
}

// watchUpstream fails once it is certain that the results cannot equal the upstream tables' own.
func (m *member) watchUpstream(ctx context.Context) error {
	for kafka.Sleep(ctx, housekeepingInterval) == nil {
		_, own, _ := m.committed()
		if !slices.ContainsFunc(own, func(c pipeline.Checkpoint) bool { return c.Lifecycle.Suspect() }) {
			continue
		}
		// The shards report an absent broker, so other errors only put this off.
		if all, err := m.pipeline.Checkpoints(ctx); err != nil || m.pipeline.Troubles(all) == nil {
			_ = kafka.Sleep(ctx, 4*housekeepingInterval) // the loop sees the context end
			continue
		}
		ends, err := m.pipeline.InputEnds(ctx)
		if err == nil {
			_, err = m.pipeline.AwaitCaughtUp(ctx, ends, m.Log)
		}
		if pipeline.Broken(err) {
			return err
		}
	}
	return nil
}
