// Package tally holds the rules: what is admitted, the tables, and the fold. It does no I/O and reads no clock.
//
// The fold computes one step of a shard: records and stored state go in, and changes come out. The caller's duties, in
// order:
//
//  1. Call Reset.
//  2. Pass each admitted record to Order or Item, and each forwarded message to Shuffled, in log order within each
//     partition.
//  3. Call Finish.
//  4. Commit the Changes, the dead letters and the new positions in one transaction.
//  5. Only then apply Changes.Writes to the state that the next step will read.
package tally

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/ordertally/ordertally/internal/keysort"
	"github.com/ordertally/ordertally/internal/murmur2"
	"github.com/ordertally/ordertally/pkg/order"
)

// Config says which shard of which pipeline folds.
type Config struct {
	Shard, Shards  int32
	Format         int  // the one to write
	Keys           Keys // of the state
	CurrencyOrders CurrencyOrders
	Zone           *time.Location // of the daily totals; nil if there are none
	Currency       string         // of the orders that name none
	Relay          Relay
	Upgraded       bool // the shard has been in the first format
	OwnLines       bool // some order has had lines of its own
}

// State is the shard's state as of the last step.
type State interface {
	// Get returns a key's value, valid until the next call, or nil. Most calls come in key order.
	Get(table TableID, key string) ([]byte, error)
}

// Fold holds one step's messages, in the form in which they are forwarded. Its memory is reused from step to step.
type Fold struct {
	config          Config
	state           State
	versions        messages
	rows            messages
	edits           messages
	addresses, days deltas
	key             []byte
	sorter          keysort.Sorter[[]byte]
	sumSorter       keysort.Sorter[string]
	scratch         []byte
	keys            []int64 // how many each table has gained
	empty           []bool  // which tables had none
	forwardedTo     []bool
	bytes           int
	changes         Changes
}

// Reset begins a step.
func (f *Fold) Reset(config Config) {
	f.config, f.versions, f.rows, f.edits = config, f.versions.emptied(), f.rows.emptied(), f.edits.emptied()
	f.bytes, f.scratch = 0, slices.Grow(f.scratch[:0], 4<<10) // room for nearly any value
	f.addresses.reset()
	f.days.reset()
	f.keys, f.empty = make([]int64, len(Tables)), f.empty[:0]
	for _, table := range Tables {
		f.empty = append(f.empty, config.Keys[table.Counted] == 0)
	}
	f.changes.reset()
	f.changes.CurrencyOrders = CurrencyOrders{}
	maps.Copy(f.changes.CurrencyOrders, config.CurrencyOrders)
	f.changes.Relay, f.forwardedTo = config.Relay.sized(config.Shards), make([]bool, config.Shards)
}

// messageCost stands for what a message adds to a commit besides its text.
const messageCost = 100

// Bytes estimates the size of what the step's messages will write. Most of an upstream message is not kept.
func (f *Fold) Bytes() int { return f.bytes }

// Order takes a message of the orders topic. In the first format, only its Order counts, and that without its Items.
func (f *Fold) Order(in *OrderInput, origin *Origin) {
	f.noteCurrency(in.Currency)
	v := version{
		id: in.ID, header: newHeader(f.config.Format, in.Deleted, in.UpdatedAt, in.Change, origin),
		address: in.Address, currency: in.Currency, total: in.Total, paid: in.Paid, refund: in.Refund, createdAt: in.CreatedAt,
		day: dayOf(in.CreatedAt, f.config.Zone),
	}
	for _, line := range in.Items {
		v.dearest.offer(line)
	}
	f.bytes += messageCost + len(v.id) + len(v.address) + len(v.dearest.GoodsID) + v.originBytes()
	if !f.send(&f.versions, in.ID, v.append(f.scratch[:0])) {
		f.changes.Counts.Strays++
	}
}

