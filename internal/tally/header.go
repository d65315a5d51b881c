package tally

import (
	"time"
)

// header is what versions of an order and of a row have in common: whether they count, and which of two is the later.
type header struct {
	updatedAt time.Time // in the state, the newest seen
	partition int32     // that it came from, if it is logged
	format    byte      // that it came in, and is written in
	live      bool
	Change
	origin *Origin // while some field is unavailable, in case it must become a dead letter
}

func newHeader(format int, deleted bool, updatedAt time.Time, change Change, origin *Origin) header {
	h := header{format: byte(format), live: !deleted, updatedAt: updatedAt, Change: change, partition: origin.Partition}
	if change.Unavailable != 0 {
		const most = 900_000 // leaves room, in a batch, for the rest of a forward
		key := origin.Key[:min(len(origin.Key), most/10)]
		value := origin.Value[:min(len(origin.Value), most-len(key))]
		h.origin = &Origin{origin.Items, origin.Partition, origin.Offset, key, value, len(key)+len(value) < len(origin.Key)+len(origin.Value)}
	}
	return h
}

func (h *header) originBytes() int {
	if h.origin == nil {
		return 0
	}
	return len(h.origin.Key) + len(h.origin.Value)
}

func (h *header) counts() bool { return h.live && !h.Skipped }

// remembered reports whether the state keeps the key. A deleted one stays while it has an updatedAt, so that an older
// version cannot bring it back.
func (h *header) remembered() bool { return h.live || !h.updatedAt.IsZero() }

// supersedes reports whether next takes the place of current, and if so makes it fit to be stored. The caller then
// fills in the fields that were unavailable.
func (f *Fold) supersedes(next, current *header) (unavailable Fields, ok bool) {
	older := next.updatedAt.IsZero() || !current.updatedAt.IsZero() && next.updatedAt.Before(current.updatedAt)
	switch inLogOrder := next.Logged && current.Logged && next.partition == current.partition; {
	case older && !next.updatedAt.IsZero() && !inLogOrder:
		f.changes.Counts.Stale++
		return 0, false
	case next.Unavailable != 0 && !current.live:
		f.reject(*next.origin, "Debezium left out an unchanged value (__debezium_unavailable_value), and no earlier version has it: set REPLICA IDENTITY FULL on the table, and write the row again")
		return 0, false
	case older:
		next.updatedAt = current.updatedAt
	}
	if unavailable = next.Unavailable; unavailable&Skip != 0 {
		next.Skipped = next.Skipped || current.Skipped
	}
	next.Unavailable, next.origin, next.Echo = 0, nil, false
	return unavailable, true
}

func (f *Fold) reject(origin Origin, reason string) {
	f.changes.Rejects = append(f.changes.Rejects, Reject{origin, reason})
}

// inherit gives a field its earlier value if it is among the unavailable.
func inherit[T any](unavailable, field Fields, value *T, earlier T) {
	if unavailable&field != 0 {
		*value = earlier
	}
}
