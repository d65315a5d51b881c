package pipeline

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/tally"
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

// mostHops is how often one message can lead to another: to the home of its row, to that of its order, and to its
// group's. Each lookup on the way adds a subscription and its answer.
func (p *Pipeline) mostHops() int {
	depth := 0
	for _, join := range p.Source.Joins {
		depth = max(depth, join.Depth)
	}
	return 3 + 2*depth
}

func (p *Pipeline) await(ctx context.Context, ends kafka.Offsets, withTables bool, log *slog.Logger) ([]Checkpoint, error) {
	checkpoints, next, err := p.stableCheckpoints(ctx)
	if err != nil {
		return nil, err
	}
	b := barrier{p, p.Client.NewReader(), checkpoints, log}
	defer b.reader.Close()
	for shard, position := range next {
		b.reader.Add(p.Positions, int32(shard), position)
	}
	if err := b.await(ctx, ends); err != nil {
		return nil, err
	}
	// The shuffle topic is usually quiet sooner, but under steady input it never is.
	var last kafka.Offsets
	for hops := 0; hops < p.mostHops(); hops++ {
		sent := Relays(checkpoints)
		if ends, err = p.Client.Offsets(ctx, kafka.HighWatermark, kafka.PartitionsOf(p.Shuffle)); err != nil {
			return nil, err
		}
		if err := b.await(ctx, ends); err != nil {
			return nil, err
		}
		for shard, checkpoint := range checkpoints {
			if err := tally.Delivered(sent, int32(shard), checkpoint.Relay); err != nil {
				return nil, NeedsReset(err.Error())
			}
		}
		if withTables && b.busy() {
			if err := b.poll(ctx); err != nil {
				return nil, err
			}
			if b.Partial() { // a tally that is dropped meanwhile would never be filled
				if b.Pipeline, err = b.Refresh(ctx); err != nil {
					return nil, err
				}
			}
			hops, last = -1, nil // what a truncate, a snapshot or a fill changes has all its hops before it
		} else if withTables && slices.ContainsFunc(checkpoints, Checkpoint.FansOut) {
			if err := b.awaitFanOuts(ctx); err != nil {
				return nil, err
			}
			last = nil
		} else if maps.Equal(ends, last) {
			break
		} else {
			last = ends
		}
	}
	return checkpoints, nil
}

func (b barrier) busy() bool {
	return slices.ContainsFunc(b.checkpoints, func(c Checkpoint) bool { return c.Lifecycle.Busy() || b.Fills(c) || c.Lifecycle.Answered(b.Snapshots) })
}

// awaitFanOuts ends a hop by waiting until each shard in turn has had no fan-out. They need not all have none at once,
// nor for all the hops: steady input may keep starting new ones.
func (b barrier) awaitFanOuts(ctx context.Context) error {
	for shard := range b.checkpoints {
		for b.checkpoints[shard].FansOut() {
			if err := b.poll(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

// poll reads the checkpoints that come within a moment.
func (b barrier) poll(ctx context.Context) error {
	return b.reader.Poll(ctx, time.Second, func(record *kafka.Record) (err error) {
		b.checkpoints[record.Partition.Index], err = b.decodeCheckpoint(record)
		return err
	})
}

type barrier struct {
	*Pipeline
	reader      *kafka.Reader
	checkpoints []Checkpoint
	log         *slog.Logger
}

func (b barrier) await(ctx context.Context, ends kafka.Offsets) error {
	explained := map[kafka.Partition]bool{}
	for checked := time.Now(); ; {
		var behind []kafka.Partition
		for partition, end := range ends {
			if b.position(partition) < end {
				behind = append(behind, partition)
			}
		}
		if len(behind) == 0 {
			return nil
		}
		if time.Since(checked) > explainAfter {
			checked = time.Now()
			stable, err := b.Client.Offsets(ctx, kafka.LastStable, behind)
			if err != nil {
				return err
			}
			for _, partition := range behind {
				if b.position(partition) == stable[partition] && !explained[partition] {
					explained[partition] = true
					b.log.Warn("waiting for an open transaction to end", "partition", partition.String(), "offset", stable[partition])
				}
			}
		}
		if err := b.poll(ctx); err != nil {
			return err
		}
	}
}

func (b barrier) position(partition kafka.Partition) int64 {
	return b.Position(b.checkpoints[b.ShardOf(partition)], partition)
}
