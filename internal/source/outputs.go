package source

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/ordertally/ordertally/internal/jsonscan"
	"github.com/ordertally/ordertally/internal/tally"
	"github.com/ordertally/ordertally/pkg/order"
)

// output is a field whose value goes to a cell of the row.
type output struct {
	field
	cell     tally.Field
	ranked   bool // other tables can give it too, or this one is a join
	required bool

	added, subtracted []field // the terms, if it is a sum
}

func newOutput(f *finder, name string, cell tally.Field, refs []Ref, zone *time.Location) output {
	o := output{field: newField(f, name, refs, zone), cell: cell, ranked: len(refs) > 0 && refs[0].rank > 0}
	if len(refs) == 1 {
		for _, term := range refs[0].Add {
			o.added = append(o.added, newField(f, name, term, zone))
		}
		for _, term := range refs[0].Subtract {
			o.subtracted = append(o.subtracted, newField(f, name, term, zone))
		}
	}
	return o
}

// newOutputs compiles some fields, in the order of their names.
func newOutputs(f *finder, fields map[string][]Ref, cellOf func(name string) tally.Field, zone *time.Location) (outputs []output) {
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		outputs = append(outputs, newOutput(f, name, cellOf(name), fields[name], zone))
	}
	return outputs
}

// rank returns that of the place which an output's value has just been read from. It reports whether there is one.
func (r *values) rank(o *output) (rank byte, given bool) {
	if !o.ranked {
		return 0, true
	} else if o.added != nil || o.subtracted != nil {
		return o.places[0].rank, true
	} else if p, _ := r.pick(&o.field, "", false); p != nil {
		return p.rank, true
	}
	return 0, false
}

func (r *values) addAmount(o *output) {
	a := r.money(o, o.cell)
	if rank, given := r.rank(o); given {
		r.cells = r.cells.WithRanked(o.cell, rank, a)
	}
}

// money reads an amount, or sums its terms, of which a blank one adds 0.
func (r *values) money(o *output, kept tally.Field) (sum order.Amount) {
	required := o.required && !o.ranked
	if o.added == nil && o.subtracted == nil {
		return r.amount(&o.field, kept, required)
	}
	given := false
	term := func(f *field) order.Amount {
		if !slices.ContainsFunc(f.places, func(p place) bool { return !p.Null() && string(p.Raw) != `""` }) {
			return order.Amount{}
		}
		given = true
		return r.amount(f, "", true)
	}
	for i := range o.added {
		sum = sum.Add(term(&o.added[i]))
	}
	for i := range o.subtracted {
		sum = sum.Sub(term(&o.subtracted[i]))
	}
	if !given && required {
		r.fail(&missingError{o.name, o.places[0].Paths()[0]})
	} else if err := sum.Validate(); err != nil {
		r.fail(fmt.Errorf("%s %.60q %w", o.name, sum, err))
	}
	return sum
}

func (r *values) addText(o *output, kind textKind) {
	if text := r.text(&o.field, o.cell); len(text) > 0 {
		normal, err := kind.normalize(text)
		if err != nil && o.cell != tally.Address {
			err = fmt.Errorf("%s: %w", o.name, err)
		}
		if r.fail(err); string(normal) != tally.None {
			r.addValue(o, normal)
		}
	}
}

func (r *values) addValue(o *output, value []byte) {
	if !o.ranked {
		r.cells = r.cells.WithValue(o.cell, value)
		return
	}
	value = append(r.idRoom[:0], value...) // finding the rank reads the text again
	rank, _ := r.rank(o)
	r.cells = r.cells.WithRank(rank).WithValue(o.cell, value)
}

// addReference adds the key of the row that this one names.
func (r *values) addReference(o *output) {
	p, text := r.pick(&o.field, o.cell, false)
	if p == nil {
		return
	}
	var room [64]byte
	key := appendLookupKey(room[:0], p.Value, text)
	if len(key) > order.MaxTextBytes {
		r.wrong(&o.field, p, "is too long for a key")
		return
	}
	r.cells = r.cells.WithRank(p.rank).WithValue(o.cell, key)
}

// appendLookupKey appends the key by which a lookup knows a row, from the row's own or from a column that names it.
func appendLookupKey(dst []byte, v jsonscan.Value, text []byte) []byte {
	if id, ok := idText(v, text, false); ok {
		text = id
	}
	return tally.AppendKeyValue(dst, text)
}

// compiledCondition is a joinedCondition, compiled.
type compiledCondition struct {
	joinedCondition
	condition
}

func compileConditions(f *finder, conditions []joinedCondition) (compiled []compiledCondition) {
	for _, c := range conditions {
		own := f
		if c.ofOrder {
			own = new(finder) // it reads no message, so it finds nothing
		}
		compiled = append(compiled, compiledCondition{c, newMatcher(own, c.match)[0]})
	}
	return compiled
}

// addOutcome adds whether a condition lets the order count. A joined row's outcome outranks the order's own, which
// stands for having no such row.
func (r *values) addOutcome(c *compiledCondition) {
	holds, leftOut := c.holds()
	outcome := tally.Cell{Field: []byte(c.cell), Rank: 1}
	if holds == c.excludes {
		outcome.Value = []byte(tally.Excludes)
	}
	switch {
	case leftOut:
		r.leaveOut(c.cell)
	case c.ofOrder:
		outcome.Rank++
		fallthrough
	case !c.paths.value().Null():
		r.cells = r.cells.With(outcome)
	}
}
