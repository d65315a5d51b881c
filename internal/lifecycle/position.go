package lifecycle

import (
	"bytes"
	"cmp"
	"math/bits"

	"github.com/ordertally/ordertally/internal/wire"
)

// Position says when a message of a database's log was made, by three clocks. Any of them may be missing.
type Position struct {
	// Log is the database's own position, as bytes that sort in its order.
	Log []byte `json:"log,omitempty"`
	// Changed is the database's time of the change, in milliseconds.
	Changed int64 `json:"changed,omitempty"`
	// Emitted is the time at which the connector made the message, in microseconds.
	Emitted int64 `json:"emitted,omitempty"`
	// Table is a hash of the table's name, since one topic can carry several tables. It is 0 if the name is missing.
	Table uint32 `json:"table,omitempty"`
	Kind  Kind   `json:"kind,omitempty"`
}

// Kind says how the connector came by a row. The numbers are stored.
type Kind byte

// The kinds.
const (
	Streamed    Kind = iota // from the database's log
	Snapshot                // from a reading of the whole table
	Incremental             // from a reading of a part of the table, beside the log
)

// Known reports whether the database has given the position. A tombstone's is not known, though it has a time.
func (p *Position) Known() bool { return len(p.Log) > 0 || p.Changed != 0 }

// IsZero reports whether the position says nothing at all.
func (p Position) IsZero() bool { return !p.Known() && p.Emitted == 0 && p.Kind == Streamed }

// Compare returns -1 if p is before q, 1 if it is after, and 0 if they are the same or it cannot be told.
//
// The database's position decides, with two exceptions. A snapshot's rows are not in the log, and a transaction that
// was open when it began has positions before it, so they go by the order of emission. And the numbering starts again
// after a failover or a restore, which shows when both other clocks contradict it. Neither clock would do alone: a
// message that is sent again is emitted late, and a long statement has the time at which it began.
func (p *Position) Compare(q *Position) int {
	const second = 1000
	emitted, changed := compareGiven(p.Emitted, q.Emitted), compareGiven(p.Changed, q.Changed)
	contradicted := changed == emitted && max(p.Changed-q.Changed, q.Changed-p.Changed) >= second
	if emitted != 0 && (p.Kind != Streamed || q.Kind != Streamed || contradicted) {
		return emitted
	}
	if len(p.Log) == 0 || len(q.Log) == 0 {
		return cmp.Or(emitted, changed)
	}
	// The log goes on from a snapshot's own position.
	return cmp.Or(bytes.Compare(p.Log, q.Log), emitted, cmp.Compare(min(q.Kind, Snapshot), min(p.Kind, Snapshot)))
}

func compareGiven(a, b int64) int {
	if a == 0 || b == 0 {
		return 0
	}
	return cmp.Compare(a, b)
}

// SameSnapshot reports whether both are rows of one snapshot of one table.
func (p *Position) SameSnapshot(q *Position) bool {
	return p.Kind == Snapshot && q.Kind == Snapshot && p.Table == q.Table && bytes.Equal(p.Log, q.Log)
}

// removedBy reports whether a row with this position is gone after a truncate, or after a snapshot's last row. A row
// with no position is from before the connector gave any.
func (p *Position) removedBy(cut *Position) bool {
	if p.Table != cut.Table && p.Table != 0 || p.SameSnapshot(cut) {
		return false
	}
	sign := p.Compare(cut)
	return sign < 0 || sign == 0 && !p.Known()
}

func (p Position) clone() Position {
	p.Log = bytes.Clone(p.Log)
	return p
}

// AppendLogNumber appends one of the numbers that a database's position consists of, so that the bytes sort as it does.
func AppendLogNumber(dst []byte, n uint64) []byte {
	size := (bits.Len64(n) + 7) / 8
	for dst = append(dst, byte(size)); size > 0; size-- {
		dst = append(dst, byte(n>>(8*(size-1))))
	}
	return dst
}

// Append appends the position's stored form.
func (p *Position) Append(dst []byte) []byte {
	dst = wire.AppendNumber(wire.AppendText(append(dst, byte(p.Kind)), p.Log), p.Changed)
	return wire.AppendNumber(wire.AppendNumber(dst, p.Emitted-1000*p.Changed), int32(p.Table))
}

// Read reads what Append wrote. Log is a part of the reader's bytes.
func (p *Position) Read(from *wire.Reader) {
	p.Kind, p.Log, p.Changed = Kind(from.Byte()), from.Text(), from.Number()
	p.Emitted, p.Table = from.Number()+1000*p.Changed, uint32(from.Number())
}
