package aggregator

import (
	"context"
	"errors"
	"time"

	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/tally"
)

// Outcome is what the whole pipeline did during a batch.
type Outcome struct {
	tally.Counts
	Keys    tally.Keys // at its end
	Warning string
}

// RunBatch is Run until the input that is there has reached the result topics, the view and the files. If feed is not
// nil it runs beside the shards, and the input it sends counts too.
func (a *Aggregator) RunBatch(ctx context.Context, feed func(context.Context) error) (Outcome, error) {
	before, err := a.Pipeline.Checkpoints(ctx)
	if err != nil {
		return Outcome{}, err
	}
	var after []pipeline.Checkpoint
	err = a.Run(ctx, func(ctx context.Context) (err error) {
		if feed != nil {
			if err := feed(ctx); err != nil {
				return err
			}
		}
		if after, err = a.catchUp(ctx); ctx.Err() != nil {
			after = nil
			return nil // whatever stopped the aggregator has the reason
		}
		return err
	})
	if err == nil && after == nil {
		err = errors.New("stopped before it had caught up")
	}
	sum := pipeline.Sum(after)
	return Outcome{sum.Counts.Since(pipeline.Sum(before).Counts), sum.Keys, a.Pipeline.Warning(after)}, err
}

func (a *Aggregator) catchUp(ctx context.Context) ([]pipeline.Checkpoint, error) {
	ends, err := a.Pipeline.InputEnds(ctx)
	if err != nil {
		return nil, err
	}
	// Checkpoints that reach the ends prove nothing until the shards have held them to the logs.
	for !a.member.settled() {
		if err := kafka.Sleep(ctx, 5*time.Millisecond); err != nil {
			return nil, err
		}
		if _, away := errors.AsType[*kafka.ConnectionError](a.member.unanswered.get()); away {
			if _, err := a.Pipeline.CheckTopics(ctx); err != nil {
				return nil, err
			}
		}
	}
	for {
		p := a.member.amended.Load()
		checkpoints, err := p.AwaitCaughtUp(ctx, ends, a.options.Log)
		if err == nil {
			err = p.MarkWhole(ctx)
		}
		switch {
		case err != nil:
		case a.options.Files.Dir != "":
			err = a.options.Files.Flush(ctx, a.View)
		case a.View != nil:
			err = a.View.CatchUp(ctx, kafka.HighWatermark)
		}
		if ctx.Err() != nil || !kafka.Retriable(err) {
			return checkpoints, err
		}
		// A leader on the move is worth waiting for. A cluster that does not answer at all is an error.
		if _, err := a.Pipeline.CheckTopics(ctx); err != nil {
			return nil, err
		}
	}
}
