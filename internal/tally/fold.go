// Package tally holds the rules: what is admitted, the tables, and the fold. It does no I/O and reads no clock.
//
// A message becomes a Row. An order is put together at its home from all of its rows, and every result follows from
// whole orders: max cost ranks an order's lines, and each tally takes out the order as it was and puts it in as it is.
//
// The fold computes one step of a shard: rows and stored state go in, and changes come out. The caller's duties, in
// order:
//
//  1. Call Reset.
//  2. Pass each message of the input to Take, and each forwarded message to Shuffled, in log order within each partition.
//  3. Call Finish.
//  4. Commit the Changes, the dead letters and the new positions in one transaction.
//  5. Only then apply Changes.Writes to the state that the next step will read.
package tally

import (
	"bytes"
	"maps"
	"slices"
	"time"

	"github.com/ordertally/ordertally/internal/keysort"
	"github.com/ordertally/ordertally/internal/lifecycle"
	"github.com/ordertally/ordertally/internal/murmur2"
	"github.com/ordertally/ordertally/internal/wire"
	"github.com/ordertally/ordertally/pkg/order"
)

// Plan is what a pipeline computes.
type Plan struct {
	Tallies  []Tally
	Currency string // of the orders that name none
	// Declared is how many tallies of its own the generation has ever had.
	Declared int
	// KeepsLines says that every line is stored, and that each item has a lineId.
	KeepsLines bool
	// LinesNeedOrder says that an order's lines count only while the order does.
	LinesNeedOrder bool
	// Topics names the topic of each section that reads a database's log.
	Topics []string
	// Lookups lists their sections, each after the one whose row names its key.
	Lookups []Section
	Answers lifecycle.Answers
}

// Tally is a tally's table, with the zone of its period if it has one.
type Tally struct {
	*Table
	Zone *time.Location
}

// Carried is what the fold carries from one step to the next besides the state. A checkpoint stores it.
type Carried struct {
	Keys           Keys           `json:"keys"`
	Relay          Relay          `json:"relay,omitzero"`
	CurrencyOrders CurrencyOrders `json:"currencyOrders,omitempty"`
	Found          Found          `json:"found,omitempty"`
	// OwnTallies has those of the pipeline's own that the shard has begun.
	OwnTallies map[TableID]OwnTally `json:"tallies,omitempty"`
	// HoldsLines says that some order's record has held a line. Until then an item needs no look at its order.
	HoldsLines bool `json:"holdsLines,omitempty"`
	// Seeding says that the shard has yet to receive the last of a backup. It must read no input until then.
	Seeding   bool            `json:"seeding,omitempty"`
	Lifecycle lifecycle.State `json:"lifecycle,omitzero"`
}

// After returns what is carried on from a step that began with c.
func (c Carried) After(step *Changes) Carried {
	next := step.Carried
	next.Keys = c.Keys.Add(step.Keys)
	return next
}

// HasWork reports whether a step would change something even with no message to read.
func (c Carried) HasWork(plan Plan) bool {
	fills := slices.ContainsFunc(plan.Tallies, func(t Tally) bool { return c.Fills(t.ID) })
	return !c.Seeding && (fills || c.FansOut() || c.Lifecycle.Scan != nil || c.Lifecycle.Answered(plan.Answers))
}

// Busy reports whether the results have yet to show something that the shard has already read.
func (c Carried) Busy() bool { return c.FansOut() || c.Lifecycle.Busy() }

// FansOut reports whether some orders have yet to be told of a change to a row that they name.
func (c Carried) FansOut() bool { return c.Keys[FanOuts.Counted] > 0 }

// Config says which shard of which pipeline folds.
type Config struct {
	Shard, Shards int32
	Plan
	Carried
	// ReachedEnds says that the shard has read as far as Lifecycle.Awaited asks.
	ReachedEnds bool
	// Budget is about how many bytes the step may add by itself, for work that goes on over many steps.
	Budget int
	// KeylessOrders says that some orders were stored without the keys of their rows.
	KeylessOrders bool
}

// State is the shard's state as of the last step.
type State interface {
	// Get returns a key's value, valid until the next call, or nil. Most calls come in key order.
	Get(table TableID, key []byte) ([]byte, error)
	// Scan passes a table's keys and values to visit, in order from the first at or after from, until it returns false.
	Scan(table TableID, from []byte, visit func(key, value []byte) bool) error
}

