package records

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"
	"unique"

	"github.com/ordertally/ordertally/internal/field"
	"github.com/ordertally/ordertally/internal/files/mapping"
	"github.com/ordertally/ordertally/internal/files/rows"
	"github.com/ordertally/ordertally/pkg/order"
)

// ErrOtherLine rejects a good row because another of its order is bad.
var ErrOtherLine = errors.New("is left out whole")

// group is what the rows of one order id say together. An id with a single row has none.
type group struct {
	total     order.Amount
	goodsless order.Amount // the part of a sum of lines that comes from rows with no goods
	refunds   *refunds     // nil if it has no such row
	money     [2]spread    // paid and refund
	address   unique.Handle[string]
	currency  unique.Handle[string] // set only in a mixed table of lines
	own       []ownSpread
	updatedAt time.Time // the newest
	firstAt   time.Time // of the first row with a total

	// Line numbers, or 0: of the first row with a total, the first bad row, and the first that the filters left out and kept.
	first, bad, skipped, kept int64
	// moved says that rows name different addresses, and varies that they have different totals.
	moved, varies, totalIsCost bool
	// totalAgain says that a line repeats the total.
	totalAgain bool
	hasItem    bool
	clash      bool // its lines name different currencies
}

// spread is an amount that may be each line's own, or the order's repeated on every line.
type spread struct {
	sum, first order.Amount
	seen       bool
	// couldAdd says that a later line repeats it, though it is small enough to be that line's own.
	couldAdd bool
}

// group makes the pass that gathers the rows of each repeated id.
func (t *table) group(ids *idSet) error {
	if !t.grouped {
		return nil
	}
	t.groups = map[string]*group{}
	return each(t, t.readLine(ids, true), func(s *step[line]) error {
		l := &s.worked
		if !l.repeated || s.skipped != "" && !s.byFlag {
			return nil
		}
		g := t.groups[l.id]
		if g == nil {
			g = &group{address: unique.Make(order.NoAddress)}
			t.groups[strings.Clone(l.id)] = g
		}
		if s.byFlag {
			g.skipped = cmp.Or(g.skipped, s.Line)
			return nil
		} else if s.err == nil && t.leftOut(g, &s.Row) != "" {
			return nil
		}
		switch g.kept = cmp.Or(g.kept, s.Line); {
		case s.err != nil || l.err != nil:
			g.bad = cmp.Or(g.bad, s.Line)
		case t.YieldsOrders():
			return t.join(g, &s.Row, l)
		}
		return nil
	})
}

// join adds a row to its order's group. Take two rows of one order, with costs of 5 and 7:
//
//	no total column     the total is 12, the sum of the lines
//	totals 13 and ""    the total is 13: the order's fields stand on one row
//	totals 13 and 13    the total is 13, once
//	totals 5 and 7      each could be the line's or a version of the order's, so the user is asked
//	totals 13 and -5    the total is 8: a negative row is a refund of its sale
//	paid 12 and 12      paid is the order's, and counts once
//	paid 5 and 7        paid is each line's, and is then added up in every order of the table
func (t *table) join(g *group, row *rows.Row, l *line) error {
	o := &l.order
	g.hasItem = g.hasItem || l.hasItem
	t.joinOwn(g, l)
	if t.mixed && t.hasLines() {
		g.addCurrency(o.Currency)
	}
	if known := g.address.Value(); o.Address != order.NoAddress && o.Address != known {
		g.address, g.moved = unique.Make(o.Address), g.moved || known != order.NoAddress
	}
	if o.UpdatedAt.After(g.updatedAt) {
		g.updatedAt = o.UpdatedAt
	}
	for i, amount := range []order.Amount{o.Paid, o.Refund} {
		if s := &g.money[i]; l.hasMoney[i] && !s.seen {
			*s = spread{sum: amount, first: amount, seen: true}
		} else if l.hasMoney[i] {
			s.sum = s.sum.Add(amount)
			s.couldAdd = s.couldAdd || t.SumsLines() && !amount.IsZero() && amount.Cmp(l.item.Cost) <= 0
			// Where the total is the order's, paid is too, unless a line has a sum of its own.
			t.perLine[i] = t.perLine[i] || amount.Cmp(s.first) != 0 && t.hasLines() && (t.SumsLines() || !l.hasTotal || o.Total.Cmp(g.total) == 0)
		}
	}
	if t.SumsLines() && t.YieldsItems() && !l.hasItem {
		g.goodsless = g.goodsless.Add(o.Total)
	}
	isCost := t.HasCost() && !o.Total.IsZero() && o.Total.Cmp(l.item.Cost) == 0
	switch {
	case !l.hasTotal:
	case t.isRefund(l):
		g.addRefund(row.Line, o, t.hasLines())
	case g.first == 0:
		g.first, g.firstAt, g.total, g.totalIsCost = row.Line, o.UpdatedAt, o.Total, isCost
	case t.SumsLines():
		g.total = g.total.Add(o.Total)
	default:
		g.varies, g.totalAgain = g.varies || o.Total.Cmp(g.total) != 0, true
		if (g.varies || isCost && g.totalIsCost) && t.hasLines() && !t.TotalChosen && t.settings.Repeats == "" {
			column := t.At[field.Total]
			problem := fmt.Errorf("%s could be the total of each line or of its order (see lines %d and %d, of order %q)", t.Label(column), g.first, row.Line, o.ID)
			return mapping.Ask(problem, mapping.If("it is each line's: add them up", t.Flag(field.Cost, column)), mapping.If("it is the order's", t.Flag(field.Total, column)))
		}
	}
	return nil
}

