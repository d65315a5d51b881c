package aggregator

import (
	"context"
	"slices"

	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/ops/status"
	"github.com/ordertally/ordertally/internal/source"
)

// watchSettings keeps the member's knowledge of the pipeline's tallies current.
func (m *member) watchSettings(ctx context.Context) {
	for p := m.pipeline.AwaitAmendment(ctx); p != nil; p = p.AwaitAmendment(ctx) {
		m.amended.Store(p)
	}
}

// markWhole has the holder of shard 0 tell every reader when results that were partial have caught up.
func (m *member) markWhole(ctx context.Context) {
	for kafka.Sleep(ctx, housekeepingInterval/10) == nil {
		p := m.amended.Load()
		if !p.Partial() || !slices.ContainsFunc(m.held(), func(s *shard) bool { return s.number == 0 }) {
			continue
		}
		ends, err := p.InputEnds(ctx)
		if err == nil {
			_, err = p.AwaitCaughtUp(ctx, ends, m.Log)
		}
		if err == nil {
			err = p.MarkWhole(ctx)
		}
		if err != nil && ctx.Err() == nil {
			m.Log.Info("cannot tell yet that the results are whole; trying again", "error", err)
		}
		_ = kafka.Sleep(ctx, housekeepingInterval) // the member learns of the amendment meanwhile
	}
}

// markWholeAtStop ends a rebuild that had caught up when the member stopped, and reports whether one goes on.
func (m *member) markWholeAtStop(ctx context.Context) (rebuilding bool) {
	p := m.amended.Load()
	if p.Rebuilding {
		p, _ = p.Refresh(ctx) // after a failure it is the same
	}
	if !p.Rebuilding {
		return false
	}
	now, err := status.Read(ctx, p)
	if err != nil || now.Lag > 0 { // the barrier would wait for shards that have stopped
		return true
	}
	_, err = p.AwaitCaughtUp(ctx, nil, m.Log)
	return err != nil || p.MarkWhole(ctx) != nil
}

// adopt reads the settings, after the shard has been fenced. A tally is dropped by amending them and then fencing every
// shard, so no shard writes to a dropped tally's topic after that.
func (s *shard) adopt(ctx context.Context) error {
	if err := s.pipeline.CheckCurrent(ctx); err != nil {
		return err
	}
	p, err := s.amended.Load().Refresh(ctx)
	if err != nil {
		return err
	}
	rules, err := source.RulesOf(p.Names, p.Features, s.Registry)
	if err != nil {
		return err
	}
	rules.Registry = s.registry // it remembers the schemas
	s.shape, s.rules, s.source = p, rules, source.NewReader(rules)
	return nil
}

// outdated reports whether a tally has been added or dropped since the shard was taken.
func (s *shard) outdated() bool {
	p := s.amended.Load()
	return p.Revision() > s.shape.Revision() && !p.SameTallies(s.shape.Features)
}