// Fold holds one step's messages, in the form in which they are forwarded. Its memory is reused from step to step.
type Fold struct {
	config   Config
	currency []byte // the pipeline's; nil if it has none
	state    State
	changes  Changes
	stopped  error // why the step must not be committed

	rows, parts, received keysort.Buffer // by their own key, by order id, and the deltas from other shards
	deltas                []deltas       // for each tally
	ofOrders, ofLines     tallySet
	fills                 []fill
	digests               [256]Digest // what the step adds to each table's
	bytes                 int
	bundles               [][]byte   // for each shard, the forwards that have yet to fill a record
	fannedOut             int        // bytes
	found                 [256]int64 // what the step adds to Found, by section
	gained                [256]int64 // how many keys each table has gained
	empty                 [256]bool  // which tables had none

	// These are room for the key that is being folded.
	order                                             record
	incoming, keyed                                   []Row
	left, came                                        []Row // the versions that the step replaces in Parts, and its changes there
	lines                                             []line
	sums                                              []sum
	amounts                                           []order.Amount
	asked                                             []subscription
	before, after                                     values
	costCells                                         Cells
	key, period, offsets, stored, storedCost, scratch []byte
}

// Reset begins a step.
func (f *Fold) Reset(config Config) {
	f.config, f.currency, f.bytes, f.gained = config, append([]byte(nil), config.Currency...), 0, [256]int64{}
	f.stopped, f.fannedOut, f.found = nil, 0, [256]int64{}
	f.scratch = slices.Grow(f.scratch[:0], 4<<10) // room for nearly any value
	f.rows.Reset()
	f.parts.Reset()
	f.received.Reset()
	f.changes.reset()
	f.deltas = slices.Grow(f.deltas[:0], len(config.Tallies))[:len(config.Tallies)]
	tables := append(slices.Clone(StateTables), MaxCost)
	f.ofOrders, f.ofLines, f.digests = 0, 0, [256]Digest{}
	for i, t := range config.Tallies {
		if t.Tally.OfLines() {
			f.ofLines |= 1 << i
		} else {
			f.ofOrders |= 1 << i
		}
		f.deltas[i].reset(t.Table, t.Zone)
		tables = append(tables, t.Table)
	}
	for _, table := range tables {
		f.changes.tables[table.ID], f.empty[table.ID] = table, config.Keys[table.Counted] == 0
	}
	f.changes.CurrencyOrders, f.changes.HoldsLines = CurrencyOrders{}, config.HoldsLines
	maps.Copy(f.changes.CurrencyOrders, config.CurrencyOrders)
	f.changes.Relay, f.bundles = config.Relay.sized(config.Shards), slices.Grow(f.bundles[:0], int(config.Shards))[:config.Shards]
	for home, bundle := range f.bundles {
		f.bundles[home] = bundle[:0]
	}
	if f.changes.Seeding, f.changes.Lifecycle = config.Seeding, config.Lifecycle.Clone(); config.ReachedEnds {
		f.changes.Lifecycle.ReachedEnds()
	}
}

// messageCost stands for what a message adds to a commit besides its key and value.
const messageCost = 48

// recordCost stands for the order's record, which a small joined row has written again.
const recordCost = 160

// Bytes estimates the size of what the step's messages will write. Most of an upstream message is not kept.
func (f *Fold) Bytes() int { return f.bytes }

// Input is a message of an input topic, read.
type Input struct {
	Rows []Row
	// Logged is what the message says about its table, if it comes from a database's log.
	Logged *lifecycle.Message
}

// Take takes a message of an input topic. One that is a dead letter has no rows, but may still say something about its
// table. An error is a *lifecycle.Stop.
func (f *Fold) Take(in Input) error {
	if in.Logged != nil {
		if repeats, err := f.changes.Lifecycle.Read(in.Logged); repeats || err != nil {
			return err
		}
	}
	for i := range in.Rows {
		f.Add(&in.Rows[i])
	}
	return nil
}

// Add takes one row.
func (f *Fold) Add(row *Row) {
	var here bool
	if len(row.Key) == 0 {
		here = f.sendPart(row)
	} else {
		here = f.sendKeyed(row)
	}
	if !here {
		f.changes.Counts.Strays++
	}
}

// sendPart keeps a row for its order, or forwards it to the order's home. It reports whether that is here.
func (f *Fold) sendPart(row *Row) (here bool) {
	home, message := f.home(row.OrderID), row.AppendPart(f.scratch[:0])
	if here = home == f.config.Shard; here {
		f.parts.Add(0, row.OrderID, message)
	} else {
		f.forward(home, row.OrderID, message)
	}
	f.bytes += messageCost + len(row.OrderID) + len(message)
	return here
}

