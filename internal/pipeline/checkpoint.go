package pipeline

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/tally"
)

// Checkpoint is a shard's positions and counts. Each of its transactions carries a new one.
type Checkpoint struct {
	Version   int                `json:"version"` // the format that the shard writes; 0 if it has no checkpoint
	Pipeline  string             `json:"pipeline"`
	Positions kafka.TopicOffsets `json:"positions"`
	Counts    tally.Counts       `json:"counts"`
	Keys      tally.Keys         `json:"keys"`

	// These tell when a log has lost its tail. An older aggregator drops them, and the next one begins them anew.
	Epochs kafka.TopicOffsets `json:"epochs,omitempty"` // of the positions
	Stamps kafka.TopicOffsets `json:"stamps,omitempty"` // of the batches before them
	Digest *tally.Digest      `json:"digest,omitempty,string"`
	Relay  tally.Relay        `json:"relay,omitzero"`

	Time time.Time `json:"-"` // when it was written; set only on reading

	// Upgraded is where the shard stood when its format was raised. The input before it was read by the earlier rules.
	Upgraded kafka.TopicOffsets `json:"upgraded,omitempty"`

	// OwnLines says that some order has had lines of its own. Until then an item needs no look at its order.
	OwnLines bool `json:"ownLines,omitempty"`

	// CaughtUp is when the shard had last read all that there was. It is kept only for a compacted input.
	CaughtUp time.Time `json:"caughtUp,omitzero"`

	CurrencyOrders tally.CurrencyOrders `json:"currencyOrders,omitempty"`
	// Currencies are the first few that records named in the first format, which does not know when they have gone.
	// In a Sum, they are those of CurrencyOrders too.
	Currencies []string `json:"currencies,omitempty"`
}

// Position returns the next offset that the checkpoint's shard reads from a partition.
func (p *Pipeline) Position(c Checkpoint, partition kafka.Partition) int64 {
	return max(c.Positions.Of(partition), p.Start(partition))
}

// AddCheckpoint puts a shard's checkpoint in its transaction.
func (p *Pipeline) AddCheckpoint(outbox *kafka.Outbox, shard int32, c Checkpoint) {
	c.Pipeline, c.Keys = p.ID, c.Keys.Add(nil)
	value, _ := json.Marshal(c) // strings and numbers always marshal
	outbox.To(p.Positions.Partition(shard)).Add([]byte("checkpoint"), value)
}

func (p *Pipeline) decodeCheckpoint(record *kafka.Record) (c Checkpoint, err error) {
	if err = decodeVersioned(record, &c, tally.NewestFormat, NeedsReset); err == nil && c.Pipeline != p.ID {
		err = NeedsReset(fmt.Sprintf("the checkpoint at offset %d of %s is another pipeline's", record.Offset, record.Partition))
	}
	c.Time = record.Time()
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

// Sum returns the counts, keys and currencies of several shards together.
func Sum(checkpoints []Checkpoint) (sum Checkpoint) {
	for _, c := range checkpoints {
		sum.Counts, sum.Keys = sum.Counts.Add(c.Counts), sum.Keys.Add(c.Keys)
		sum.Version = max(sum.Version, c.Version)
		sum.Currencies = tally.MergeCurrencies(sum.Currencies, slices.AppendSeq(slices.Clone(c.Currencies), maps.Keys(c.CurrencyOrders)))
	}
	return sum
}

// Warning returns what a reader of the results should know, or "".
func (c Checkpoint) Warning() string {
	var warnings []string
	if len(c.Currencies) > 1 {
		warnings = append(warnings, fmt.Sprintf("the address totals add up amounts in several currencies, %q: use the daily totals, which keep them apart (--daily), or give each its own --prefix and --currency", c.Currencies))
	}
	if c.Counts.Unmatched > c.Counts.Deleted+2 {
		warnings = append(warnings, "most deletes match no order: a tombstone's key must hold the order id, which `aggregator inspect` checks")
	}
	if c.Counts.Truncates > 0 {
		warnings = append(warnings, "an upstream table was truncated, but its rows still count: start a new pipeline from a new snapshot")
	}
	if c.Counts.Unread > 0 && c.Version == tally.FirstFormat {
		warnings = append(warnings, "orders have lines of their own, or replace their items, which max cost follows only from format 2 on: run `aggregator upgrade`")
	}
	return strings.Join(warnings, "; ")
}
