package aggregator

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/pipeline"
)

const (
	housekeepingInterval = time.Second
	trimInterval         = 30 * time.Second
)

// keepHouse does what no commit waits for. It fails if a topic of the pipeline is lost.
func (m *member) keepHouse(ctx context.Context) error {
	var trimmed kafka.Offsets
	var copied, warned string
	var forwards audit
	if m.pipeline.CompactionLag > pipeline.ErasureLag {
		m.Log.Info("the state topic's max.compaction.lag.ms is over a day, so deleted orders can stay in Kafka for longer: docs/operations/erasure.md says how to set it")
	}
	for trimmedAt := time.Now(); kafka.Sleep(ctx, housekeepingInterval) == nil; {
		m.emptySlots()
		inputs, err := m.pipeline.CurrentInputs(ctx)
		if pipeline.Broken(err) || kafka.Denied(err) {
			return err
		} else if err != nil {
			continue // the shards report an absent broker
		}
		m.inputs.Store(&inputs)
		copied = m.copyOffsets(ctx, copied)
		warned = m.warn(warned)
		// Deleting goes by the topic's name, so it comes right after the check of its id.
		if time.Since(trimmedAt) > min(trimInterval, m.pipeline.SweepInterval()) {
			trimmed, trimmedAt = m.trimShuffle(ctx, trimmed), time.Now()
		}
		if err := forwards.run(ctx, m); err != nil {
			return err
		}
	}
	return nil
}

// committed returns the last checkpoints of the shards that the member holds.
func (m *member) committed() (g *kafka.Generation, checkpoints []pipeline.Checkpoint, positions kafka.Offsets) {
	g, shards := m.snapshot()
	positions = kafka.Offsets{}
	for _, s := range shards {
		checkpoint := s.committed.Load()
		if checkpoint == nil || g == nil || !slices.Contains(g.Partitions, s.number) {
			continue
		}
		checkpoints = append(checkpoints, *checkpoint)
		maps.Copy(positions, s.positions())
	}
	return g, checkpoints, positions
}

// copyOffsets commits the shards' positions as the group's offsets, with a note on each shard that is held up, unless
// all that is as it was last copied. Only lag tools and status read them: they expire, so the checkpoints are the truth.
func (m *member) copyOffsets(ctx context.Context, copied string) string {
	g, _, positions := m.committed()
	notes := map[kafka.Partition]string{}
	for _, s := range m.held() {
		shuffle := m.pipeline.Shuffle.Partition(s.number)
		if holdup, held := s.holdup(); held && ctx.Err() == nil {
			notes[shuffle], positions[shuffle] = holdup.Note(), max(0, positions[shuffle])
		}
	}
	if g == nil || len(positions) == 0 {
		return copied
	}
	now := fmt.Sprint(g.ID, g.MemberID, positions, notes)
	if now != copied {
		if err := m.pipeline.Client.CommitOffsets(ctx, *g, positions, notes); err != nil {
			if ctx.Err() == nil {
				m.Log.Debug("cannot copy the positions to the group", "error", err)
			}
			return ""
		}
	}
	return now
}

// trimShuffle deletes the forwarded messages that the shards have committed. The topic never expires by time, since
// that could drop a message that an absent shard has yet to read.
func (m *member) trimShuffle(ctx context.Context, trimmed kafka.Offsets) kafka.Offsets {
	_, _, positions := m.committed()
	for p, position := range positions {
		if p.Topic != m.pipeline.Shuffle.Name || position <= trimmed[p] {
			continue
		}
		if err := m.pipeline.Client.DeleteRecords(ctx, p, position); err != nil {
			if ctx.Err() == nil {
				m.Log.Warn("cannot trim the shuffle topic, which grows until this works", "error", err)
			}
			return trimmed
		}
	}
	return positions
}

// warn logs what a reader of the results should know, unless that was the last thing it logged. It waits until the
// member's shards have caught up, since a join finds nothing until its table has been read.
func (m *member) warn(warned string) string {
	if slices.ContainsFunc(m.held(), func(s *shard) bool { h := s.health.Load(); return h.lagAt.IsZero() || h.lag > backlogOffsets }) {
		return warned
	}
	_, checkpoints, _ := m.committed()
	warning := m.pipeline.Warning(checkpoints)
	if kind := pipeline.CauseOf(warning); warning != "" && kind != warned {
		m.Log.Warn(warning)
		return kind
	}
	return warned
}
