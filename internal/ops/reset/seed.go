package reset

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/ordertally/ordertally/internal/failpoint"
	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/murmur2"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/source"
	"github.com/ordertally/ordertally/internal/tally"
)

// seedBytes is how much of a backup goes into one transaction.
const seedBytes = 8 << 20

// checkBackup refuses features under which the backup's orders would be counted wrongly.
func (r *reset) checkBackup() error {
	tables, err := r.features.Tables()
	if err != nil {
		return err
	}
	for _, named := range r.From.Currencies {
		if err := tally.AdmissionOf(r.features.Currency, tables, r.features.Needs).Admit(named, time.Time{}, time.Time{}); err != nil {
			return pipeline.Brokenf("the backup has orders that the pipeline would refuse: %v", err)
		}
	}
	if r.From.Currency != "" && r.From.Currency != r.features.Currency {
		return pipeline.Brokenf("the backup's orders that name no currency are in %s: give --currency %[1]s", r.From.Currency)
	}
	if theirs, ours := r.From.Source, r.features.Source; len(theirs.Joins)+len(ours.Joins) > 0 && theirs.Text != ours.Text {
		return pipeline.Brokenf("the backup holds only what its own source file read from each joined table: give that file, or reset from the input without --from")
	}
	for _, d := range r.features.Tallies {
		if lack := source.Lacks(r.From.Features, d); lack != "" {
			return pipeline.Brokenf("tally %s needs %s, which the backup does not hold: reset from the input without --from, or leave out the tally", d.Name, lack)
		}
	}
	before, err := r.From.Tables()
	if err == nil && r.From.Undated && byTime(tables) && !byTime(before) && !r.Force {
		return pipeline.Brokenf("the backup has orders that an early release stored without their created times: add --force to count them under the day (none)")
	}
	return err
}

func byTime(tables []*tally.Table) bool {
	return slices.ContainsFunc(tables, func(t *tally.Table) bool { return t.Timed })
}

// seed writes the backup to the shuffle topic of a generation that is not yet ready, and gives each shard a checkpoint
// at the backup's positions. Where those do not apply, the input is read from its start.
func (r *reset) seed(ctx context.Context, s *pipeline.Settings, derived map[string]kafka.Topic, inputs pipeline.Inputs) error {
	p := &pipeline.Pipeline{ID: s.ID, Shards: s.Shards, Shuffle: derived[r.names.Shuffle()], Positions: derived[r.names.Positions()]}
	producer, err := r.client.NewTransactor(ctx, s.TransactionalID(r.names, 0))
	if err != nil {
		return err
	}
	var outbox kafka.Outbox
	var waiting int
	err = r.From.Messages(ctx, "sending the backup", func(key, message []byte) (err error) {
		outbox.CompressedTo(p.Shuffle.Partition(murmur2.Partition(key, s.Shards))).Add(key, message)
		if waiting += len(key) + len(message); waiting > seedBytes {
			_, err = producer.Commit(ctx, &outbox)
			outbox.Reset()
			waiting = 0
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("the reset is not finished, so run it again: %w", err)
	}
	ends, err := r.client.Offsets(ctx, kafka.HighWatermark, kafka.PartitionsOf(inputs.All()...))
	if err != nil {
		return err
	}
	for partition, end := range ends {
		if r.From.TopicIDs[partition.Topic] == s.TopicIDs[partition.Topic] {
			s.Starts[partition.Topic][partition.Index] = min(end, max(s.Starts.Of(partition), r.From.Positions.Of(partition)))
		}
	}
	flaws, err := r.flaws(ctx, inputs)
	if err != nil {
		return err
	}
	for shard := range s.Shards {
		receipt, carried := tally.Seeded(shard, s.Shards)
		carried.Lifecycle = r.From.Lifecycle.For(shard, s.Shards)
		c := pipeline.Checkpoint{Positions: kafka.TopicOffsets{}, Carried: carried, Flaws: flaws}
		if !r.Force {
			c.Epochs, c.Stamps, c.CaughtUp = r.From.Epochs, r.From.Stamps, r.From.CaughtUp
		}
		outbox.CompressedTo(p.Shuffle.Partition(shard)).Add([]byte{}, receipt)
		p.AddCheckpoint(&outbox, shard, c)
	}
	_, err = producer.Commit(ctx, &outbox)
	failpoint.Reach("reset-seeded")
	return err
}

// flaws returns the backup's, with a standing warning if --force has passed over a gap between it and the input.
func (r *reset) flaws(ctx context.Context, inputs pipeline.Inputs) (pipeline.Flaws, error) {
	if !r.Force {
		return r.From.Flaws, nil
	}
	err := r.From.CheckInput(ctx, r.client, r.names, byName(inputs), "")
	if !pipeline.Broken(err) {
		return r.From.Flaws, err
	}
	notice := "the input did not go on where the backup of " + r.From.Time.Format(time.RFC3339) + " ended, so orders sent after it may be missing"
	return r.From.Add(pipeline.Flaws{Notices: []string{notice}}), nil
}

func byName(inputs pipeline.Inputs) map[string]kafka.Topic {
	topics := map[string]kafka.Topic{}
	for _, topic := range inputs.All() {
		topics[topic.Name] = topic
	}
	return topics
}
