package tally

import (
	"bytes"
	"slices"
)

// TableID starts a table's keys in a local store.
type TableID = byte

// Table is one keyed table of a shard's state. A compacted topic is its changelog.
type Table struct {
	ID      TableID
	Name    string // of a result's files, download, route and database table
	Topic   string // the name of its topic, after the pipeline's prefix
	Prefix  string // starts its keys in a topic that it shares. No order id starts so, since it is not UTF-8
	Counted string // what a checkpoint calls the number of its keys

	// These describe a result. Its key is made of its first KeyColumns columns. Files and database tables have a row for
	// each key and currency, in the column at CurrencyColumn; that is -1 if there is no such column.
	Columns        []Column
	KeyColumns     int
	CurrencyColumn int

	// These describe a tally.
	Tally *Declaration
	Timed bool // it groups by a period

	by        []dimension
	sums      []Field
	spellings [][]byte // how a value begins each column's member
}

// Column is a member of a result's values.
type Column struct {
	Name, Member string // in files and in JSON
	Kind         Kind
}

// Kind is what a column holds.
type Kind int

// The kinds.
const (
	Text Kind = iota
	Money
	Count
)

// The tables that share the state topic.
var (
	// Orders holds each order's record.
	Orders = &Table{ID: 1, Topic: "state", Counted: "orders"}
	// Rows holds each row that has a key of its own, at the home of that key.
	Rows = &Table{ID: 4, Topic: "state", Prefix: "\xff", Counted: "rows"}
	// Parts holds the keyed parts of the orders that have too many for one record.
	Parts = &Table{ID: 5, Topic: "state", Prefix: "\xfe", Counted: "parts"}
	// Subscribers holds, at the home of each row that orders name, its key in Rows followed by the id of each of them.
	Subscribers = &Table{ID: 7, Topic: "state", Prefix: "\xfd", Counted: "subscribers"}
	// FanOuts holds, by their keys in Rows, the rows whose subscribers have yet to be told of a change.
	FanOuts = &Table{ID: 8, Topic: "state", Prefix: "\xfc", Counted: "fanOuts"}

	StateTables = []*Table{Orders, Rows, Parts, Subscribers, FanOuts}
)

func newResult(t Table) *Table {
	if t.Topic == "" {
		t.Topic = t.Name
	}
	for _, column := range t.Columns {
		t.spellings = append(t.spellings, []byte(`"`+column.Member+`":`))
	}
	return &t
}

// TableOf returns, of the tables that share a topic, the one that a key of the topic belongs to, and the key within it.
func TableOf(sharing []*Table, key []byte) (*Table, []byte) {
	for _, table := range sharing[1:] {
		if len(key) > 0 && key[0] == table.Prefix[0] {
			return table, key[1:]
		}
	}
	return sharing[0], key
}

// IsResult reports whether users read the table.
func (t *Table) IsResult() bool { return t.Columns != nil }

// PeriodColumn returns the place of a tally's period among its columns, or -1.
func (t *Table) PeriodColumn() int {
	return slices.IndexFunc(t.by, func(by dimension) bool { return by.period != nil })
}

// Header lists the names of a result's columns.
func (t *Table) Header() (names []string) {
	for _, column := range t.Columns {
		names = append(names, column.Name)
	}
	return names
}

// Check fails if a value, as the changelog holds it, is not one that a step writes for that key.
func (t *Table) Check(key, value []byte) (err error) {
	switch {
	case value == nil:
	case t.IsResult():
		err = t.checkResult(key, value)
	case Superseded(value):
	case t == Orders:
		var room [4]Row
		_, err = decodeRecord(key, value, room[:0])
	case t == Subscribers || t == FanOuts:
		var kind byte
		if kind, _, err = open(value); err == nil && (t != Subscribers || kind != kindSubscriber) && (t != FanOuts || kind != kindFanOut || len(value) < fanOutStart) {
			err = errUnreadable
		}
	default:
		err = new(Row).Decode(key, value)
	}
	return err
}

func (t *Table) checkResult(key, value []byte) error {
	var room [8][]byte
	cells, err := t.Cells(room[:0], value)
	if err != nil {
		return err
	}
	for row := range slices.Chunk(cells, len(t.Columns)) {
		if !t.figuresAreNumbers(row) {
			return errUnreadable
		}
	}
	var keyRoom [128]byte
	if !bytes.Equal(t.AppendKey(keyRoom[:0], cells[:t.KeyColumns]), key) {
		return errUnreadable
	}
	return nil
}
