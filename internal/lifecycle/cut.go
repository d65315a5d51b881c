package lifecycle

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/cespare/xxhash/v2"
)

// A truncate, or a snapshot that has ended, removes the rows from before it. Either is read in one partition, and
// concerns every shard, so the shard that reads it reports it to all.
//
// A truncate takes effect at once. A snapshot's last row can be read before its others, and a snapshot that leaves out
// most of the table may have been filtered, so the shards first go through a round:
//
//  1. Each reads its partitions to where they end now, and then reports how many rows of the snapshot it has read. The
//     report follows its forwards, so a shard that has all the reports has all its rows of the snapshot.
//  2. Each counts its rows that the snapshot leaves out, and reports that.
//  3. With all the counts, each comes to the same decision: to delete those rows, or to ask.
//
// A shard that meets a further row of the snapshot after its report begins a new round.

// Stage says how far a shard has come with a snapshot.
type Stage string

// The stages.
const (
	open      Stage = ""          // its end has not been seen
	reading   Stage = "reading"   // the shard is reading to the ends of its partitions
	gathering Stage = "gathering" // it waits for the others to have done so
	counting  Stage = "counting"  // it is counting the rows that are left out
	deciding  Stage = "deciding"  // it waits for the others' counts
	asking    Stage = "asking"    // most rows are left out, and a person must answer
	settled   Stage = "settled"
)

func (s Stage) underWay() bool { return s != open && s != asking && s != settled }

// Cut is a truncate or a snapshot.
type Cut struct {
	Topic    string   `json:"topic"`
	Position Position `json:"position"` // of the truncate, or of the snapshot's last row
	// Floor is set once the cut has taken effect: the rows from before it are gone.
	Floor *Position `json:"floor,omitempty"`

	Stage Stage `json:"stage,omitempty"`
	Round Round `json:"round,omitzero"`
	Rows  int64 `json:"rows,omitempty"` // of the snapshot, that this shard has read

	// These are of the current round.
	Read    int32 `json:"read,omitempty"`    // how many shards have reported their rows
	Counted int32 `json:"counted,omitempty"` // and how many their counts
	AllRows int64 `json:"allRows,omitempty"`
	AllLeft int64 `json:"allLeft,omitempty"`
	Left    int64 `json:"left,omitempty"` // what this shard's scan has counted so far
}

// Round numbers the attempts to settle a snapshot. If the first table of a snapshot has only one row, Debezium marks
// that as the first and nothing as the last. So a first row begins a round too, which ends early if there are more.
type Round struct {
	Ended  bool `json:"ended,omitempty"` // the last row has been read
	Number int  `json:"number,omitempty"`
}

func (r Round) after(other Round) bool {
	return r.Ended && !other.Ended || r.Ended == other.Ended && r.Number > other.Number
}

// SnapshotID returns the name by which a person answers for a snapshot, given any of its rows.
func SnapshotID(topic string, row *Position) string {
	return fmt.Sprintf("%08x", uint32(xxhash.Sum64(fmt.Appendf(nil, "%s %d %x", topic, row.Table, row.Log))))
}

// report is what one shard tells all. It is forwarded as JSON.
type report struct {
	Topic    string   `json:"topic"`
	Position Position `json:"position"`
	Round    Round    `json:"round,omitzero"`
	Rows     *int64   `json:"rows,omitempty"`
	Left     *int64   `json:"left,omitempty"`
}

// Reports returns what the step has to tell every shard, this one too.
func (s *State) Reports() (messages [][]byte) {
	for _, r := range s.reports {
		message, _ := json.Marshal(r) // strings and numbers always marshal
		messages = append(messages, message)
	}
	s.reports = nil
	return messages
}

func (s *State) report(c *Cut, rows, left *int64) {
	s.reports = append(s.reports, report{c.Topic, c.Position, c.Round, rows, left})
}

func (s *State) cutOf(topic string, at *Position) *Cut {
	for _, c := range s.Cuts {
		sameTruncate := at.Kind == Streamed && c.Position.Kind == Streamed && c.Position.Table == at.Table && c.Position.Compare(at) == 0
		if c.Topic == topic && (sameTruncate || c.Position.SameSnapshot(at)) {
			return c
		}
	}
	s.Cuts = append(s.Cuts, &Cut{Topic: topic, Position: at.clone()})
	return s.Cuts[len(s.Cuts)-1]
}

// Removed reports whether a row of a topic is from before a truncate or a snapshot that has taken effect.
func (s *State) Removed(topic string, row *Position) bool {
	for _, c := range s.Cuts {
		if c.Floor != nil && c.Topic == topic && row.removedBy(c.Floor) {
			return true
		}
	}
	return false
}

