package tally

import (
	"bytes"
	"errors"
	"maps"
	"slices"
)

// A tally can be added while the pipeline runs. Each shard then fills it from its stored orders, in the order of their
// ids and a part in each step. An order is in the tally from the step that passes its id. So a change to an order that
// the fill has yet to reach leaves the tally alone, and any other changes it as usual.

// OwnTally is what a shard knows of one of the pipeline's own tallies.
type OwnTally struct {
	Counted string `json:"counted"`       // its name in Keys
	Digest  Digest `json:"digest,string"` // its share of the shard's, which goes when the tally is dropped

	Filling bool   `json:"filling,omitempty"`
	From    []byte `json:"from,omitempty"`   // the first order id that the fill has not passed
	Passed  int64  `json:"passed,omitempty"` // how many orders it has
}

func (t OwnTally) has(id []byte) bool { return !t.Filling || bytes.Compare(id, t.From) < 0 }

// ErrAmended says that the pipeline has other tallies than the plan.
var ErrAmended = errors.New("a tally has been added or dropped")

// Fills reports whether the shard has yet to put some of its orders into one of the pipeline's own tallies.
func (c Carried) Fills(id TableID) bool {
	own, begun := c.OwnTallies[id]
	return id >= FirstOwnID && (!begun || own.Filling)
}

// WithoutDropped returns what is carried once the tallies that the plan no longer has are gone, and their digest.
func (c Carried) WithoutDropped(plan Plan) (_ Carried, dropped Digest) {
	c.Keys, c.OwnTallies = maps.Clone(c.Keys), maps.Clone(c.OwnTallies)
	for id, own := range c.OwnTallies {
		if plan.indexOf(id) < 0 {
			dropped += own.Digest
			delete(c.Keys, own.Counted)
			delete(c.OwnTallies, id)
		}
	}
	return c, dropped
}

func (p *Plan) indexOf(id TableID) int {
	return slices.IndexFunc(p.Tallies, func(t Tally) bool { return t.ID == id })
}

// tallySet has a bit for each of the plan's tallies.
type tallySet uint64

// fill is a tally that is being filled, as it stood before the step and as it will after.
type fill struct {
	tally         tallySet
	before, after OwnTally
}

// tallied returns the tallies that have an order before the step, and those that have it after.
func (f *Fold) tallied(id []byte) (before, after tallySet) {
	before, after = f.ofOrders|f.ofLines, f.ofOrders|f.ofLines
	for i := range f.fills {
		if fill := &f.fills[i]; !fill.after.has(id) {
			before, after = before&^fill.tally, after&^fill.tally
		} else if !fill.before.has(id) {
			before &^= fill.tally
		}
	}
	return before, after
}

// fillTallies takes each fill one step further. It adds an empty message for each order that it passes, so that the step
// folds the order. Fills that were begun together stay at the same place, and so fold each order once.
func (f *Fold) fillTallies() error {
	f.fills, f.changes.OwnTallies = f.fills[:0], map[TableID]OwnTally{}
	for i, t := range f.config.Tallies {
		if t.ID < FirstOwnID {
			continue
		}
		before, begun := f.config.OwnTallies[t.ID]
		if !begun {
			before = OwnTally{Counted: t.Counted, Filling: true}
		}
		after := before
		if before.Filling {
			if same := slices.IndexFunc(f.fills, func(other fill) bool { return bytes.Equal(other.before.From, before.From) }); same >= 0 {
				after.Filling, after.From, after.Passed = f.fills[same].after.Filling, f.fills[same].after.From, f.fills[same].after.Passed
			} else if err := f.pass(&after); err != nil {
				return err
			}
			f.fills = append(f.fills, fill{1 << i, before, after})
		}
		f.changes.OwnTallies[t.ID] = after
	}
	return nil
}

func (f *Fold) pass(t *OwnTally) error {
	from, size := t.From, 0
	t.Filling, t.From = false, nil
	return f.state.Scan(Orders.ID, from, func(id, value []byte) bool {
		if t.Filling = size > f.config.Budget; t.Filling {
			t.From = bytes.Clone(id)
			return false
		}
		size, t.Passed = size+messageCost+len(value), t.Passed+1
		f.parts.Add(0, id, nil)
		return true
	})
}
