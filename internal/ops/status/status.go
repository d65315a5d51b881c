// Package status says how far a pipeline has come.
package status

import (
	"context"
	"strings"
	"time"

	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/tally"
)

// Status is a pipeline's progress as Kafka knows it, so any process can tell it for all shards.
type Status struct {
	Prefix         string               `json:"prefix"`
	Pipeline       string               `json:"pipeline"`
	Format         int                  `json:"format"`         // of its state
	Daily          string               `json:"daily"`          // the zone of the daily totals, or ""
	Currency       string               `json:"currency"`       // the one that is enforced, or ""
	Currencies     []string             `json:"currencies"`     // those that orders are in
	CurrencyOrders tally.CurrencyOrders `json:"currencyOrders"` // how many orders are in each of them
	Warning        string               `json:"warning"`
	Lag            int64                `json:"lag"`
	Counts         tally.Counts         `json:"counts"`
	Shards         []ShardStatus        `json:"shards"`
	Standing
}

// ShardStatus is one shard's progress.
type ShardStatus struct {
	Shard      int32             `json:"shard"`
	Owner      string            `json:"owner"` // the aggregator's client id, or "" if none holds it
	Lag        int64             `json:"lag"`
	Counts     tally.Counts      `json:"counts"`
	Partitions []PartitionStatus `json:"partitions"`

	// Stalled is the seconds since the shard last made progress or was known to be caught up; 0 unless it is held up.
	Stalled int64          `json:"stalledSeconds"`
	Cause   pipeline.Cause `json:"cause"`
	Detail  string         `json:"detail"`
}

// PartitionStatus is a shard's place in one partition.
type PartitionStatus struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	Position  int64  `json:"position"`
	End       int64  `json:"end"` // the high watermark
}

// Read reads the group, the checkpoints and the logs' ends. Lag counts offsets, and is 0 once caught up.
// It takes p's word for whether the results are being rebuilt, and counts no dead letters: see Watcher.
func Read(ctx context.Context, p *pipeline.Pipeline) (Status, error) {
	r, err := read(ctx, p)
	return r.Status, err
}

// reading is a status, and what it was made from.
type reading struct {
	Status
	began       time.Time
	checkpoints []pipeline.Checkpoint
	ends        kafka.Offsets // of the input and shuffle topics, after the checkpoints were read
}

func read(ctx context.Context, p *pipeline.Pipeline) (reading, error) {
	began := time.Now().UTC().Truncate(time.Second)
	inputs, err := p.CurrentInputs(ctx)
	if err != nil {
		return reading{}, err
	}
	members, err := p.Client.Members(ctx, p.Names.Group())
	if err != nil {
		return reading{}, err
	}
	holdups, err := p.Holdups(ctx)
	if err != nil {
		return reading{}, err
	}
	// The ends come last, so that no position is past its end and a lag of 0 leaves no forwarded message out.
	checkpoints, err := p.Checkpoints(ctx)
	if err != nil {
		return reading{}, err
	}
	partitions := kafka.PartitionsOf(append(inputs, p.Shuffle)...)
	ends, err := p.Client.Offsets(ctx, kafka.HighWatermark, partitions)
	if err != nil {
		return reading{}, err
	}

	sum := pipeline.Sum(checkpoints)
	warnings := append(append([]string{}, p.Troubles(checkpoints)...), p.Warnings(checkpoints)...)
	status := Status{
		Standing: Standing{CatchingUp: p.Rebuilding, Stopped: len(members) == 0, Warnings: warnings},
		Prefix:   p.Names.Prefix, Pipeline: p.ID, Daily: p.Daily, Currency: p.Currency, Currencies: append([]string{}, sum.Currencies()...),
		Warning: strings.Join(warnings, "; "),
		Counts:  sum.Counts, Format: max(1, p.Format), CurrencyOrders: sum.CurrencyOrders,
	}
	for number, checkpoint := range checkpoints {
		status.Shards = append(status.Shards, ShardStatus{Shard: int32(number), Counts: checkpoint.Counts})
	}
	for _, member := range members {
		for _, number := range member.Partitions {
			if number < p.Shards {
				status.Shards[number].Owner = strings.TrimPrefix(member.ClientID, "ordertally-")
			}
		}
	}
	for _, partition := range partitions {
		shard := &status.Shards[p.ShardOf(partition)]
		position := p.Position(checkpoints[shard.Shard], partition)
		shard.Partitions = append(shard.Partitions, PartitionStatus{partition.Topic, partition.Index, position, ends[partition]})
		lag := max(0, ends[partition]-position)
		shard.Lag, status.Lag = shard.Lag+lag, status.Lag+lag
	}
	for i := range status.Shards {
		shard := &status.Shards[i]
		if checkpoints[i].Busy() || p.Fills(checkpoints[i]) {
			shard.Lag, status.Lag = shard.Lag+1, status.Lag+1
		}
		holdup, held := holdups[shard.Shard]
		if shard.Owner == "" {
			holdup, held = pipeline.Holdup{Since: checkpoints[i].Time, Cause: pipeline.NoOwner, Detail: "no aggregator holds it"}, shard.Lag > 0
		}
		if held {
			shard.Cause, shard.Detail = holdup.Cause, holdup.Detail
			status.Stopped = status.Stopped || holdup.Cause == pipeline.NoOwner
			if !holdup.Since.IsZero() {
				shard.Stalled = int64(max(0, time.Since(holdup.Since).Seconds()))
			}
		}
	}
	if status.Lag == 0 && !p.Rebuilding {
		status.WholeUpTo = began
	}
	return reading{status, began, checkpoints, ends}, nil
}