func (s *State) readSnapshotRow(m *Message) {
	if s.Removed(m.Topic, &m.Position) {
		return
	}
	c := s.cutOf(m.Topic, &m.Position)
	c.Rows++
	// A shard that has reported several rows has already shown that the first was not the only one.
	reported := c.Stage != open && c.Stage != reading && c.Stage != settled && (c.Round.Ended || c.Rows <= 2)
	switch {
	case m.Event == SnapshotLast:
		c.begin(Round{true, c.Round.Number + 1}, &m.Position)
	case m.Event == SnapshotFirst && c.Round == Round{}:
		c.begin(Round{false, 1}, &m.Position)
	case reported:
		c.begin(Round{c.Round.Ended, c.Round.Number + 1}, &c.Position)
	default:
		return
	}
	s.report(c, nil, nil)
}

func (c *Cut) begin(round Round, at *Position) {
	*c = Cut{Topic: c.Topic, Position: c.later(at), Floor: c.Floor, Rows: c.Rows, Stage: reading, Round: round}
}

func (c *Cut) later(at *Position) Position {
	if at.Emitted > c.Position.Emitted {
		return at.clone()
	}
	return c.Position
}

// merge adds another shard's knowledge of the cut, as if no round were under way yet.
func (c *Cut) merge(other *Cut) {
	c.Rows, c.Floor, c.Position = c.Rows+other.Rows, cmp.Or(c.Floor, other.Floor), c.later(&other.Position)
	if other.Round.after(c.Round) {
		c.Round, c.Stage = other.Round, other.Stage
	}
	if other.Round == c.Round && (other.Stage != c.Stage || c.Stage != open && c.Stage != settled) && c.Round != (Round{}) {
		c.Stage = reading
	}
}

// Awaited returns a text that differs for each round for which the shard must read to the ends of its partitions, or ""
// if there is none. The caller notes the ends after it has seen the text, and calls ReachedEnds once it has read to them.
func (s State) Awaited() (rounds string) {
	for _, c := range s.Cuts {
		if c.Stage == reading {
			rounds += fmt.Sprint(SnapshotID(c.Topic, &c.Position), c.Round)
		}
	}
	return rounds
}

// ReachedEnds is called before a step reads anything. See Awaited.
func (s *State) ReachedEnds() {
	for _, c := range s.Cuts {
		if c.Stage == reading {
			c.Stage = gathering
			s.report(c, new(c.Rows), nil)
		}
	}
}

// Receive takes one of the messages that Reports has returned, here or in another shard.
func (s *State) Receive(message []byte) error {
	var r report
	if err := json.Unmarshal(message, &r); err != nil {
		return err
	} else if s.Removed(r.Topic, &r.Position) {
		return nil
	}
	c := s.cutOf(r.Topic, &r.Position)
	if r.Position.Kind == Streamed {
		s.takeEffect(c)
		return nil
	}
	if r.Round.after(c.Round) {
		c.begin(r.Round, &r.Position)
	} else if r.Round != c.Round {
		return nil
	}
	if c.Position = c.later(&r.Position); r.Rows != nil {
		c.Read, c.AllRows = c.Read+1, c.AllRows+*r.Rows
	} else if r.Left != nil {
		c.Counted, c.AllLeft = c.Counted+1, c.AllLeft+*r.Left
	}
	return nil
}

// Answers says of each snapshot that a person has answered for, by its id, whether to delete the rows that it leaves out.
type Answers map[string]bool

// Advance moves each snapshot on as far as the reports allow.
func (s *State) Advance(shards int32, answers Answers) {
	for _, c := range slices.Clone(s.Cuts) {
		switch {
		case c.Stage == gathering && c.Read == shards && !c.Round.Ended && c.AllRows > 1:
			c.Stage = open
		case c.Stage == gathering && c.Read == shards:
			c.Stage = counting
			s.beginScan()
		case c.Stage == deciding && c.Counted == shards, c.Stage == asking:
			remove, answered := answers[SnapshotID(c.Topic, &c.Position)]
			switch {
			case answered && !remove:
				c.Stage = settled
			case answered || c.AllLeft <= c.AllRows:
				s.takeEffect(c)
			default:
				c.Stage = asking
			}
		}
	}
}

// Answered reports whether a snapshot that the shard was asking about now has an answer.
func (s State) Answered(answers Answers) bool {
	return slices.ContainsFunc(s.Cuts, func(c *Cut) bool {
		if c.Stage != asking {
			return false
		}
		_, answered := answers[SnapshotID(c.Topic, &c.Position)]
		return answered
	})
}

func (s *State) takeEffect(c *Cut) {
	c.Stage, c.Floor = settled, new(c.Position)
	s.Cuts = slices.DeleteFunc(s.Cuts, func(other *Cut) bool {
		return other != c && other.Topic == c.Topic && other.Position.removedBy(c.Floor)
	})
	s.Overwritten = slices.DeleteFunc(s.Overwritten, func(o Overwritten) bool { return s.Removed(o.Topic, &o.Position) })
	if c.Position.Kind == Streamed || c.AllLeft > 0 { // a first snapshot, for one, leaves nothing to delete
		s.beginScan()
	}
}
