// Package upgrade raises a pipeline of an earlier format to this release's, in place. Its topics stay the same ones, so
// consumers go on from their offsets, and it needs none of the input.
//
// Every step can be repeated, so an upgrade that was killed is simply run again:
//
//  1. Each shard is fenced and gets a checkpoint of the new format, which no older aggregator accepts.
//  2. Each shard's orders and rows are written again in the new format. Those that already are in it stay.
//  3. The forwards that the shard had yet to read are appended to its shuffle partition in the new format.
//  4. The tallies are summed anew from the orders, and each group that differs is written.
//  5. The settings get the new format. Until then no aggregator of this release starts.
package upgrade

import (
	"context"
	"errors"
	"fmt"

	"github.com/ordertally/ordertally/internal/failpoint"
	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/migrate"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/source"
	"github.com/ordertally/ordertally/internal/source/plain"
	"github.com/ordertally/ordertally/internal/spill"
	"github.com/ordertally/ordertally/internal/tally"
)

// Outcome says what an upgrade has done.
type Outcome struct {
	Raised  bool     // the pipeline was in an earlier format
	Notices []string // what its stored orders lack
}

// Run upgrades a pipeline whose aggregators have stopped.
func Run(ctx context.Context, client *kafka.Client, names pipeline.Names, progress pipeline.Progress) (Outcome, error) {
	p, err := pipeline.OpenInAnyFormat(ctx, client, names)
	if err != nil || p.Format == tally.Format {
		return Outcome{}, err
	}
	if err := pipeline.CheckStopped(ctx, client, names); err != nil {
		return Outcome{}, err
	}
	return Alone(ctx, p, progress)
}

// Alone is Run for a caller that knows that no aggregator is running, whatever members the group still lists.
func Alone(ctx context.Context, p *pipeline.Pipeline, progress pipeline.Progress) (Outcome, error) {
	rules, err := source.RulesOf(p.Names, p.Features, plain.RegistryOptions{})
	if err != nil {
		return Outcome{}, err
	}
	u := &upgrade{pipeline: p, plan: rules.Plan, progress: progress}
	defer u.sums.Close()
	if err := u.run(ctx); errors.Is(err, errDone) {
		return Outcome{}, nil
	} else if errors.Is(err, tally.ErrDamaged) {
		return Outcome{}, pipeline.NeedsReset(err.Error())
	} else if err != nil {
		return Outcome{}, fmt.Errorf("the upgrade is not finished, so run it again: %w", err)
	}
	return Outcome{true, u.shards[0].checkpoint.Notices}, nil
}

var errDone = errors.New("another process has upgraded the pipeline")

type upgrade struct {
	pipeline *pipeline.Pipeline
	plan     tally.Plan
	progress pipeline.Progress
	shards   []*shard
	sums     spill.Sorter // by group: what the orders add to it, and what its topic holds
}

func (u *upgrade) run(ctx context.Context) error {
	if err := u.takeShards(ctx); err != nil {
		return err
	}
	for _, s := range u.shards {
		u.progress.Of("upgrading the shards")(int64(s.number), int64(len(u.shards)))
		if err := u.rewriteOrders(ctx, s); err != nil {
			return fmt.Errorf("shard %d: %w", s.number, err)
		}
		if err := s.rewriteForwards(ctx); err != nil {
			return fmt.Errorf("shard %d: %w", s.number, err)
		}
		failpoint.Reach("upgrade-shard")
	}
	if err := u.rewriteTallies(ctx); err != nil {
		return err
	}
	// This commit shows that no other upgrade or aggregator has taken a shard meanwhile.
	for _, s := range u.shards {
		if err := s.commit(ctx, "upgrade-raised"); err != nil {
			return err
		}
	}
	return u.pipeline.Amend(ctx, func(s *pipeline.Settings) { s.Format = tally.Format })
}

// takeShards fences every shard, and then shuts older aggregators out of it.
func (u *upgrade) takeShards(ctx context.Context) error {
	p := u.pipeline
	var checkpoints []pipeline.Checkpoint
	for number := range p.Shards {
		producer, err := p.Client.NewTransactor(ctx, p.TransactionalID(number))
		if err != nil {
			return err
		}
		positions := p.Positions.Partition(number)
		ends, err := producer.WriteMarkers(ctx, positions)
		if err != nil {
			return err
		}
		checkpoint, err := p.CheckpointBefore(ctx, number, ends[positions])
		if err != nil {
			return err
		}
		u.shards, checkpoints = append(u.shards, &shard{pipeline: p, number: number, producer: producer}), append(checkpoints, checkpoint)
	}
	// Whoever changes the pipeline from here on has to fence this upgrade first.
	switch now, err := pipeline.OpenInAnyFormat(ctx, p.Client, p.Names); {
	case err != nil:
		return err
	case now.ID != p.ID || now.Format == tally.Format:
		return errDone
	}
	if err := migrate.Checkpoints(checkpoints); err != nil {
		return err
	}
	flaws := pipeline.Sum(checkpoints).Flaws
	for _, s := range u.shards {
		s.checkpoint = checkpoints[s.number]
		s.checkpoint.Flaws = flaws
		if err := s.commit(ctx, "upgrade-taken"); err != nil {
			return err
		}
	}
	return nil
}
