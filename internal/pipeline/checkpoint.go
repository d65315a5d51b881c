package pipeline

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/lifecycle"
	"github.com/ordertally/ordertally/internal/tally"
)

// Checkpoint is a shard's positions and counts. Each of its transactions carries a new one.
type Checkpoint struct {
	Version   int                `json:"version"` // the format that the shard writes; 0 if it has no checkpoint
	Pipeline  string             `json:"pipeline"`
	Positions kafka.TopicOffsets `json:"positions"`
	Counts    tally.Counts       `json:"counts"`
	tally.Carried

	// These tell when a log has lost its tail.
	Epochs kafka.TopicOffsets `json:"epochs,omitempty"` // of the positions
	Stamps kafka.TopicOffsets `json:"stamps,omitempty"` // of the batches before them
	Digest *tally.Digest      `json:"digest,omitempty,string"`

	// CaughtUp is when the shard had last read all that there was. It is kept only for a compacted input.
	CaughtUp time.Time `json:"caughtUp,omitzero"`

	// ReadIn gives, for each earlier format, the positions up to which the shard read its input by that format's rules.
	ReadIn map[int]kafka.TopicOffsets `json:"readIn,omitempty"`
	Flaws

	// These are set only on reading.
	Time   time.Time `json:"-"` // when it was written
	Stored []byte    `json:"-"` // the record's value, if it is of an earlier format
}

// Flaws says what stored orders lack, which only a reset from the input would mend. A backup passes them on.
type Flaws struct {
	// Undated says that some orders were stored without their created times.
	Undated bool `json:"undated,omitempty"`
	// Keyless says that some orders were stored without the keys of their rows.
	Keyless bool `json:"keyless,omitempty"`
	// Notices are standing warnings.
	Notices []string `json:"notices,omitempty"`
}

// Add returns the flaws of both.
func (f Flaws) Add(other Flaws) Flaws {
	return Flaws{f.Undated || other.Undated, f.Keyless || other.Keyless, slices.Compact(slices.Sorted(slices.Values(slices.Concat(f.Notices, other.Notices))))}
}

// Position returns the next offset that the checkpoint's shard reads from a partition.
func (p *Pipeline) Position(c Checkpoint, partition kafka.Partition) int64 {
	return max(c.Positions.Of(partition), p.Start(partition))
}

// AddCheckpoint puts a shard's checkpoint in its transaction.
func (p *Pipeline) AddCheckpoint(outbox *kafka.Outbox, shard int32, c Checkpoint) {
	c.Version, c.Pipeline, c.Keys = tally.Format, p.ID, c.Keys.Add(nil)
	value, _ := json.Marshal(c) // strings and numbers always marshal
	outbox.To(p.Positions.Partition(shard)).Add([]byte("checkpoint"), value)
}

func (p *Pipeline) decodeCheckpoint(record *kafka.Record) (c Checkpoint, err error) {
	if err = decodeVersioned(record, &c, tally.Format, NeedsReset); err == nil && c.Pipeline != p.ID {
		err = NeedsReset(fmt.Sprintf("the checkpoint at offset %d of %s is another pipeline's", record.Offset, record.Partition))
	}
	if c.Time = record.Time(); c.Version < tally.Format {
		c.Stored = bytes.Clone(record.Value)
	}
	return c, err
}

// Relays returns each shard's relay.
func Relays(checkpoints []Checkpoint) (relays []tally.Relay) {
	for _, c := range checkpoints {
		relays = append(relays, c.Relay)
	}
	return relays
}

// Checkpoints returns the latest committed checkpoint of every shard, without waiting for open transactions. A shard
// that has never committed has the zero checkpoint.
func (p *Pipeline) Checkpoints(ctx context.Context) ([]Checkpoint, error) {
	checkpoints, _, err := p.stableCheckpoints(ctx)
	return checkpoints, err
}

// CheckpointBefore returns a shard's last checkpoint, having read at least up to end.
func (p *Pipeline) CheckpointBefore(ctx context.Context, shard int32, end int64) (Checkpoint, error) {
	partition := p.Positions.Partition(shard)
	checkpoints, _, err := p.checkpoints(ctx, []kafka.Partition{partition}, kafka.Offsets{partition: end})
	if err != nil {
		return Checkpoint{}, err
	}
	return checkpoints[0], nil
}

