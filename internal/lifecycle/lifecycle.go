// Package lifecycle follows a database's tables through their lives, as one shard sees them: which of two versions is
// the later, truncates, new snapshots, and columns that vanish. It does no I/O and reads no clock.
package lifecycle

import (
	"errors"
	"fmt"
	"slices"
)

// Stop is an error that says why the results could no longer equal the table's own, and how to go on.
type Stop struct{ Reason string }

func (s *Stop) Error() string { return s.Reason }

// Stopf returns a Stop.
func Stopf(format string, args ...any) error { return &Stop{fmt.Sprintf(format, args...)} }

// Stops reports whether err is a Stop.
func Stops(err error) bool {
	_, stops := errors.AsType[*Stop](err)
	return stops
}

// PositionAdvice names the settings that give unwrapped rows their positions.
const PositionAdvice = "Send whole change events, or give the unwrapping transform " +
	"add.fields=op,ts_ms,source.snapshot,source.ts_ms,source.lsn (for MySQL and MariaDB, source.file,source.pos,source.row in the place of source.lsn). " +
	"Then take a new snapshot into a new topic, and start a pipeline on that"

// Message is what a message of a database's log says about its table.
type Message struct {
	Topic     string
	Partition int32
	Position  Position
	Event     Event
	Key       []byte // as it came

	// Columns names what the source file reads of the table. Has and Lacks have a bit for each of those that the
	// message's row shows it to have, or to lack.
	Columns    []string
	Has, Lacks uint64
	// Unmarked says that a snapshot's row does not tell whether it is the last.
	Unmarked bool
	// KeyColumns names the key's columns, if they are not just the order id's.
	KeyColumns string
}

func (m *Message) placed() bool { return len(m.Position.Log) > 0 && !m.Unmarked }

// Event is what kind of message one is.
type Event byte

// The events.
const (
	Change Event = iota
	Delete
	Tombstone
	Truncate
	SnapshotRow
	SnapshotFirst // the first row of its table
	SnapshotLast  // the last row of its table
)

// State is what a shard knows of the tables. Its checkpoint stores it.
type State struct {
	Partitions  []*Partition  `json:"partitions,omitempty"`
	Cuts        []*Cut        `json:"cuts,omitempty"`
	Scan        *Scan         `json:"scan,omitempty"`
	Clashes     Clashes       `json:"clashes,omitzero"`
	Overwritten []Overwritten `json:"overwritten,omitempty"`

	reports []report // for every shard, from this step
}

// Clone returns a copy that a step can change.
func (s State) Clone() State {
	clone := State{Clashes: Clashes{s.Clashes.Orders, slices.Clone(s.Clashes.Examples)}, Overwritten: slices.Clone(s.Overwritten)}
	for _, p := range s.Partitions {
		clone.Partitions = append(clone.Partitions, p.clone())
	}
	for _, cut := range s.Cuts {
		clone.Cuts = append(clone.Cuts, new(*cut))
	}
	if s.Scan != nil {
		clone.Scan = new(*s.Scan)
	}
	return clone
}

// Read notes a message, in log order within its partition. It reports whether the message says nothing new: a
// tombstone has no position, so the delete event just before it stands for both.
func (s *State) Read(m *Message) (repeats bool, err error) {
	if repeats, err = s.partitionOf(m).read(m); err != nil {
		return false, err
	}
	switch {
	case m.Event == Truncate && !m.Position.Known():
		return false, Stopf("%s has a truncate with no position, so the rows from before it cannot be told from those after it. %s", m.Topic, PositionAdvice)
	case m.Event == Truncate:
		s.reports = append(s.reports, report{Topic: m.Topic, Position: m.Position.clone()})
		if !s.Removed(m.Topic, &m.Position) {
			s.takeEffect(s.cutOf(m.Topic, &m.Position)) // a backup may go on from this step's checkpoint, and has no reports
		}
	case m.Event >= SnapshotRow && m.placed():
		s.readSnapshotRow(m)
	}
	return repeats, nil
}

// Busy reports whether the results have yet to show a truncate or a snapshot that the shard knows of.
func (s State) Busy() bool {
	return s.Scan != nil || slices.ContainsFunc(s.Cuts, func(c *Cut) bool { return c.Stage.underWay() })
}

// Merge returns what several shards know together, as a backup stores it.
func Merge(shards []State) (all State) {
	for _, s := range shards {
		s = s.Clone()
		all.Partitions, all.Overwritten = append(all.Partitions, s.Partitions...), append(all.Overwritten, s.Overwritten...)
		for _, cut := range s.Cuts {
			all.cutOf(cut.Topic, &cut.Position).merge(cut)
		}
	}
	return all
}

// For returns the state with which a shard of a new pipeline starts, from what Merge has returned.
func (s State) For(shard, shards int32) State {
	own := s.Clone()
	own.Partitions = slices.DeleteFunc(own.Partitions, func(p *Partition) bool { return p.Index%shards != shard })
	for _, cut := range own.Cuts {
		if shard != 0 {
			cut.Rows = 0
		}
		if cut.Floor != nil {
			own.Scan = &Scan{} // the backup may have rows that were yet to be deleted
		}
	}
	return own
}
