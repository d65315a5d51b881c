// Package follow reads compacted topics on from a stored position, and stops if a log no longer continues what was read.
//
// Two things can break that continuity. A log can lose its tail, after which other records get the same offsets. And
// compaction can remove a tombstone before it was read. A Follower detects both. A Topic is a Follower for a reader
// that knows only a topic's name, and keeps its position as text.
package follow

import (
	"context"
	"fmt"
	"time"

	"github.com/ordertally/ordertally/internal/kafka"
)

// Unknown is the Epoch or Last of a Place that has none.
const Unknown = -1

// Place is how far one partition has been read.
type Place struct {
	Next  int64 `json:"next"`  // the next offset to read
	Epoch int64 `json:"epoch"` // the leader epoch of the offset before Next
	Last  int64 `json:"last"`  // the offset of the last committed record; markers may lie between it and Next
	// Time is that record's timestamp, or 0 if it is not known. A single Kafka 3 node keeps its leader epoch across a
	// restart, so there only the timestamp tells the record from another at the same offset.
	Time int64 `json:"time"`
}

// Position is how far some partitions have been read.
type Position struct {
	Places map[kafka.Partition]Place
	// Loading is when the reading began from nothing. It is zero once the reader has caught up for the first time.
	Loading time.Time
}

// Beginning returns the position before the first records of the partitions.
func Beginning(ctx context.Context, client *kafka.Client, partitions []kafka.Partition) (Position, error) {
	position := Position{Places: map[kafka.Partition]Place{}, Loading: time.Now().UTC()}
	starts, err := client.Offsets(ctx, kafka.LogStart, partitions)
	for partition, start := range starts {
		position.Places[partition] = Place{Next: start, Epoch: Unknown, Last: Unknown}
	}
	return position, err
}

// Options says what a Follower reads.
type Options struct {
	Topics []kafka.Topic
	// Ends names the partitions to read, and the offset in each at which the follower has caught up.
	Ends kafka.Offsets
	// From is where to go on. A partition that it lacks is read from offset 0.
	From Position
	// AllowGaps reads on where compaction has removed unread records, so deletions can be missed.
	AllowGaps bool
}

// Follower reads the committed records of some partitions. It is for one goroutine, and must be closed.
//
// It starts each partition at the last record that was read, to see that the log still has that record.
type Follower struct {
	client    *kafka.Client
	reader    *kafka.Reader
	ends      kafka.Offsets
	allowGaps bool

	places      map[kafka.Partition]*progress
	loading     time.Time
	caughtUp    bool
	asOf        time.Time
	lastReadAll bool // the latest Read left nothing before the ends
}

// progress is a partition's place, and what has been checked of it.
type progress struct {
	Place
	awaitsLast  bool  // the log has yet to show the place's last record again
	gapsChecked int64 // gaps before this offset are accounted for
}

// New starts a follower. It fails with a *kafka.OutOfRangeError if the position lies beyond the ends.
func New(client *kafka.Client, options Options) (*Follower, error) {
	f := &Follower{
		client: client, reader: client.NewReader(), ends: options.Ends, allowGaps: options.AllowGaps,
		places: map[kafka.Partition]*progress{}, loading: options.From.Loading,
	}
	for _, topic := range options.Topics {
		for _, partition := range kafka.PartitionsOf(topic) {
			end, wanted := options.Ends[partition]
			if !wanted {
				continue
			}
			at, known := options.From.Places[partition]
			if !known {
				at = Place{Epoch: Unknown, Last: Unknown}
			}
			f.places[partition] = &progress{Place: at, awaitsLast: at.Last != Unknown, gapsChecked: at.Next}
			if at.Next > end {
				f.Close()
				return nil, f.lostTail(partition)
			}
			start := at.Next
			if at.Last != Unknown {
				start = at.Last
			}
			f.reader.Resume(topic, partition.Index, start, kafka.Offsets{partition: at.Epoch}.ByTopic())
		}
	}
	return f, nil
}

// Close ends the fetches under way.
func (f *Follower) Close() { f.reader.Close() }

