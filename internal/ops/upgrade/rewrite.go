package upgrade

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/ordertally/ordertally/internal/migrate"
	"github.com/ordertally/ordertally/internal/murmur2"
	"github.com/ordertally/ordertally/internal/ops/stored"
	"github.com/ordertally/ordertally/internal/tally"
)

// The first byte of a value in the sorter of the tallies says what the rest is.
const (
	isDelta  = 'd' // what some orders add to the group
	isStored = 's' // a table's id, and what it holds for the group
)

// chunk computes some keys anew. The ordinary fold does that, from messages and an empty state, and what it writes is
// then compared with what is stored.
type chunk struct {
	fold   tally.Fold
	plan   tally.Plan
	stored map[place][]byte
}

type place struct {
	table *tally.Table
	key   string
}

func newChunk(plan tally.Plan) *chunk {
	c := &chunk{plan: plan, stored: map[place][]byte{}}
	c.fold.Reset(tally.Config{Shards: 1, Plan: plan})
	return c
}

func (c *chunk) replaces(table *tally.Table, key string, stored []byte) {
	if len(stored) > 0 {
		c.stored[place{table, key}] = bytes.Clone(stored)
	}
}

// finish passes on each key that the fold has written, and then each stored one that it has not, with no value.
func (c *chunk) finish(set func(table *tally.Table, key, stored, value []byte) error) (holdsLines bool, err error) {
	changes, err := c.fold.Finish(nil) // an empty state is never asked
	if err != nil {
		return false, err
	}
	changes.EachWrite(func(table *tally.Table, key, value []byte) {
		if err == nil {
			err = set(table, key, c.stored[place{table, string(key)}], value)
		}
		delete(c.stored, place{table, string(key)})
	})
	if err != nil {
		return false, err
	}
	for at, stored := range c.stored {
		if err := set(at.table, []byte(at.key), stored, nil); err != nil {
			return false, err
		}
	}
	holdsLines = changes.HoldsLines
	clear(c.stored)
	c.fold.Reset(tally.Config{Shards: 1, Plan: c.plan})
	return holdsLines, nil
}

// orderRewrite is the rewriting of one shard's orders and rows.
type orderRewrite struct {
	*upgrade
	shard  *shard
	orders *chunk
	// counter adds up the shard's orders. It is home to no group, so it forwards all its sums.
	counter tally.Fold
	bytes   int // of the keys and values since the last commit
}

// rewriteOrders writes a shard's orders and rows in the new format, and notes what they add to the tallies and what
// the shard's part of those holds. An order's values change in one transaction, so each is wholly old or wholly new.
func (u *upgrade) rewriteOrders(ctx context.Context, s *shard) error {
	var state stored.Shard
	defer state.Close()
	if err := state.Read(ctx, u.pipeline, s.number, u.pipeline.Tables); err != nil {
		return err
	}
	r := &orderRewrite{upgrade: u, shard: s, orders: newChunk(u.plan)}
	s.checkpoint.CurrencyOrders = nil
	r.beginCounting()
	err := state.Each(ctx, func(key string, values *stored.Values) error {
		if err := cmp.Or(r.takeRow(key, values), r.takeOrder(key, values)); err != nil {
			return fmt.Errorf("key %q: %w", key, err)
		}
		for _, t := range u.plan.Tallies {
			if value := values[t.ID]; len(value) > 0 {
				u.sums.Add(key, append([]byte{isStored, t.ID}, value...))
			}
		}
		if r.bytes+r.orders.fold.Bytes()+r.counter.Bytes() < commitBytes {
			return nil
		}
		return r.commit(ctx)
	})
	if err != nil {
		return err
	}
	return r.commit(ctx)
}

func (r *orderRewrite) beginCounting() {
	r.counter.Reset(tally.Config{Shard: -1, Shards: 1, Plan: r.plan, Carried: tally.Carried{CurrencyOrders: r.shard.checkpoint.CurrencyOrders}})
}

func (r *orderRewrite) takeRow(key string, values *stored.Values) error {
	old := values[tally.Rows.ID]
	if !tally.Superseded(old) {
		return nil
	}
	newKey, value, err := migrate.Row(key, old)
	r.shard.set(tally.Rows, []byte(key), old, nil)
	r.shard.set(tally.Rows, newKey, nil, value)
	r.bytes += 2*len(key) + len(value)
	return err
}

func (r *orderRewrite) takeOrder(id string, values *stored.Values) error {
	record, lines, cost := values[tally.Orders.ID], values[tally.Parts.ID], values[tally.MaxCost.ID]
	if len(record) > 0 && !tally.Superseded(record) {
		return r.counter.Recount([]byte(id), record)
	} else if len(lines) > 0 && !tally.Superseded(lines) {
		return nil // it is a part that an earlier attempt has written
	}
	r.shard.checkpoint.Undated = r.shard.checkpoint.Undated || migrate.Undated(record)
	messages, err := migrate.Order(record, lines, cost)
	for _, message := range messages {
		err = cmp.Or(err, r.orders.fold.Shuffled([]byte(id), message))
	}
	for _, table := range []*tally.Table{tally.Orders, tally.Parts, tally.MaxCost} {
		r.orders.replaces(table, id, values[table.ID])
	}
	return err
}

func (r *orderRewrite) commit(ctx context.Context) error {
	holdsLines, err := r.orders.finish(func(table *tally.Table, key, stored, value []byte) error {
		if table.Tally == nil {
			r.shard.set(table, key, stored, value)
		}
		if table == tally.Orders && value != nil {
			return r.counter.Recount(key, value)
		}
		return nil
	})
	if err != nil {
		return err
	}
	counted, err := r.counter.Finish(nil)
	if err != nil {
		return err
	}
	for _, bundle := range counted.Forwards() {
		for group, delta := range tally.Unbundle(bundle.Value) {
			if len(group) > 0 { // the others are receipts
				r.sums.Add(string(group), append([]byte{isDelta}, delta...))
			}
		}
	}
	c := &r.shard.checkpoint
	c.HoldsLines, c.CurrencyOrders, r.bytes = c.HoldsLines || holdsLines, counted.CurrencyOrders, 0
	r.beginCounting()
	if err := r.sums.Err(); err != nil {
		return err
	}
	return r.shard.commit(ctx, "upgrade-orders")
}

// rewriteTallies writes each group whose topic holds something else than its orders add up to.
func (u *upgrade) rewriteTallies(ctx context.Context) error {
	groups := newChunk(u.plan)
	commit := func() error {
		changed := map[*shard]bool{}
		_, err := groups.finish(func(table *tally.Table, key, stored, value []byte) error {
			home := u.shards[murmur2.Partition(key, u.pipeline.Shards)]
			home.set(table, key, stored, value)
			changed[home] = changed[home] || !bytes.Equal(stored, value)
			return nil
		})
		for _, s := range u.shards {
			if changed[s] && err == nil {
				err = s.commit(ctx, "upgrade-tallies")
			}
		}
		return err
	}
	err := u.sums.Groups(ctx, u.progress.Of("summing the tallies"), func(group string, values iter.Seq[[]byte]) error {
		for value := range values {
			if value[0] == isStored {
				i := slices.IndexFunc(u.plan.Tallies, func(t tally.Tally) bool { return t.ID == value[1] })
				groups.replaces(u.plan.Tallies[i].Table, group, value[2:])
			} else if err := groups.fold.Shuffled([]byte(group), value[1:]); err != nil {
				return err
			}
		}
		if groups.fold.Bytes() < commitBytes {
			return nil
		}
		return commit()
	})
	if err != nil {
		return err
	}
	return commit()
}
