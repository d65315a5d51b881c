package records

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/ordertally/ordertally/internal/files/mapping"
	"github.com/ordertally/ordertally/pkg/order"
)

// In a table whose rows are lines, a column of the user's own may be the order's or each line's. The orders that have
// several rows decide, for the whole table:
//
//	card, card or card, ""      a label of the order
//	tea, cups or "", tea        a label of each line
//	5, ""                       an amount of the order, on its first row
//	5, 7                        an amount of each line, whose sum is the order's
//	5, 5 and in another 8, 8    an amount of the order, which counts once
//	5, 5 and nothing else       either, so the user is asked

// placement is what has been decided for a column.
type placement struct {
	perLine  bool // each line has its own
	repeated bool // it is the order's and stands on several of its lines, so no line has it
	single   bool // no order has several lines, so an amount is both
}

// ownSpread is how a column's cells lie in the rows of one order.
type ownSpread struct {
	first  ownValue     // the first that is filled; of an amount, only on a line
	sum    order.Amount // of the lines
	stated ownValue     // an amount on the order's own row, apart from its lines
	cost   order.Amount // of the line of first
	// again says that a later line has the first value, and unlike that its cost is another.
	again, unlike, differs bool
	lines                  int32
	gap, later             bool // a cell is blank, and a line below the order's first row is filled
}

// isLine reports whether a row is one of its order's lines, and not the order's own row.
func (t *table) isLine(l *line) bool { return l.hasItem || !t.YieldsItems() || t.SumsLines() }

// joinOwn adds a row's own cells to its order's group.
func (t *table) joinOwn(g *group, l *line) {
	if len(t.own) == 0 || !t.hasLines() {
		return
	}
	below := g.own != nil
	if !below {
		g.own = make([]ownSpread, len(t.own))
	}
	for i, v := range l.own {
		s := &g.own[i]
		if t.isLine(l) {
			s.lines, s.later = s.lines+1, s.later || below && v.filled
		}
		switch {
		case !v.filled:
			s.gap = true
			continue
		case t.own[i].isAmount && !t.isLine(l):
			s.stated = v
			continue
		case !s.first.filled:
			s.first, s.cost = ownValue{true, strings.Clone(v.label), v.amount}, l.item.Cost
		case v.label != s.first.label || v.amount.Cmp(s.first.amount) != 0:
			s.differs = true
		default:
			s.again, s.unlike = true, s.unlike || !t.HasCost() || l.item.Cost.Cmp(s.cost) != 0
		}
		s.sum = s.sum.Add(v.amount)
	}
}

// witnesses counts the orders that show something, and keeps the earliest.
type witnesses struct {
	count int
	id    string
	line  int64
}

func (w *witnesses) add(shows bool, id string, g *group) {
	if !shows {
		return
	}
	if w.count++; w.count == 1 || g.kept < w.line {
		w.id, w.line = id, g.kept
	}
}

func (w witnesses) String() string { return fmt.Sprintf("order %q (line %d)", w.id, w.line) }

// placeOwn decides whose each column is, once the groups are whole.
func (t *table) placeOwn() error {
	for i := range t.own {
		if err := t.place(i); err != nil {
			return fmt.Errorf("%s %w", t.Label(t.own[i].index), err)
		}
	}
	return nil
}

func (t *table) place(i int) error {
	c := &t.own[i]
	var differing, gapped, same, telling, versions witnesses
	var later, several bool
	values := map[string]bool{} // up to two that lines of different costs share
	for id, g := range t.groups {
		if g.own == nil {
			continue
		}
		s := &g.own[i]
		repeats := s.again && !s.differs && !s.first.amount.IsZero()
		differing.add(s.differs && (!g.varies || c.owner != ofOrder), id, g)
		gapped.add(s.gap && s.first.filled, id, g)
		same.add(repeats, id, g)
		telling.add(repeats && s.unlike, id, g)
		versions.add(g.varies, id, g)
		if later, several = later || s.later, several || s.lines > 1; repeats && s.unlike && len(values) < 2 {
			values[s.first.amount.String()] = true
		}
	}
	c.single = !several && c.owner != ofOrder
	switch {
	case c.owner == ofOrder && !t.YieldsOrders():
		return fmt.Errorf("cannot be the order's, as %s says, since the table has only items", c.Flag)
	case c.owner == ofOrder && differing.count > 0:
		return fmt.Errorf("cannot be the order's, as %s says, since it differs within %s", c.Flag, differing)
	case c.owner == ofOrder:
		c.repeated = true
	case c.isAmount && versions.count > 0:
		return fmt.Errorf("cannot be added up, since %s has several versions: if it is the order's, add %s",
			versions, mapping.Flag{Name: "amount", Value: "order:" + c.name + "=" + c.Column})
	case c.owner == ofLine || !t.YieldsOrders():
		c.perLine = true
	case !c.isAmount:
		c.perLine = differing.count > 0 || gapped.count > 0 && later
	case same.count == 0 || differing.count > telling.count:
		c.perLine = later
	case differing.count == 0 && len(values) > 1:
		c.repeated = true
	default:
		return c.askOwner(fmt.Errorf("is the same on the lines of %s, and the file does not show whether it counts once", same))
	}
	if c.perLine && !c.isAmount && !t.YieldsItems() {
		return fmt.Errorf("belongs to lines, as in %s, but no lines are read: name their columns with --column goods-id=HEADER and --column cost=HEADER",
			cmp.Or(differing, gapped))
	}
	return nil
}

// giveOwn gives a row's order and item their labels and amounts. The group may be nil.
func (t *table) giveOwn(p *pass, g *group, l *line) {
	for i, v := range l.own {
		c, whole := &t.own[i], v
		if g != nil && g.own != nil && !g.varies {
			if whole = g.own[i].first; g.own[i].stated.filled {
				whole = g.own[i].stated
			} else if c.isAmount && !c.repeated {
				whole.amount = g.own[i].sum
			}
		}
		switch {
		case c.isAmount:
			if whole.filled {
				put(&l.order.Amounts, c.name, whole.amount)
			}
			if v.filled && !c.repeated {
				put(&l.item.Amounts, c.name, v.amount)
			}
		case c.perLine && v.filled:
			put(&l.item.Labels, c.name, v.label)
		case !c.perLine && whole.filled:
			put(&l.order.Labels, c.name, whole.label)
		}
		if c.isAmount && c.perLine && g != nil && g.bad != 0 && t.YieldsOrders() && !t.SumsLines() {
			p.warn("part of "+c.name, func() string {
				return fmt.Sprintf("the %s of order %q lacks that of its bad line %d", c.name, l.id, g.bad)
			})
		}
	}
	if l.quantityErr != nil {
		p.warn("quantity", func() string {
			return fmt.Sprintf("quantity %v; such quantities are left out, and the money counts", l.quantityErr)
		})
	}
}

func (t *table) describeOwn() (parts []string) {
	for _, c := range t.own {
		part := c.name + "=" + t.Label(c.index)
		if c.perLine {
			part += " (of each line)"
		} else if c.repeated {
			part += " (once an order)"
		}
		parts = append(parts, part)
	}
	return parts
}