func (t *table) hasLines() bool { return t.Has(field.GoodsID) || t.HasCost() }

// settle makes a line's order the whole order, and reports whether this row is the one to publish it.
//
// Of an order's lines, the first with a total publishes the order, with the sums that join has gathered. Rows that
// are versions of an order, such as "1, 10, Oslo" and then "1, 12, Bergen" with no goods, each publish their own.
func (t *table) settle(g *group, row *rows.Row, l *line) (publish bool, err error) {
	switch {
	case t.Partial && l.hasItem && !l.hasTotal: // its order was sent with the other lines
		return false, nil
	case g == nil && !l.hasTotal:
		return false, errBlankTotal
	case g == nil:
		return true, nil
	case t.SumsLines() && g.bad != 0:
		return false, fmt.Errorf("order %q %w, since its line %d is bad", l.order.ID, ErrOtherLine, g.bad)
	case !g.goodsless.IsZero() && g.goodsless.Add(g.goodsless).Cmp(g.total) == 0:
		return false, fmt.Errorf("order %q is left out whole, since its row with no goods could be the sum of the others: take that row out, or name its goods", l.order.ID)
	case g.refunds != nil && g.first == 0: // with no sale beside it, a refund is an order of its own
		if t.hasLines() {
			l.order.Total = g.refunds.total
		}
		return l.hasTotal && (!t.hasLines() || row.Line == g.refunds.first), nil
	case t.isRefund(l):
		return false, nil
	case !l.hasTotal && (g.first == 0 || !t.hasLines() && l.order.Address != order.NoAddress):
		return false, errBlankTotal
	case !t.SumsLines() && (g.varies || g.moved || !t.hasLines()): // each total is a version of the order
		if l.hasTotal && (t.settings.Repeats != "keep" || row.Line == g.first) {
			g.refunds.takeOff(&l.order, true)
		}
		return l.hasTotal, nil
	case row.Line != g.first:
		return false, nil
	}
	money := [2]order.Amount{g.money[0].first, g.money[1].first}
	for i, perLine := range t.perLine {
		if perLine {
			money[i] = g.money[i].sum
		}
	}
	o := l.order
	o.Total, o.Paid, o.Refund, o.Address, o.UpdatedAt = g.total, money[0], money[1], g.address.Value(), g.updatedAt
	g.refunds.takeOff(&o, false)
	l.order, err = o.Normalize()
	return true, err
}

// read is the pass that turns rows into records.
func (t *table) read(p *pass) error {
	return each(t, t.readLine(p.ids, false), func(s *step[line]) error {
		out := p.begin(t.name, s.Line, s.Text)
		out.Skipped, out.Err = s.skipped, s.err
		if out.Skipped == "" && out.Err == nil {
			out.Err = t.records(p, &s.Row, &s.worked)
		}
		if out.Err != nil {
			t.reject(p, s)
		}
		return p.end()
	})
}

func (t *table) records(p *pass, row *rows.Row, l *line) error {
	var g *group
	if l.repeated {
		g = t.groups[l.id]
	}
	if p.row.Skipped = t.leftOut(g, row); p.row.Skipped != "" {
		return nil
	}
	if l.err != nil {
		return l.err
	}
	if t.mixed && g != nil {
		if err := g.shareCurrency(l); err != nil {
			return err
		}
	}
	t.giveOwn(p, g, l)
	l.item.LineID = p.lineID(l.digest)
	if t.YieldsOrders() {
		publish, err := t.settle(g, row, l)
		if err != nil {
			return err
		}
		if publish {
			if err := p.addOrder(&l.order, l.repeated, t.SumsLines()); err != nil {
				return err
			}
			p.row.Undated = l.timeErrs[0] != nil
			t.warn(p, g, l)
		}
	}
	if t.HoldsWholeOrders() {
		t.addLine(p, g, l)
	} else if l.hasItem {
		p.addItem(l.item)
	}
	return nil
}

func (t *table) warn(p *pass, g *group, l *line) {
	for i, err := range l.timeErrs {
		if err != nil {
			p.warn(field.Times[i].String(), func() string {
				return fmt.Sprintf("%v; such times are left out, and the money counts", err)
			})
		}
	}
	if t.mixed && l.order.Currency == "" {
		p.warn("currency", func() string {
			return fmt.Sprintf("order %q names no currency, though others do; it counts in the pipeline's, or else under none", l.order.ID)
		})
	}
	if l.costIgnored {
		p.warn("own row", func() string {
			return "the row has a total and a cost but no goods, so it counts as its order and not as an item"
		})
	}
	if g == nil {
		return
	}
	if g.totalAgain && !g.varies && t.hasLines() && !t.HasCost() && !t.TotalChosen {
		p.warn("total again", func() string {
			return fmt.Sprintf("the lines of order %q have the same total, which counts once; if it is each line's, add %s", l.order.ID, t.Flag(field.Cost, t.At[field.Total]))
		})
	}
	for i, f := range []field.Field{field.Paid, field.Refund} {
		if g.money[i].couldAdd && !t.perLine[i] {
			p.warn(f.String(), func() string {
				return fmt.Sprintf("the lines of order %q have the same %s, which counts once, though it could be each line's", l.order.ID, t.Label(t.At[f]))
			})
		}
	}
	if g.moved && t.SumsLines() {
		p.warn("moved", func() string {
			return fmt.Sprintf("the lines of order %q name different addresses; the last counts", l.order.ID)
		})
	}
}
