package tally

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/ordertally/ordertally/pkg/order"
)

// deltas holds a step's net change at each key of a table of sums.
type deltas struct {
	places map[string]int32
	sums   []order.AddressTotal // with the key for their Address
}

func (d *deltas) reset() {
	if clear(d.sums); d.places == nil {
		d.places = map[string]int32{}
	}
	clear(d.places)
	d.sums = d.sums[:0]
}

func addDelta[K string | []byte](d *deltas, key K, delta order.AddressTotal) {
	if place, known := d.places[string(key)]; known {
		add(&d.sums[place], &delta)
		return
	}
	delta.Address = string(key)
	d.places[delta.Address], d.sums = int32(len(d.sums)), append(d.sums, delta)
}

func add(sum, delta *order.AddressTotal) {
	sum.Orders += delta.Orders
	sum.Total, sum.Paid, sum.Refund = sum.Total.Add(delta.Total), sum.Paid.Add(delta.Paid), sum.Refund.Add(delta.Refund)
}

func isNothing(t *order.AddressTotal) bool {
	return t.Orders == 0 && t.Total.IsZero() && t.Paid.IsZero() && t.Refund.IsZero()
}

func (f *Fold) putIn(v *version) {
	if v.counts() {
		f.count(v, order.AddressTotal{Orders: 1, Total: v.total, Paid: v.paid, Refund: v.refund})
	}
}

func (f *Fold) takeOut(v *version) {
	if v.counts() {
		var zero order.Amount
		f.count(v, order.AddressTotal{Orders: -1, Total: zero.Sub(v.total), Paid: zero.Sub(v.paid), Refund: zero.Sub(v.refund)})
	}
}

// count adds a change to every sum that an order is part of.
func (f *Fold) count(v *version, delta order.AddressTotal) {
	addDelta(&f.addresses, v.address, delta)
	if f.config.Zone != nil {
		f.key = append(v.day.append(f.key[:0]), '|')
		f.key = append(append(append(f.key, cmp.Or(v.currency, f.config.Currency)...), '|'), v.address...)
		addDelta(&f.days, f.key, delta)
	}
	if v.currency != "" && v.format > FirstFormat {
		f.changes.CurrencyOrders.add(v.currency, delta.Orders)
	}
}

func (f *Fold) finishAddresses() error {
	return f.finishSums(AddressTotals, kindDelta, f.addresses.sums, func(dst []byte, address string, sum order.AddressTotal) []byte {
		sum.Address = address
		return sum.AppendJSON(dst)
	})
}

func (f *Fold) finishDays() error {
	return f.finishSums(DailyTotals, kindDayDelta, f.days.sums, func(dst []byte, key string, sum order.AddressTotal) []byte {
		day, rest, _ := strings.Cut(key, "|")
		currency, address, _ := strings.Cut(rest, "|")
		return order.DailyTotal{
			Day: day, Currency: currency, Address: address, Total: sum.Total, Orders: sum.Orders, Paid: sum.Paid, Refund: sum.Refund,
		}.AppendJSON(dst)
	})
}

type sumEncoder func(dst []byte, key string, sum order.AddressTotal) []byte

// finishSums applies the net change of each key that is at home here, and forwards the others'.
func (f *Fold) finishSums(table *Table, kind byte, changes []order.AddressTotal, encode sumEncoder) error {
	here := changes[:0]
	for i := range changes {
		switch delta, home := &changes[i], f.home(changes[i].Address); {
		case isNothing(delta):
		case home == f.config.Shard:
			here = append(here, *delta)
		default:
			f.forward(home, delta.Address, appendDelta(f.scratch[:0], kind, delta))
		}
	}
	for _, e := range f.sumSorter.Sort(len(here), func(place int32) string { return here[place].Address }) {
		if err := f.addToSum(table, &here[e.Place], encode); err != nil {
			return err
		}
	}
	return nil
}

func (f *Fold) addToSum(table *Table, delta *order.AddressTotal, encode sumEncoder) error {
	key := delta.Address
	stored, err := f.get(table, key)
	if err != nil {
		return err
	}
	var sum order.AddressTotal
	if stored != nil {
		if err := sum.UnmarshalJSON(stored); err != nil {
			return fmt.Errorf("%w: %w", errUnreadable, err)
		}
	}
	add(&sum, delta)

	// Each shard's changes arrive in order and add up to real orders, so a sum is always that of real orders too.
	var value []byte
	if sum.Orders > 0 {
		value = encode(f.scratch[:0], key, sum)
	} else if !isNothing(&sum) {
		return fmt.Errorf("%w: %q in %s would have %d orders and a total of %s", ErrDamaged, key, table.Name, sum.Orders, sum.Total)
	}
	f.write(table, key, stored, value)
	return nil
}
