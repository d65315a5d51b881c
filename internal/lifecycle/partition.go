package lifecycle

import (
	"fmt"
	"maps"
	"math/bits"

	"github.com/cespare/xxhash/v2"
)

// PositionColumn stands among a message's columns for its position, which can vanish too.
const PositionColumn = "(position)"

// Partition is what a shard has seen in one partition of a table's topic.
type Partition struct {
	Topic string `json:"topic"`
	Index int32  `json:"partition"`

	// Seen gives where each column was first in a row, and Missed where it was last absent. A column that was added is
	// rightly absent from earlier rows.
	Seen   map[string]Position  `json:"seen,omitempty"`
	Missed map[string]*Position `json:"missed,omitempty"`

	KeyColumns string `json:"keyColumns,omitempty"`
	// Streamed says that it has had a message that is not a snapshot's.
	Streamed bool `json:"streamed,omitempty"`
	// Deleted is a hash of the key of the last message, if that was a delete event.
	Deleted uint64 `json:"deleted,omitempty,string"`

	noted uint64 // the bits of the columns that this step has found in Seen
}

func (p *Partition) clone() *Partition {
	clone := *p
	clone.Seen, clone.Missed, clone.noted = map[string]Position{}, map[string]*Position{}, 0
	maps.Copy(clone.Seen, p.Seen)
	for column, at := range p.Missed {
		clone.Missed[column] = new(at.clone())
	}
	return &clone
}

func (s *State) partitionOf(m *Message) *Partition {
	for _, p := range s.Partitions {
		if p.Index == m.Partition && p.Topic == m.Topic {
			return p
		}
	}
	s.Partitions = append(s.Partitions, (&Partition{Topic: m.Topic, Index: m.Partition}).clone())
	return s.Partitions[len(s.Partitions)-1]
}

func (p *Partition) read(m *Message) (repeats bool, err error) {
	repeats = m.Event == Tombstone && p.Deleted == xxhash.Sum64(m.Key)
	if p.Deleted = 0; m.Event == Delete {
		p.Deleted = xxhash.Sum64(m.Key)
	}
	if m.Event < SnapshotRow {
		p.Streamed = true
	} else if p.Streamed && !m.placed() {
		return false, Stopf("%s has a new snapshot whose rows have no position, so those that it leaves out cannot be deleted. %s", m.Topic, PositionAdvice)
	}
	if m.KeyColumns != "" {
		p.KeyColumns = m.KeyColumns
	}
	return repeats, p.readColumns(m)
}

func (p *Partition) readColumns(m *Message) error {
	for fresh := m.Has &^ p.noted; fresh != 0; fresh &= fresh - 1 {
		column := m.Columns[bits.TrailingZeros64(fresh)]
		if _, seen := p.Seen[column]; !seen {
			p.Seen[column] = m.Position.clone()
		}
	}
	p.noted |= m.Has
	for lacks := m.Lacks; lacks != 0; lacks &= lacks - 1 {
		column := m.Columns[bits.TrailingZeros64(lacks)]
		// After a crash, Kafka Connect sends rows again that may be from before the column was added.
		if first, seen := p.Seen[column]; seen && m.Position.Compare(&first) >= 0 {
			return &Stop{vanished(p.Topic, column)}
		}
		if last := p.Missed[column]; last == nil && m.Position.Known() {
			p.Missed[column] = new(m.Position.clone())
		} else if last != nil && m.Position.Compare(last) > 0 {
			log := append(last.Log[:0], m.Position.Log...)
			*last, last.Log = m.Position, log
		}
	}
	return nil
}

func vanished(topic, column string) string {
	if column == PositionColumn {
		return fmt.Sprintf("the rows of %s no longer have a position. %s", topic, PositionAdvice)
	}
	return fmt.Sprintf("the rows of %s no longer have the column %s. If it was renamed, give both names in the source file, as in [new_name, old_name]; "+
		"if it was dropped, take it out. Then run `aggregator reset --yes --source FILE`", topic, column)
}
