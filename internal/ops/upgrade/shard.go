package upgrade

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/ordertally/ordertally/internal/changelog"
	"github.com/ordertally/ordertally/internal/failpoint"
	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/migrate"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/tally"
)

// commitBytes is about how much goes into one transaction.
const commitBytes = 2 << 20

// shard writes to a shard's topics as its aggregator would: in transactions, each with a checkpoint that fits it.
type shard struct {
	pipeline   *pipeline.Pipeline
	number     int32
	producer   *kafka.Producer
	checkpoint pipeline.Checkpoint
	outbox     kafka.Outbox
}

// set gives a key a value in the next transaction, unless that is the stored one. An empty value deletes the key.
func (s *shard) set(table *tally.Table, key, stored, value []byte) {
	if bytes.Equal(stored, value) {
		return
	}
	c := &s.checkpoint
	var digest tally.Digest
	if len(stored) > 0 {
		c.Keys[table.Counted]--
		digest -= tally.DigestOf(table.ID, key, stored)
	}
	if len(value) > 0 {
		c.Keys[table.Counted]++
		digest += tally.DigestOf(table.ID, key, value)
	}
	if c.Digest != nil { // otherwise the first aggregator works it out
		c.Digest = new(*c.Digest + digest)
	}
	s.pipeline.LogOf(&s.outbox, table, s.number).Add(append([]byte(table.Prefix), key...), value)
}

// commit ends a transaction. The step names it for the tests, which kill the upgrade there.
func (s *shard) commit(ctx context.Context, step string) error {
	s.checkpoint.Keys = s.checkpoint.Keys.Add(nil) // never nil, so that set can count
	s.pipeline.AddCheckpoint(&s.outbox, s.number, s.checkpoint)
	_, err := s.producer.Commit(ctx, &s.outbox)
	s.outbox = kafka.Outbox{}
	failpoint.Reach(step)
	return err
}

var errRewritten = errors.New("the rest is in the new format")

// rewriteForwards appends to the shard's shuffle partition, in the new format, what it had yet to read there, and moves
// its position past the old records. The first record in the new format is where an earlier attempt began to append.
func (s *shard) rewriteForwards(ctx context.Context) error {
	p, partition := s.pipeline, s.pipeline.Shuffle.Partition(s.number)
	ends, err := s.producer.WriteMarkers(ctx, partition)
	if err != nil {
		return err
	}
	moveTo := func(position int64) error {
		c := &s.checkpoint
		c.Positions = c.Positions.With(kafka.Offsets{partition: position})
		delete(c.Epochs, partition.Topic) // they are those of the old position
		delete(c.Stamps, partition.Topic)
		return s.commit(ctx, "upgrade-forwards")
	}
	reader := p.Client.NewReader()
	defer reader.Close()
	reader.Resume(p.Shuffle, s.number, p.Position(s.checkpoint, partition), s.checkpoint.Epochs)
	waiting, position := 0, ends[partition]
	err = reader.ReadTo(ctx, ends, func(r *kafka.Record) error {
		if !tally.Superseded(r.Value) {
			position = min(position, r.Offset)
			return errRewritten
		}
		var message []byte
		if err := changelog.CheckOwn(r, func() (err error) { message, err = migrate.Message(r.Value); return err }); err != nil || message == nil {
			return err
		}
		s.checkpoint.Undated = s.checkpoint.Undated || migrate.Undated(r.Value)
		s.outbox.CompressedTo(partition).Add(r.Key, message)
		if waiting += len(r.Key) + len(message); waiting < commitBytes {
			return nil
		}
		waiting = 0
		return moveTo(r.Offset + 1)
	})
	if _, outside := errors.AsType[*kafka.OutOfRangeError](err); outside {
		return fmt.Errorf("%w: %w", tally.ErrDamaged, err)
	} else if err != nil && !errors.Is(err, errRewritten) {
		return err
	}
	return moveTo(position)
}
