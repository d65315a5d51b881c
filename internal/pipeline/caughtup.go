package pipeline

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/ordertally/ordertally/internal/kafka"
)

// explainAfter is how long the barrier waits without progress before it says what for.
const explainAfter = 5 * time.Second

// InputEnds returns the high watermarks of the input topics.
func (p *Pipeline) InputEnds(ctx context.Context) (kafka.Offsets, error) {
	inputs, err := p.CurrentInputs(ctx)
	if err != nil {
		return nil, err
	}
	return p.Client.Offsets(ctx, kafka.HighWatermark, kafka.PartitionsOf(inputs...))
}

// troubleGrace is how long a producer gets to send, to another partition, what would end a trouble.
const troubleGrace = 2 * time.Second

// AwaitCaughtUp returns, with every shard's checkpoint, once the input before ends has been written to the result
// topics. A reader then has it all when it has read them to their high watermarks.
//
// It fails with a BrokenError if the results cannot equal the upstream tables' own.
func (p *Pipeline) AwaitCaughtUp(ctx context.Context, ends kafka.Offsets, log *slog.Logger) ([]Checkpoint, error) {
	checkpoints, err := p.await(ctx, ends, true, log)
	troubles := p.Troubles(checkpoints)
	if err != nil || troubles == nil {
		return checkpoints, err
	}
	if err = kafka.Sleep(ctx, troubleGrace); err == nil {
		ends, err = p.InputEnds(ctx)
	}
	if err == nil {
		checkpoints, err = p.await(ctx, ends, true, log)
	}
	for _, trouble := range p.Troubles(checkpoints) {
		if err == nil && slices.Contains(troubles, trouble) {
			return nil, &BrokenError{trouble}
		}
	}
	return checkpoints, err
}

// AwaitForwards returns once all that the shards have forwarded so far has arrived, and all that follows from it.
func (p *Pipeline) AwaitForwards(ctx context.Context, log *slog.Logger) error {
	_, err := p.await(ctx, nil, false, log)
	return err
}

// await takes a barrier through its steps.
func (p *Pipeline) await(ctx context.Context, ends kafka.Offsets, withTables bool, log *slog.Logger) ([]Checkpoint, error) {
	checkpoints, next, err := p.stableCheckpoints(ctx)
	if err != nil {
		return nil, err
	}
	reader := p.Client.NewReader()
	defer reader.Close()
	for shard, position := range next {
		reader.Add(p.Positions, int32(shard), position)
	}
	b := Barrier{Pipeline: p, Ends: ends, OnlyForwards: !withTables}
	explained, checked := map[kafka.Partition]bool{}, time.Now()
	for {
		need, err := b.Next(checkpoints)
		switch {
		case err != nil || need == Nothing:
			return checkpoints, err
		case need == ShuffleEnds:
			b.Ends, err = p.Client.Offsets(ctx, kafka.HighWatermark, kafka.PartitionsOf(p.Shuffle))
		default:
			err = reader.Poll(ctx, time.Second, func(record *kafka.Record) (err error) {
				checkpoints[record.Partition.Index], err = p.decodeCheckpoint(record)
				return err
			})
		}
		if err == nil && time.Since(checked) > explainAfter {
			checked, err = time.Now(), b.explain(ctx, checkpoints, explained, log)
			if err == nil && b.Partial() { // a tally that is dropped meanwhile would never be filled
				b.Pipeline, err = b.Refresh(ctx)
			}
		}
		if err != nil {
			return nil, err
		}
	}
}

// explain logs, once for each partition, that an open transaction holds the barrier up.
func (b *Barrier) explain(ctx context.Context, checkpoints []Checkpoint, explained map[kafka.Partition]bool, log *slog.Logger) error {
	behind := b.behind(checkpoints)
	if len(behind) == 0 {
		return nil
	}
	stable, err := b.Client.Offsets(ctx, kafka.LastStable, behind)
	for partition, offset := range stable {
		if b.Position(checkpoints[b.ShardOf(partition)], partition) == offset && !explained[partition] {
			explained[partition] = true
			log.Warn("waiting for an open transaction to end", "partition", partition.String(), "offset", offset)
		}
	}
	return err
}