// CheckpointAt returns a shard's last checkpoint before end, whatever has been committed since.
func (p *Pipeline) CheckpointAt(ctx context.Context, shard int32, end int64) (last Checkpoint, err error) {
	partition := p.Positions.Partition(shard)
	starts, err := p.Client.Offsets(ctx, kafka.LogStart, []kafka.Partition{partition})
	if err != nil {
		return last, err
	}
	_, err = p.Client.ScanBack(ctx, p.Positions, shard, starts[partition], end, func(r *kafka.Record) (err error) {
		if r.Offset < end {
			last, err = p.decodeCheckpoint(r)
		}
		return err
	}, func() bool { return last.Version == 0 })
	return last, err
}

func (p *Pipeline) stableCheckpoints(ctx context.Context) (checkpoints []Checkpoint, next []int64, err error) {
	partitions := kafka.PartitionsOf(p.Positions)
	ends, err := p.Client.Offsets(ctx, kafka.LastStable, partitions)
	if err != nil {
		return nil, nil, err
	}
	return p.checkpoints(ctx, partitions, ends)
}

func (p *Pipeline) checkpoints(ctx context.Context, partitions []kafka.Partition, ends kafka.Offsets) (checkpoints []Checkpoint, next []int64, err error) {
	starts, err := p.Client.Offsets(ctx, kafka.LogStart, partitions)
	if err != nil {
		return nil, nil, err
	}
	checkpoints, next = make([]Checkpoint, len(partitions)), make([]int64, len(partitions))
	group, ctx := errgroup.WithContext(ctx)
	for i, partition := range partitions {
		group.Go(func() (err error) {
			next[i], err = p.Client.ScanBack(ctx, p.Positions, partition.Index, starts[partition], ends[partition],
				func(r *kafka.Record) (err error) {
					checkpoints[i], err = p.decodeCheckpoint(r)
					return err
				}, func() bool { return checkpoints[i].Version == 0 })
			return err
		})
	}
	return checkpoints, next, group.Wait()
}

// Sum returns the counts, keys, currencies and flaws of several shards together.
func Sum(checkpoints []Checkpoint) (sum Checkpoint) {
	sum.CurrencyOrders = tally.CurrencyOrders{}
	for _, c := range checkpoints {
		sum.Counts, sum.Keys, sum.Flaws = sum.Counts.Add(c.Counts), sum.Keys.Add(c.Keys), sum.Add(c.Flaws)
		sum.Found = sum.Found.Add(c.Found)
		for currency, orders := range c.CurrencyOrders {
			sum.CurrencyOrders[currency] += orders
		}
	}
	sum.Undated = sum.Undated || sum.Counts.Undated > 0
	return sum
}

// Currencies lists those that orders are in, sorted.
func (c Checkpoint) Currencies() []string { return slices.Sorted(maps.Keys(c.CurrencyOrders)) }

// Lifecycles returns what each shard knows of the upstream tables.
func Lifecycles(checkpoints []Checkpoint) (states []lifecycle.State) {
	for _, c := range checkpoints {
		states = append(states, c.Lifecycle)
	}
	return states
}

// Troubles lists why the results may differ from the upstream tables' own. See lifecycle.Troubles.
func (p *Pipeline) Troubles(checkpoints []Checkpoint) []string {
	return lifecycle.Troubles(Lifecycles(checkpoints), p.Snapshots)
}

// Warning returns what a reader of the results should know, or "".
func (p *Pipeline) Warning(checkpoints []Checkpoint) string {
	return strings.Join(p.Warnings(checkpoints), "; ")
}

// Warnings lists the parts of Warning.
func (p *Pipeline) Warnings(checkpoints []Checkpoint) []string {
	sum := Sum(checkpoints)
	warnings := sum.Notices
	if !p.Since.IsZero() {
		warnings = append(warnings, "the start of the input had expired, so the results count only what was sent from "+p.Since.UTC().Format(time.RFC3339)+" on")
	}
	if sum.Counts.Unmatched > sum.Counts.Deleted+2 {
		warnings = append(warnings, "most deletes match no order: a tombstone's key must hold the order id, which `aggregator inspect` checks")
	}
	for _, join := range p.Source.Joins {
		if all, found := sum.Found[tally.Head], sum.Found[join.Section]; !join.Optional && 2*found < all {
			warnings = append(warnings, fmt.Sprintf("join %s finds no row for %d of the %d orders: check its columns with `aggregator inspect --source FILE`", join.Name, all-found, all))
		}
	}
	return warnings
}
