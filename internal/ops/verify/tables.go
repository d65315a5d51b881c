package verify

import (
	"bytes"

	"github.com/cespare/xxhash/v2"

	"github.com/ordertally/ordertally/internal/lifecycle"
)

// tables is what the input says of the upstream tables as a whole: their truncates and their snapshots.
//
// The aggregators must act on those as they come. Here all the input is read first, so it is enough to leave out each
// version from before one of them.
type tables struct {
	answers   lifecycle.Answers
	truncates map[truncateID]*cut // only the latest of each
	snapshots map[string]*snapshot
	deleted   map[partition]uint64 // a hash of the key of the partition's last message, if that is a delete event
}

type partition struct {
	topic string
	index int32
}

type truncateID struct {
	topic string
	table uint32
	late  bool
}

// cut is a truncate, or the last row of a snapshot.
type cut struct {
	topic string
	at    lifecycle.Position
	late  bool // it came after the results were known to be complete
}

type snapshot struct {
	cut
	rows        int64
	first, last bool // a row with that mark has been read
	applied     bool // a backup says that it has taken effect
}

func newTables(answers lifecycle.Answers) *tables {
	return &tables{answers, map[truncateID]*cut{}, map[string]*snapshot{}, map[partition]uint64{}}
}

// restore takes what a backup knows of the input before its positions.
func (t *tables) restore(saved lifecycle.State) {
	for _, p := range saved.Partitions {
		t.deleted[partition{p.Topic, p.Index}] = p.Deleted
	}
	for _, c := range saved.Cuts {
		if c.Position.Kind == lifecycle.Streamed {
			t.addTruncate(cut{topic: c.Topic, at: c.Position})
			continue
		}
		s := t.snapshotOf(cut{topic: c.Topic, at: c.Position})
		s.rows, s.first, s.last, s.applied = c.Rows, c.Round.Number > 0, c.Round.Ended, c.Floor != nil
	}
}

// read notes a message, in log order within its partition. It reports whether the message is the tombstone that follows
// a delete event. That has no position, so it must not be taken for a later delete.
func (t *tables) read(m *lifecycle.Message, late bool) (repeats bool) {
	place, key := partition{m.Topic, m.Partition}, xxhash.Sum64(m.Key)
	repeats = m.Event == lifecycle.Tombstone && t.deleted[place] == key
	delete(t.deleted, place)
	switch m.Event {
	case lifecycle.Delete:
		t.deleted[place] = key
	case lifecycle.Truncate:
		t.addTruncate(cut{m.Topic, m.Position, late})
	case lifecycle.SnapshotRow, lifecycle.SnapshotFirst, lifecycle.SnapshotLast:
		if len(m.Position.Log) > 0 && !m.Unmarked {
			s := t.snapshotOf(cut{m.Topic, m.Position, late})
			s.rows++
			s.first = s.first || m.Event == lifecycle.SnapshotFirst
			s.last = s.last || m.Event == lifecycle.SnapshotLast
		}
	}
	return repeats
}

func (t *tables) addTruncate(c cut) {
	id := truncateID{c.topic, c.at.Table, c.late}
	if known := t.truncates[id]; known == nil || c.at.Compare(&known.at) > 0 {
		c.at.Log = bytes.Clone(c.at.Log)
		t.truncates[id] = &c
	}
}

// snapshotOf returns the snapshot that a row is part of, and moves its end up to that row.
func (t *tables) snapshotOf(row cut) *snapshot {
	id := lifecycle.SnapshotID(row.topic, &row.at)
	s := t.snapshots[id]
	if s == nil {
		row.at.Log = bytes.Clone(row.at.Log)
		s = &snapshot{cut: row}
		t.snapshots[id] = s
	}
	if row.at.Emitted > s.at.Emitted {
		s.at.Emitted, s.at.Changed = row.at.Emitted, row.at.Changed
	}
	s.late = s.late || row.late
	return s
}

// cuts returns the truncates, and the snapshots that have ended and were not answered with --ignore-snapshot. One that
// still waits for an answer has already failed the wait for the aggregators.
func (t *tables) cuts() (cuts []cut) {
	for _, c := range t.truncates {
		cuts = append(cuts, *c)
	}
	for id, s := range t.snapshots {
		accepted, answered := t.answers[id]
		ended := s.last || s.first && s.rows == 1 // a table's only row may be marked as just the first
		if s.applied || ended && (accepted || !answered) {
			cuts = append(cuts, s.cut)
		}
	}
	return cuts
}

// removes reports whether a version in a topic is from before the cut. One with no position is from before the
// connector gave any.
func (c *cut) removes(topic string, version *lifecycle.Position) bool {
	sameTable := topic == c.topic && (version.Table == c.at.Table || version.Table == 0)
	if !sameTable || version.SameSnapshot(&c.at) {
		return false
	}
	if version.Known() {
		return version.Compare(&c.at) < 0
	}
	return version.Compare(&c.at) <= 0
}