// Read passes the records that come within wait to visit, until about budget bytes are used.
//
// It fails with a *kafka.OutOfRangeError if a log does not hold what was read before, and with ErrCannotResume if
// compaction may have removed unread deletions. After any error, the records of this call must be dropped.
func (f *Follower) Read(ctx context.Context, wait time.Duration, budget int, visit func(*kafka.Record) error) error {
	if err := f.deliver(ctx, wait, budget, visit); err != nil {
		return err
	}
	return f.advance(ctx)
}

func (f *Follower) deliver(ctx context.Context, wait time.Duration, budget int, visit func(*kafka.Record) error) error {
	if !f.caughtUp && f.reader.Reached(f.ends) {
		return nil // the caller learns without a wait that there is nothing to catch up with
	}
	if ready, err := f.reader.Wait(ctx, wait); !ready || err != nil {
		return err
	}
	_, err := f.reader.Deliver(ctx, budget, func(record *kafka.Record) error {
		at := f.places[record.Partition]
		if at.awaitsLast {
			at.awaitsLast = false
			if at.isLast(record) {
				return nil
			}
			if record.Offset < at.Next || !f.lastWasCompacted(record.Partition) {
				return f.lostTail(record.Partition)
			}
		}
		at.Last, at.Time = record.Offset, record.Timestamp
		return visit(record)
	})
	return err
}

// isLast reports whether a record is the place's last one, and not another that a later leader put at its offset.
// The broker's own check of the epoch (KIP-320) covers only the offsets before the one that is fetched.
func (at Place) isLast(record *kafka.Record) bool {
	return record.Offset == at.Last &&
		(at.Epoch == Unknown || int64(record.LeaderEpoch) <= at.Epoch) &&
		(at.Time == 0 || record.Timestamp == at.Time)
}

// advance checks what has been delivered, and moves the position past it. It can be repeated after a retriable error.
func (f *Follower) advance(ctx context.Context) error {
	if err := f.checkGaps(ctx); err != nil {
		return err
	}
	epochs := f.reader.Epochs()
	for partition, next := range f.reader.Positions() {
		if at := f.places[partition]; next > at.Next {
			at.Next, at.Epoch = next, epochs[partition]
		}
	}
	if f.lastReadAll = f.reader.Reached(f.ends); f.lastReadAll && !f.caughtUp {
		for partition, at := range f.places {
			if at.awaitsLast {
				return f.missingLast(partition)
			}
		}
		f.caughtUp, f.loading = true, time.Time{}
	}
	if current := f.reader.Current(); current.After(f.asOf) {
		f.asOf = current
	}
	return nil
}

// lastWasCompacted reports whether a gap in the offsets explains why a place's last record has not come.
func (f *Follower) lastWasCompacted(partition kafka.Partition) bool {
	return f.reader.GapEnds()[partition] > f.places[partition].Last
}

// missingLast is the error for a log that ends without the last record, and without a later one to have replaced it.
func (f *Follower) missingLast(partition kafka.Partition) error {
	if !f.lastWasCompacted(partition) {
		return f.lostTail(partition)
	}
	return fmt.Errorf("%w: compaction has removed the last record that was read from %s, and none follows",
		ErrCannotResume, partition)
}

func (f *Follower) lostTail(partition kafka.Partition) error {
	return &kafka.OutOfRangeError{Partition: partition, Position: f.places[partition].Next, Truncated: true}
}

// Position returns where to resume after the records that have been read.
func (f *Follower) Position() Position {
	position := Position{Places: make(map[kafka.Partition]Place, len(f.places)), Loading: f.loading}
	for partition, at := range f.places {
		position.Places[partition] = at.Place
	}
	return position
}

// CaughtUp reports whether the follower has reached the ends. It then stays true.
func (f *Follower) CaughtUp() bool { return f.caughtUp }

// Whole is CaughtUp, but is false again while the records that replace compacted ones have yet to be read.
func (f *Follower) Whole() bool { return f.caughtUp && f.lastReadAll }

// AsOf returns a time by which all that was committed has been read, or zero.
func (f *Follower) AsOf() time.Time { return f.asOf }

// Lag returns how many offsets are known to be left to read.
func (f *Follower) Lag() (lag int64) {
	for partition, at := range f.places {
		lag += max(0, f.ends[partition]-at.Next)
	}
	return max(lag, f.reader.Lag())
}
