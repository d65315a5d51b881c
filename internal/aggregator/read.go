package aggregator

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/ordertally/ordertally/internal/changelog"
	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/lifecycle"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/source"
	"github.com/ordertally/ordertally/internal/tally"
)

const (
	// deadLetterCost stands for a dead letter's headers in a step's bytes, since its message may be tiny.
	deadLetterCost = 400
	// mostRead is how many times its own size a step may read, so that one which keeps little still ends.
	mostRead = 16
)

// read passes messages to the fold until the step is full or nothing more is waiting.
func (s *shard) read(ctx context.Context, w *workspace, last pipeline.Checkpoint) error {
	w.fold.Reset(tally.Config{
		Shard: s.number, Shards: s.pipeline.Shards, Plan: s.rules.Plan, Carried: last.Carried,
		ReachedEnds: s.awaited.reached(s, last), KeylessOrders: last.Keyless, Budget: s.stepBytes / 4,
	})
	w.outbox.Reset()
	w.read, w.deadBytes = tally.Counts{}, 0
	// Under a quota of bytes, small steps give each shard its turn soon.
	if s.pipeline.Client.WritePause() > kafka.LongThrottle {
		s.stepBytes = smallestStep
	}
	visit := func(r *kafka.Record) error { return s.take(ctx, w, r) }
	for used := 0; ; {
		n, err := s.reader.Deliver(ctx, smallestStep, visit)
		if used += n; err != nil || max(used/mostRead, w.fold.Bytes()+w.deadBytes) >= s.stepBytes || s.reader.Lag() == 0 {
			return err
		}
		if ready, err := s.reader.Wait(ctx, 50*time.Millisecond); err != nil || !ready {
			return err
		}
	}
}

func (s *shard) take(ctx context.Context, w *workspace, r *kafka.Record) error {
	if r.Partition.Topic == s.pipeline.Shuffle.Name {
		return changelog.CheckOwn(r, func() error { return w.fold.Shuffled(r.Key, r.Value) })
	}
	w.origin.Partition, w.origin.Offset, w.origin.Key, w.origin.Value, w.origin.Cut = r.Partition.Index, r.Offset, r.Key, r.Value, r.Fault != nil
	switch w.origin.Input = slices.Index(s.rules.Topics, r.Partition.Topic); w.origin.Input {
	case source.OrdersInput:
		w.read.Orders++
	case source.ItemsInput:
		w.read.Items++
	default:
		w.read.Joined++
	}
	var input tally.Input
	refused := r.Fault
	if refused == nil {
		if input, refused = s.source.Read(ctx, &w.origin, r.Time()); refused != nil {
			refused = source.ExplainByHeaders(refused, r.Value, r.Header)
		}
	}
	if refused != nil {
		input.Rows = nil
	}
	if r.Fault == nil {
		s.source.CountGaps(&w.read, refused != nil)
	}
	err := refused
	if !source.Away(refused) && !lifecycle.Stops(refused) {
		err = w.fold.Take(input)
	}
	if err != nil {
		return fmt.Errorf("offset %d of %s: %w", r.Offset, r.Partition, err)
	} else if refused != nil {
		s.refuse(w, &w.origin, r.Time(), refused.Error())
	} else if s.watched.count+len(s.watched.byOffset) > 0 {
		s.closeLetters(w, r, input)
	}
	return nil
}

// refuse makes a message a dead letter. Its timestamp may be zero.
func (s *shard) refuse(w *workspace, origin *tally.Origin, sent time.Time, reason string) {
	topic := s.pipeline.All()[origin.Input]
	w.read.Dead++
	w.deadBytes += deadLetterCost + len(origin.Key) + len(origin.Value)
	letter := pipeline.DeadLetter{
		Key: origin.Key, Value: origin.Value, Reason: reason, Truncated: origin.Cut,
		Partition: topic.Partition(origin.Partition), TopicID: topic.ID.String(), Offset: origin.Offset, Sent: sent,
	}
	letter.AddTo(w.outbox.To(s.pipeline.DeadLetters.Partition(0)))
	if s.pipeline.ShardOf(letter.Partition) == s.number {
		s.watched.add(letter.Partition, letter.Key, watched{letter.ID(), letter.Offset})
	}
}
