package tally

import (
	"bytes"
	"fmt"

	"github.com/ordertally/ordertally/internal/lifecycle"
)

// replace puts the next version of an order or of a row in the place of the current one, unless it is stale or cannot
// be completed. The key is for messages.
func (f *Fold) replace(key []byte, current, next *Row) {
	known, wasLive := current.remembered(), !current.Deleted
	if f.removed(next) {
		f.changes.Counts.Stale++
		return
	}
	if f.isStale(key, current, next) {
		f.changes.Counts.Stale++
		if current.borrowFrom(next); next.Deleted {
			f.changes.Lifecycle.DeletedLate(f.topicOf(next), key, &next.Position)
		}
		return
	}
	if next.Inserted && wasLive && isAnotherRow(current, next) {
		f.changes.Lifecycle.Overwrite(f.topicOf(next), key, &current.Position)
	}
	if next.Origin != nil && !f.complete(next, current) {
		return
	}
	if next.UpdatedAt.IsZero() || !current.UpdatedAt.IsZero() && next.UpdatedAt.Before(current.UpdatedAt) {
		next.UpdatedAt = current.UpdatedAt
	}
	switch counts := &f.changes.Counts; {
	case next.Section != Head:
	case wasLive && !next.Deleted:
		counts.Replaced++
	case wasLive:
		counts.Deleted++
	case next.Deleted && !known && !next.Repeated:
		counts.Unmatched++
	}
	*current = *next
	current.Repeated, current.Inserted = false, false
}

// isStale reports whether the next version is from before the current one.
func (f *Fold) isStale(key []byte, current, next *Row) bool {
	byTime := 0
	if !next.UpdatedAt.IsZero() && !current.UpdatedAt.IsZero() {
		byTime = next.UpdatedAt.Compare(current.UpdatedAt)
	}
	if !next.Logged || !current.Logged {
		return byTime < 0
	} else if next.Partition == current.Partition {
		return false
	} else if byPosition := next.Position.Compare(&current.Position); byPosition != 0 {
		return byPosition < 0
	}
	// A version with no position is from before the connector gave any.
	if next.Position.Known() != current.Position.Known() && (next.Position.IsZero() || current.Position.IsZero()) {
		return next.Position.IsZero()
	}
	if byTime == 0 && (next.Deleted != current.Deleted || !bytes.Equal(next.Cells, current.Cells) || !bytes.Equal(next.OrderID, current.OrderID)) {
		f.stop("%s has versions of %s in partitions %d and %d, as after it has gained partitions, and no position says which is the later. %s",
			f.topicOf(next), describeKey(key, next), min(next.Partition, current.Partition), max(next.Partition, current.Partition), lifecycle.PositionAdvice)
	}
	return byTime < 0
}

// isAnotherRow tells the insert of a second row under a live key from a row that is sent again, or is in a new snapshot.
func isAnotherRow(current, next *Row) bool {
	same := bytes.Equal(current.OrderID, next.OrderID) && (next.Section == Head || bytes.Equal(current.Cells, next.Cells))
	if same || current.Partition != next.Partition {
		return false
	} else if next.Position.Kind != lifecycle.Streamed {
		return next.Position.SameSnapshot(&current.Position)
	}
	return !next.Position.Known() || bytes.Compare(next.Position.Log, current.Position.Log) > 0
}

func describeKey(key []byte, row *Row) string {
	if len(row.OrderID) > 0 {
		return fmt.Sprintf("a row of order %q", row.OrderID)
	}
	return fmt.Sprintf("the row %q", key)
}

// stop makes the step fail, with the first reason that it is given.
func (f *Fold) stop(format string, args ...any) {
	if f.stopped == nil {
		f.stopped = lifecycle.Stopf(format, args...)
	}
}
