package tally

import "bytes"

const nothingEarlier = "Debezium left out an unchanged value (__debezium_unavailable_value), and no earlier version has it: " +
	"set REPLICA IDENTITY FULL on the table, and write the row again"

// replace puts the next version of an order or of a row in the place of the current one, and reports whether it did.
// A stale version is counted instead, and one that cannot be completed becomes a dead letter.
func (f *Fold) replace(current, next *Row) bool {
	timed := !next.UpdatedAt.IsZero()
	older := timed && !current.UpdatedAt.IsZero() && next.UpdatedAt.Before(current.UpdatedAt)
	inLogOrder := next.Logged && current.Logged && next.Partition == current.Partition
	if older && !inLogOrder {
		f.changes.Counts.Stale++
		return false
	}
	if next.Origin != nil {
		if current.Deleted {
			f.reject(*next.Origin, nothingEarlier)
			return false
		}
		next.Cells, next.Origin = next.Cells.completed(nil, current.Cells), nil
	}
	if older || !timed {
		next.UpdatedAt = current.UpdatedAt
	}
	*current = *next
	current.Repeated = false
	return true
}

func (f *Fold) reject(origin Origin, reason string) {
	origin.Key, origin.Value = bytes.Clone(origin.Key), bytes.Clone(origin.Value)
	f.changes.Rejects = append(f.changes.Rejects, Reject{origin, reason})
}
