package backup

import (
	"context"
	"fmt"
	"slices"

	"github.com/ordertally/ordertally/internal/ops/stored"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/tally"
)

// saved are the tables that a backup is made from.
var saved = append(slices.Clone(tally.StateTables), tally.MaxCost)

// saveShard writes a shard's current messages, and returns the checkpoint that they go with.
func saveShard(ctx context.Context, p *pipeline.Pipeline, shard int32, write func(pairs []byte, keys int64) error) (pipeline.Checkpoint, error) {
	var state stored.Shard
	defer state.Close()
	if err := state.Read(ctx, p, shard, saved); err != nil {
		return state.Checkpoint, err
	}
	var pairs []byte
	var keys int64 // since the last write
	err := state.Each(ctx, func(key string, values *stored.Values) error {
		for _, table := range saved {
			keys += int64(min(1, len(values[table.ID])))
		}
		save := func(key, message []byte) { pairs = appendPair(pairs, string(key), message) }
		err := tally.SaveOrder(values[tally.Orders.ID], values[tally.MaxCost.ID], func(message []byte) { pairs = appendPair(pairs, key, message) })
		if row := values[tally.Rows.ID]; len(row) > 0 && err == nil {
			err = tally.SaveRow([]byte(key), row, save)
		}
		if part := values[tally.Parts.ID]; len(part) > 0 && err == nil {
			err = tally.SavePart([]byte(key), part, save)
		}
		if err == nil && len(pairs) > 256<<10 {
			err, pairs, keys = write(pairs, keys), pairs[:0], 0
		}
		return err
	})
	if err != nil {
		return state.Checkpoint, fmt.Errorf("shard %d was not saved, so no backup was written: %w", shard, err)
	}
	return state.Checkpoint, write(pairs, keys)
}
