package aggregator

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/lifecycle"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/tally"
)

const (
	// A sign of damage is believed when the next attempt to run the shard meets it too. The first may only mean that every
	// log has gone back to one moment, and the shard's memory has not.
	certainAfter = 2
	// A broker that calls an offset out of range while it lists it as in range is believed only after this many.
	stubbornAfter = 10
)

// diagnose turns signs of damage into errors that stop the aggregator. A fenced shard sees such signs where there is
// no damage, since another has moved on, so they stand only if the shard is still this member's.
func (s *shard) diagnose(ctx context.Context, err error) error {
	outside, isOutside := errors.AsType[*kafka.OutOfRangeError](err)
	if errors.Is(err, tally.ErrNewerFormat) || lifecycle.Stops(err) {
		return &pipeline.BrokenError{Reason: err.Error()}
	} else if pipeline.Unsettled(err) {
		return s.judgeCoordinator(ctx, err)
	} else if !isOutside && !errors.Is(err, tally.ErrDamaged) {
		return err
	}
	if s.damageSeen++; s.damageSeen < certainAfter {
		return err
	}
	verdict := pipeline.NeedsReset(err.Error())
	if isOutside {
		if verdict = s.judgeRange(ctx, *outside); !pipeline.Broken(verdict) {
			return verdict
		}
	}
	if _, err := s.producer.WriteMarkers(ctx, s.pipeline.Positions.Partition(s.number)); err != nil {
		return err
	}
	return verdict
}

// judgeCoordinator tells a transaction that waits for a partition from one that can never end. A coordinator whose log
// has lost its tail may go back to an epoch that the partitions refuse, and then it holds the id for ever.
func (s *shard) judgeCoordinator(ctx context.Context, unsettled error) error {
	probe, err := s.pipeline.Client.NewTransactor(ctx, s.pipeline.TransactionalID(s.number)+".probe")
	if err == nil {
		_, err = probe.WriteMarkers(ctx, s.written()...)
	}
	if s.damageSeen++; err != nil {
		s.damageSeen = 0
	}
	if s.damageSeen <= certainAfter {
		return unsettled
	}
	return pipeline.NeedsReset(fmt.Sprintf("%v, though its partitions end other transactions, so the transaction coordinator's log has lost its tail", unsettled))
}

// judgeRange asks where the log starts and ends before it believes that a position is outside it.
func (s *shard) judgeRange(ctx context.Context, outside kafka.OutOfRangeError) error {
	partition := outside.Partition
	starts, err := s.pipeline.Client.Offsets(ctx, kafka.LogStart, []kafka.Partition{partition})
	if err != nil {
		return err
	}
	ends, err := s.pipeline.Client.Offsets(ctx, kafka.HighWatermark, []kafka.Partition{partition})
	if err != nil {
		return err
	}
	expired := outside.Position < starts[partition]
	outside.Truncated = outside.Truncated || !expired && (outside.Position > ends[partition] || s.damageSeen >= stubbornAfter)
	switch input := slices.Contains(s.pipeline.Names.Inputs(), partition.Topic); {
	case !expired && !outside.Truncated:
		return &outside
	case expired && partition.Topic == s.pipeline.Shuffle.Name:
		// The shard trims the shuffle only up to a position that it has committed.
		return pipeline.NeedsReset(fmt.Sprintf("%v, so %s has lost its tail, or another program deleted records", &outside, s.pipeline.Positions.Name))
	case !input:
		return pipeline.NeedsReset(outside.Error())
	case expired:
		return pipeline.InputLost(fmt.Sprintf("input was lost before it was read, to retention or deletion: %v", &outside))
	}
	return pipeline.InputTruncated(outside.Error())
}
