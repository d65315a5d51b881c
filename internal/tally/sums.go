package tally

import (
	"bytes"
	"fmt"
	"slices"
	"time"

	"github.com/ordertally/ordertally/internal/keysort"
	"github.com/ordertally/ordertally/internal/wire"
	"github.com/ordertally/ordertally/pkg/order"
)

// groupEnd parts a group's key from a currency. No key has it, since it is not UTF-8.
const groupEnd = 0xff

// deltas holds a step's net change to each group and currency of one tally. So a group that many orders change is
// looked up and written once.
type deltas struct {
	table   *Table
	zone    *time.Location
	keys    keysort.Set // a group's key, groupEnd and a currency
	counts  []int64
	amounts []order.Amount // len(table.sums) for each place

	atHome []int32 // the places whose groups this shard holds
	sorter keysort.Sorter[[]byte]
}

func (d *deltas) reset(table *Table, zone *time.Location) {
	d.keys.Reset()
	d.table, d.zone, d.counts, d.amounts = table, zone, d.counts[:0], d.amounts[:0]
}

// add adds to the count at a key, and returns the amounts there for the caller to add to.
func (d *deltas) add(key []byte, count int64) []order.Amount {
	place, added := d.keys.Add(key)
	if added {
		d.counts, d.amounts = append(d.counts, 0), append(d.amounts, make([]order.Amount, len(d.table.sums))...)
	}
	d.counts[place] += count
	return d.amountsAt(place)
}

func (d *deltas) amountsAt(place int32) []order.Amount {
	return d.amounts[int(place)*len(d.table.sums):][:len(d.table.sums)]
}

func (d *deltas) at(place int32) (group []byte, delta sum) {
	key := d.keys.Key(place)
	end := bytes.LastIndexByte(key, groupEnd)
	return key[:end], sum{key[end+1:], d.counts[place], d.amountsAt(place)}
}

func (s *sum) isNothing() bool {
	return s.count == 0 && !slices.ContainsFunc(s.amounts, func(a order.Amount) bool { return !a.IsZero() })
}

// A forwarded delta is keyed by its group, and holds the table's id, the currency, the count and each amount.
func appendDelta(dst []byte, t *Table, delta *sum) []byte {
	dst = wire.AppendNumber(wire.AppendText(append(dst, Format, kindDelta, t.ID), delta.currency), delta.count)
	var room [16]byte
	for _, a := range delta.amounts {
		value, _ := a.AppendBinary(room[:0]) // never fails
		dst = wire.AppendText(dst, value)
	}
	return dst
}

// takeDelta adds a delta that another shard has forwarded.
func (f *Fold) takeDelta(group []byte, from *wire.Reader) error {
	id, currency := from.Byte(), from.Text()
	i := f.config.indexOf(id)
	if i < 0 && id >= FirstOwnID && int(id) >= FirstOwnID+f.config.Declared {
		return ErrAmended
	} else if i < 0 && id >= FirstOwnID {
		return nil // the tally has been dropped
	} else if i < 0 || bytes.IndexByte(currency, groupEnd) >= 0 {
		return errUnreadable
	}
	f.key = append(append(append(f.key[:0], group...), groupEnd), currency...)
	amounts := f.deltas[i].add(f.key, from.Number())
	for j := range amounts {
		var a order.Amount
		if a.UnmarshalBinary(from.Text()) != nil {
			return errUnreadable
		}
		amounts[j] = amounts[j].Add(a)
	}
	if !from.Done() {
		return errUnreadable
	}
	return nil
}

// noteCurrencies counts the step's own orders by currency. It must come before forwarded deltas are taken.
func (f *Fold) noteCurrencies() {
	d := &f.deltas[0]
	for place := range int32(len(d.counts)) {
		if _, delta := d.at(place); len(delta.currency) > 0 && delta.count != 0 {
			f.changes.CurrencyOrders.add(string(delta.currency), delta.count)
		}
	}
}

// finishTally applies the net change of each group that is at home here, and forwards the others'.
func (f *Fold) finishTally(d *deltas) error {
	d.atHome = d.atHome[:0]
	for place := range int32(len(d.counts)) {
		group, delta := d.at(place)
		switch home := f.home(group); {
		case delta.isNothing():
		case home == f.config.Shard:
			d.atHome = append(d.atHome, place)
		default:
			f.forward(home, group, appendDelta(f.scratch[:0], d.table, &delta))
		}
	}
	var last []byte
	var changes []sum // to the last group
	for _, entry := range d.sorter.Sort(len(d.atHome), func(i int32) []byte { return d.keys.Key(d.atHome[i]) }) {
		group, delta := d.at(d.atHome[entry.Place])
		if len(changes) > 0 && !bytes.Equal(group, last) {
			if err := f.addToGroup(d.table, last, changes); err != nil {
				return err
			}
			changes = changes[:0]
		}
		last, changes = group, append(changes, delta)
	}
	if len(changes) == 0 {
		return nil
	}
	return f.addToGroup(d.table, last, changes)
}

func (f *Fold) addToGroup(t *Table, group []byte, changes []sum) error {
	stored, err := f.get(t, group)
	sums := f.sums[:0]
	if stored != nil {
		sums, f.amounts, err = t.readSums(sums, f.amounts[:0], stored)
	}
	if err != nil {
		return err
	}
	for _, delta := range changes {
		i, found := slices.BinarySearchFunc(sums, delta.currency, func(s sum, currency []byte) int { return bytes.Compare(s.currency, currency) })
		if !found {
			sums = slices.Insert(sums, i, delta)
		} else {
			sums[i].count += delta.count
			for j, a := range delta.amounts {
				sums[i].amounts[j] = sums[i].amounts[j].Add(a)
			}
		}
		// Each shard's changes arrive in order and add up to real orders, so a sum is always that of real orders too.
		if sums[i].isNothing() {
			sums = slices.Delete(sums, i, i+1)
		} else if sums[i].count <= 0 {
			return fmt.Errorf("%w: %q in %s would have a count of %d, and the sums %v", ErrDamaged, group, t.Name, sums[i].count, sums[i].amounts)
		}
	}
	var value []byte
	if f.sums = sums; len(sums) > 0 {
		var room [6][]byte
		key, err := t.SplitKey(room[:0], group)
		if err != nil {
			return err
		}
		value = t.appendSums(f.scratch[:0], key, sums)
	}
	f.write(t, group, stored, value)
	return nil
}