// Item takes a message of the items topic.
func (f *Fold) Item(in *ItemInput, origin *Origin) {
	f.noteCurrency(in.Currency)
	line := order.Line{GoodsID: in.GoodsID, Cost: in.Cost}
	if f.bytes += messageCost + len(in.OrderID) + len(in.GoodsID); in.Line == "" {
		if !f.edit(&edit{kind: kindItem, id: in.OrderID, line: line, replaces: in.Replaces, at: in.OrderUpdatedAt}) {
			f.changes.Counts.Strays++
		}
		return
	}
	r := row{key: in.Line, header: newHeader(f.config.Format, in.Deleted, in.OrderUpdatedAt, in.Change, origin), id: in.OrderID, line: line, offset: origin.Offset}
	f.bytes += messageCost + len(r.key) + r.originBytes() // it is written as a row, and again in its order
	if !f.send(&f.rows, in.Line, r.append(f.scratch[:0])) {
		f.changes.Counts.Strays++
	}
}

// edit sends a change of an order's items to the order's home, and reports whether that is here.
func (f *Fold) edit(e *edit) (here bool) { return f.send(&f.edits, e.id, e.append(f.scratch[:0])) }

// send adds a message to those that wait here, or else forwards it to its key's home.
func (f *Fold) send(waiting *messages, key string, value []byte) (here bool) {
	home := f.home(key)
	if here = home == f.config.Shard; here {
		pack(waiting, home, key, value)
	} else {
		f.forward(home, key, value)
	}
	return here
}

// Shuffled takes a message that a shard has forwarded to this one. An error, here or when Finish reads the rest of the
// message, means that the pipeline is damaged.
func (f *Fold) Shuffled(key, value []byte) error {
	d, home := decoder{rest: value}, murmur2.Partition(key, f.config.Shards)
	keep := func(waiting *messages) {
		pack(waiting, home, key, value)
		d.rest = nil
	}
	f.bytes += messageCost + len(key) + len(value)
	switch d.kind() {
	case kindOrder:
		keep(&f.versions)
	case kindRow:
		keep(&f.rows)
	case kindItem, kindLine:
		keep(&f.edits)
	case kindReceipt:
		return cmp.Or(f.receive(&d), d.finish())
	case kindDelta:
		addDelta(&f.addresses, key, d.delta())
	case kindDayDelta:
		addDelta(&f.days, key, d.delta())
	default:
		d.fail(errUnreadable)
	}
	if home != f.config.Shard {
		d.fail(errUnreadable)
	}
	return d.finish()
}

func (f *Fold) noteCurrency(currency string) {
	if f.config.Format == FirstFormat && currency != "" && !slices.Contains(f.changes.Currencies, currency) {
		f.changes.Currencies = MergeCurrencies(f.changes.Currencies, []string{currency})
	}
}

func (f *Fold) home(key string) int32 { return murmur2.Partition(key, f.config.Shards) }

func (f *Fold) forward(home int32, key string, value []byte) {
	f.forwardedTo[home] = true
	pack(&f.changes.forwards, home, key, value)
}

// Finish folds the step's messages into the state. The changes are valid until Reset.
func (f *Fold) Finish(state State) (*Changes, error) {
	f.state = state
	for _, finish := range []func() error{f.finishOrders, f.finishRows, f.finishItems, f.finishAddresses, f.finishDays} {
		if err := finish(); err != nil {
			return nil, err
		}
	}
	f.sendReceipts()
	f.changes.Keys = Keys{}
	for i, table := range Tables {
		f.changes.Keys[table.Counted] = f.keys[i]
	}
	return &f.changes, nil
}

// get spares the look-ups in a table that the pipeline has no use for.
func (f *Fold) get(table *Table, key string) ([]byte, error) {
	if f.empty[table.ID-1] {
		return nil, nil
	}
	return f.state.Get(table.ID, key)
}

// write records a key's new value, nil to delete it, if that differs from the stored one.
func (f *Fold) write(table *Table, key string, stored, value []byte) {
	switch {
	case bytes.Equal(stored, value):
		return
	case len(stored) == 0:
		f.keys[table.ID-1]++
	case value == nil:
		f.keys[table.ID-1]--
	}
	pack(&f.changes.writes, int32(table.ID), key, value)
	written := f.changes.writes.key(int32(len(f.changes.writes.heads) - 1))
	if len(stored) > 0 {
		f.changes.Digest -= DigestOf(table.ID, written, stored)
	}
	if value != nil {
		f.changes.Digest += DigestOf(table.ID, written, value)
	}
}
