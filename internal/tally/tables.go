package tally

import (
	"bytes"
	"slices"

	"github.com/ordertally/ordertally/internal/jsonscan"
	"github.com/ordertally/ordertally/pkg/order"
)

// TableID starts a table's keys in a local store.
type TableID = byte

// Table is one keyed table of a shard's state. A compacted topic is its changelog.
type Table struct {
	ID      TableID
	Name    string // of its topic, after the prefix; also of a result's files, download and database table
	Prefix  string // starts its keys in a topic that it shares. No id starts so, since it is not UTF-8
	Counted string // what a checkpoint calls the number of its keys

	// A result's values are JSON objects with these members. Its key is the first KeyColumns of them, joined by "|".
	Columns    []Column
	KeyColumns int

	check func(value []byte) error // for a table that is not a result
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

var sums = []Column{{"total", "total", Money}, {"orders", "orders", Count}, {"paid", "paid", Money}, {"refund", "refund", Money}}

// The tables. Topics, restores, the view, files, downloads and verify all go by these rows, so a new result is a row
// here and its rule.
var (
	Orders  = &Table{ID: 1, Name: "state", Counted: "orders", check: func(v []byte) error { _, err := decodeVersion("", v); return err }}
	Rows    = &Table{ID: 4, Name: "state", Prefix: "\xff", Counted: "rows", check: func(v []byte) error { _, err := decodeRow("", v); return err }}
	Baskets = &Table{ID: 5, Name: "state", Prefix: "\xfe", Counted: "baskets", check: func(v []byte) error { _, err := decodeBasket(v); return err }}

	MaxCost = &Table{
		ID: 2, Name: "max-cost", Counted: "maxCosts", KeyColumns: 1,
		Columns: []Column{{"order_id", "orderId", Text}, {"goods_id", "goodsId", Text}, {"cost", "cost", Money}},
	}
	AddressTotals = &Table{
		ID: 3, Name: "address-totals", Counted: "addresses", KeyColumns: 1,
		Columns: append([]Column{{"address", "address", Text}}, sums...),
	}

	DailyTotals = &Table{
		ID: 6, Name: "daily-totals", Counted: "days", KeyColumns: 3,
		Columns: append([]Column{{"day", "day", Text}, {"currency", "currency", Text}, {"address", "address", Text}}, sums...),
	}

	// Tables lists them by id, from 1.
	Tables = []*Table{Orders, MaxCost, AddressTotals, Rows, Baskets, DailyTotals}
)

// TablesOf returns the tables of a pipeline that has daily totals, or has not.
func TablesOf(daily bool) []*Table {
	return slices.DeleteFunc(slices.Clone(Tables), func(t *Table) bool { return t == DailyTotals && !daily })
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

// Header lists the names of a result's columns.
func (t *Table) Header() (names []string) {
	for _, column := range t.Columns {
		names = append(names, column.Name)
	}
	return names
}

// spellings holds, for each table, how its values begin each member.
var spellings = func() [][][]byte {
	all := make([][][]byte, len(Tables))
	for i, table := range Tables {
		for _, column := range table.Columns {
			all[i] = append(all[i], []byte(`"`+column.Member+`":`))
		}
	}
	return all
}()

// Cells appends the text of each column of a result's value.
func (t *Table) Cells(dst [][]byte, value []byte) ([][]byte, error) {
	s := jsonscan.New(value)
	whole := s.Enter('{')
	for _, spelling := range spellings[t.ID-1] {
		named := s.MemberIs(spelling)
		text, ok := s.Value().Text(nil)
		dst, whole = append(dst, text), whole && named && ok
	}
	if _, more := s.Member(); more || !whole || s.Finish() != nil {
		return dst, errUnreadable
	}
	return dst, nil
}

// Check fails if a value, as the changelog holds it, is not one that a step writes for that key.
func (t *Table) Check(key, value []byte) error {
	switch {
	case value == nil:
		return nil
	case t.check != nil:
		return t.check(value)
	}
	var room [8][]byte
	cells, err := t.Cells(room[:0], value)
	for i, column := range t.Columns {
		if column.Kind != Text && new(order.Amount).UnmarshalText(cells[i]) != nil {
			err = errUnreadable
		}
	}
	named := cells[0]
	if t.KeyColumns > 1 {
		named = bytes.Join(cells[:t.KeyColumns], []byte("|"))
	}
	if !bytes.Equal(named, key) {
		return errUnreadable
	}
	return err
}