// sendKeyed is sendPart for the home of the row's own key.
func (f *Fold) sendKeyed(row *Row) (here bool) {
	home, message := f.home(row.Key), row.AppendKeyed(f.scratch[:0])
	if here = home == f.config.Shard; here {
		f.keepKeyed(row.Key, row.Section, message)
	} else {
		f.forward(home, row.Key, message)
	}
	f.bytes += 2 * (messageCost + len(row.Key) + len(message)) // it is written as a row, and again in its order
	return here
}

func (f *Fold) keepKeyed(key []byte, section Section, message []byte) {
	f.key = append(append(f.key[:0], key...), byte(section))
	f.rows.Add(0, f.key, message)
}

// Shuffled takes a message that a shard has forwarded to this one. An error, here or from Finish, means that the
// pipeline is damaged.
func (f *Fold) Shuffled(key, value []byte) error {
	kind, from, err := open(value)
	switch {
	case err != nil:
		return err
	case kind == kindBundle:
		for key, value := range Unbundle(value) {
			if err := f.Shuffled(key, value); err != nil {
				return err
			}
		}
		return nil
	case kind == kindReceipt:
		return f.receive(&from)
	case kind == kindReport && f.changes.Lifecycle.Receive(from.Rest) == nil:
		return nil
	case f.home(key) != f.config.Shard:
		return errUnreadable
	}
	f.bytes += messageCost + len(key) + len(value)
	if kind == kindDelta {
		f.received.Add(0, key, from.Rest)
		return nil
	}
	var row Row
	if err := row.Decode(key, value); err != nil {
		return err
	} else if kind == kindPart {
		f.bytes += flagIf(row.Section >= FirstJoin, recordCost)
		f.parts.Add(0, key, value)
	} else {
		f.keepKeyed(key, row.Section, value)
	}
	return nil
}

// Recount puts a stored order into the tallies, which must not have it yet. The value is one of Orders.
func (f *Fold) Recount(id, value []byte) error {
	o, err := decodeRecord(id, value, f.order.parts[:0])
	if f.after.readOrder(&o); f.after.counts && err == nil {
		f.count(f.ofOrders, &f.after, nil, +1)
	}
	f.bytes += messageCost + len(value)
	return err
}

func (f *Fold) home(key []byte) int32 { return murmur2.Partition(key, f.config.Shards) }

// Finish folds the step's messages into the state. The changes are valid until Reset.
func (f *Fold) Finish(state State) (*Changes, error) {
	f.state = state
	if err := f.followTables(); err != nil {
		return nil, err
	}
	if err := f.fillTallies(); err != nil {
		return nil, err
	}
	if err := f.resumeFanOuts(); err != nil {
		return nil, err
	}
	// In key order, a key is looked up and written once a step, and the store is walked in one direction.
	if err := f.rows.EachKey(f.finishRow); err != nil {
		return nil, err
	}
	if err := f.parts.EachKey(f.finishOrder); err != nil {
		return nil, err
	}
	if f.stopped != nil {
		return nil, f.stopped
	}
	f.noteCurrencies()
	f.changes.Found = f.foundAfter()
	for _, delta := range f.received.All() {
		if err := f.takeDelta(delta.Key, &wire.Reader{Rest: delta.Value}); err != nil {
			return nil, err
		}
	}
	for i := range f.deltas {
		if err := f.finishTally(&f.deltas[i]); err != nil {
			return nil, err
		}
	}
	f.sendReceipts()
	f.changes.Keys = Keys{}
	for id, table := range f.changes.tables {
		if table != nil {
			f.changes.Keys[table.Counted] = f.gained[id]
			f.changes.Digest += f.digests[id]
		}
	}
	for id, own := range f.changes.OwnTallies {
		own.Digest += f.digests[id]
		f.changes.OwnTallies[id] = own
	}
	return &f.changes, nil
}

// get spares the look-ups in a table that holds nothing.
func (f *Fold) get(table *Table, key []byte) ([]byte, error) {
	if f.empty[table.ID] {
		return nil, nil
	}
	return f.state.Get(table.ID, key)
}

// write records a key's new value, nil to delete it, if that differs from the stored one.
func (f *Fold) write(table *Table, key, stored, value []byte) {
	if bytes.Equal(stored, value) {
		return
	}
	if len(stored) > 0 {
		f.gained[table.ID]--
		f.digests[table.ID] -= DigestOf(table.ID, key, stored)
	}
	if len(value) > 0 {
		f.gained[table.ID]++
		f.digests[table.ID] += DigestOf(table.ID, key, value)
	}
	f.changes.ByTableID.Set(table.ID, key, value)
}
