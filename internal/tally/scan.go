package tally

import (
	"bytes"
	"slices"

	"github.com/ordertally/ordertally/internal/lifecycle"
)

// A step of the scan ends after it has looked at this many rows, or has found this many to delete.
const (
	scanRows    = 200_000
	scanDeletes = 10_000
)

// scanned lists the tables that hold the rows of a database's log.
var scanned = []*Table{Orders, Rows}

// topicOf returns the topic of a row of a database's log.
func (f *Fold) topicOf(row *Row) string {
	if int(row.Section) < len(f.config.Topics) {
		return f.config.Topics[row.Section]
	}
	return ""
}

// removed reports whether a row is from before a truncate, or before a snapshot that leaves it out.
func (f *Fold) removed(row *Row) bool {
	return row.Logged && f.changes.Lifecycle.Removed(f.topicOf(row), &row.Position)
}

// forgetIfRemoved makes a stored row that has been removed as if it had never been, and reports whether it did.
func (f *Fold) forgetIfRemoved(row *Row) bool {
	if !f.removed(row) {
		return false
	}
	if row.Section == Head && !row.Deleted {
		f.changes.Counts.Deleted++
	}
	*row = Row{Deleted: true}
	return true
}

// followTables moves truncates and snapshots on, and tells every shard what it must know of them.
func (f *Fold) followTables() error {
	life := &f.changes.Lifecycle
	if life.Scan != nil && !f.config.Seeding {
		if err := f.scan(life.Scan); err != nil {
			return err
		}
	}
	// This comes after the scan, which sees only the last step's state: a count must not begin before this step's rows are stored.
	life.Advance(f.config.Shards, f.config.Answers)
	for _, report := range life.Reports() {
		for shard := range f.config.Shards {
			f.forward(shard, nil, append([]byte{Format, kindReport}, report...))
		}
	}
	return nil
}

// scan takes the scan one step further. It adds an empty message for each key whose row is to go, since folding a key
// forgets a removed row anyway.
func (f *Fold) scan(at *lifecycle.Scan) error {
	life, looked, found := &f.changes.Lifecycle, 0, 0
	var o record
	var row Row
	for ; at.Table < len(scanned); at.Table, at.From = at.Table+1, nil {
		table, full := scanned[at.Table], false
		err := f.state.Scan(table.ID, at.From, func(key, value []byte) bool {
			if full = looked >= scanRows || found >= scanDeletes; full {
				at.From = bytes.Clone(key)
				return false
			}
			looked++
			waiting := &f.rows
			if table == Rows {
				row.readTrusted(value)
			} else if o.parts, waiting = o.parts[:0], &f.parts; o.read(value) == nil && len(o.parts) > 0 {
				row = o.parts[0]
			} else {
				return true
			}
			if f.removed(&row) {
				found++
				waiting.Add(0, key, nil)
			} else if topic := f.topicOf(&row); row.Logged && !row.Deleted && slices.Index(f.config.Topics, topic) == int(row.Section) {
				life.Count(topic, &row.Position) // a table that serves several sections is counted in the first
			}
			return true
		})
		if full || err != nil {
			return err
		}
	}
	life.EndScan()
	return nil
}
