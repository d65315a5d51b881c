package pipeline

import (
	"maps"
	"slices"

	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/tally"
)

// Barrier decides when some input has been written to the result topics. It does no I/O. The caller sets Ends to where
// the input ends, and then calls Next with the latest checkpoints and fetches what it needs, until that is Nothing.
//
// Once the shards have read the input, the barrier goes through rounds. Each waits until they have read the shuffle topic
// to where it ended when the round began. The topic is usually soon quiet, but under steady input it never is, so the
// barrier also ends after as many rounds as one message can cause hops.
type Barrier struct {
	*Pipeline
	Ends kafka.Offsets
	// OnlyForwards leaves out the work that goes on over many steps: truncates, snapshots, fills and fan-outs.
	OnlyForwards bool

	sent    []tally.Relay // when the round began; nil before the first
	last    kafka.Offsets // the ends of the round before, if nothing but forwards has happened since
	hops    int
	fanOuts []int // the shards that must be seen without a fan-out before the round ends
	judged  bool  // the round has reached its ends
}

// Need is what a barrier waits for.
type Need int

// The needs.
const (
	Nothing        Need = iota
	NewCheckpoints      // or a moment's wait
	ShuffleEnds         // the shuffle topic's high watermarks, in Ends
)

// Next takes each shard's latest checkpoint. It fails if the shuffle topic has lost something.
func (b *Barrier) Next(checkpoints []Checkpoint) (Need, error) {
	if len(b.behind(checkpoints)) > 0 {
		return NewCheckpoints, nil
	}
	if b.sent != nil && !b.judged {
		if quiet, err := b.judge(checkpoints); quiet || err != nil {
			return Nothing, err
		}
	}
	// The shards need not all be without a fan-out at once, since steady input may keep starting new ones.
	if b.fanOuts = slices.DeleteFunc(b.fanOuts, func(shard int) bool { return !checkpoints[shard].FansOut() }); len(b.fanOuts) > 0 {
		return NewCheckpoints, nil
	}
	if b.busy(checkpoints) {
		b.hops, b.last = 0, nil // what a truncate, a snapshot or a fill changes has all its hops before it
		return NewCheckpoints, nil
	} else if b.hops == b.mostHops() {
		return Nothing, nil
	}
	b.sent, b.judged = Relays(checkpoints), false
	return ShuffleEnds, nil
}

// judge ends a round, and reports whether nothing at all has happened since the one before.
func (b *Barrier) judge(checkpoints []Checkpoint) (quiet bool, err error) {
	for shard, checkpoint := range checkpoints {
		if err := tally.Delivered(b.sent, int32(shard), checkpoint.Relay); err != nil {
			return false, NeedsReset(err.Error())
		}
		if checkpoint.FansOut() && !b.OnlyForwards {
			b.fanOuts = append(b.fanOuts, shard)
		}
	}
	quiet = maps.Equal(b.Ends, b.last) && len(b.fanOuts) == 0 && !b.busy(checkpoints)
	if b.hops, b.last, b.judged = b.hops+1, b.Ends, true; len(b.fanOuts) > 0 {
		b.last = nil
	}
	return quiet, nil
}

// mostHops is how often one message can lead to another: to the home of its row, to that of its order, and to its
// group's. Each lookup on the way adds a subscription and its answer.
func (b *Barrier) mostHops() int {
	depth := 0
	for _, join := range b.Source.Joins {
		depth = max(depth, join.Depth)
	}
	return 3 + 2*depth
}

func (b *Barrier) busy(checkpoints []Checkpoint) bool {
	return !b.OnlyForwards && slices.ContainsFunc(checkpoints, func(c Checkpoint) bool {
		return c.Lifecycle.Busy() || b.Fills(c) || c.Lifecycle.Answered(b.Snapshots)
	})
}

func (b *Barrier) behind(checkpoints []Checkpoint) (behind []kafka.Partition) {
	for partition, end := range b.Ends {
		if b.Position(checkpoints[b.ShardOf(partition)], partition) < end {
			behind = append(behind, partition)
		}
	}
	return behind
}
