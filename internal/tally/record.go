package tally

import (
	"bytes"
	"cmp"
	"slices"
	"time"

	"github.com/ordertally/ordertally/internal/wire"
)

// record is all that an order's home knows of it. It is one value of Orders, so a step looks an order up once.
//
//	format, kindOrder
//	offsets   a text: for each tally by time, its table's id and the zone's offset from UTC at the order's created time
//	apart     a number: how many of the order's parts are stored in Parts
//	parts     rows, in order of section and key
//	deletes   rows: lastDelete and waitingItem, which few records have
//
// The offsets are stored because the order's money must leave the period that it went into, even on an aggregator
// whose rules for the zone are newer.
type record struct {
	id      []byte
	offsets []byte
	apart   int64
	parts   []Row

	// These decide whether a delete of the items takes effect. See deletes.go.
	lastDelete time.Time // of an order that has come back since
	waiting    []Row
}

// read adds what a value of Orders holds. The record's bytes are parts of the value's.
func (o *record) read(value []byte) error {
	kind, from, err := open(value)
	if err != nil {
		return err
	}
	o.offsets, o.apart = from.Text(), from.Number()
	for len(from.Rest) > 0 {
		o.parts = append(o.parts, Row{})
		last := len(o.parts) - 1
		o.parts[last].read(&from)
		switch row := &o.parts[last]; row.Section {
		case lastDelete:
			o.lastDelete, o.parts = row.UpdatedAt, o.parts[:last]
		case waitingItem:
			row.Section = Items
			o.waiting, o.parts = append(o.waiting, *row), o.parts[:last]
		}
	}
	if from.Failed || kind != kindOrder {
		return errUnreadable
	}
	return nil
}

// decodeRecord is read for a value that comes from Kafka.
func decodeRecord(id, value []byte, room []Row) (record, error) {
	o := record{id: id, parts: room}
	err := o.read(value)
	for i := range o.parts {
		if !o.parts[i].Cells.whole(true) {
			return o, errUnreadable
		}
	}
	return o, err
}

// append gives nil for a record that holds nothing.
func (o *record) append(dst []byte) []byte {
	if len(o.parts) == 0 && o.apart == 0 && len(o.waiting) == 0 {
		return nil
	}
	dst = wire.AppendNumber(wire.AppendText(append(dst, Format, kindOrder), o.offsets), o.apart)
	for i := range o.parts {
		dst = o.parts[i].append(dst, o.parts[i].Key, nil)
	}
	if !o.lastDelete.IsZero() {
		dst = (&Row{Section: lastDelete, UpdatedAt: o.lastDelete}).append(dst, nil, nil)
	}
	for _, row := range o.waiting {
		row.Section = waitingItem
		dst = row.append(dst, nil, nil)
	}
	return dst
}

func compareParts(a, b *Row) int {
	return cmp.Or(cmp.Compare(a.Section, b.Section), bytes.Compare(a.Key, b.Key))
}

// find returns where the part with a row's section and key is, or would be.
func find(parts []Row, row *Row) (place int, found bool) {
	for place = range parts {
		if sign := compareParts(&parts[place], row); sign >= 0 {
			return place, sign == 0
		}
	}
	return len(parts), false
}

// put sets a part, or takes it out if it is not to be remembered.
func put(parts []Row, row *Row) []Row {
	switch place, found := find(parts, row); {
	case found && row.remembered():
		parts[place] = *row
	case found:
		return slices.Delete(parts, place, place+1)
	case row.remembered():
		return slices.Insert(parts, place, *row)
	}
	return parts
}

// section returns the parts of one section, and where they begin.
func (o *record) section(s Section) (parts []Row, start int) {
	for start < len(o.parts) && o.parts[start].Section < s {
		start++
	}
	end := start
	for end < len(o.parts) && o.parts[end].Section == s {
		end++
	}
	return o.parts[start:end:end], start
}

// head returns the order's current version, or nil.
func (o *record) head() *Row {
	if heads, _ := o.section(Head); len(heads) > 0 {
		return &heads[len(heads)-1]
	}
	return nil
}

// clashes reports whether several rows stand for the order.
func (o *record) clashes() bool {
	heads, _ := o.section(Head)
	return len(heads) > 2 || len(heads) == 2 && heads[0].Counts()
}

// holdsLines reports whether the record has anything that max cost depends on.
func (o *record) holdsLines() bool {
	for i := range o.parts {
		if part := &o.parts[i]; part.isLine() || part.Section == Head && part.Cells.Has(Line) {
			return true
		}
	}
	return len(o.waiting) > 0
}

// offsetIn returns the zone's offset that a record stores for a tally, in seconds.
func offsetIn(offsets []byte, t *Table) (seconds int64, stored bool) {
	for from := (wire.Reader{Rest: offsets}); len(from.Rest) > 0; {
		if id, offset := from.Byte(), from.Number(); id == t.ID {
			return offset, true
		}
	}
	return 0, false
}
