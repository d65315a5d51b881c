package tally

import (
	"bytes"
	"slices"

	"github.com/ordertally/ordertally/internal/jsonscan"
	"github.com/ordertally/ordertally/pkg/order"
)

// MaxCost is the one ranking: the dearest line of each order. Its values also name the currency, if there is one.
var MaxCost = newResult(Table{
	ID: 2, Name: "max-cost", Counted: "maxCosts", KeyColumns: 1, CurrencyColumn: -1,
	Columns: []Column{{"order_id", "orderId", Text}, {"goods_id", "goodsId", Text}, {"cost", "cost", Money}},
})

// line is what max cost compares.
type line struct {
	goods, currency []byte
	cost            order.Amount
}

// read fills in a blank line.
func (l *line) read(cells Cells) {
	var cell Cell
	for len(cells) > 0 {
		switch cells = cells.next(&cell); {
		case cell.Is(GoodsID):
			l.goods = cell.Value
		case cell.Is(Cost):
			l.cost = amountOf(cell.Value)
		case cell.Is(Currency):
			l.currency = cell.Value
		}
	}
}

// beats reports whether the line is dearer than another, or as dear and of a smaller goods id.
func (l *line) beats(other *line) bool {
	sign := l.cost.Cmp(other.cost)
	return other.goods == nil || sign > 0 || sign == 0 && bytes.Compare(l.goods, other.goods) < 0
}

// Dearer reports whether one line beats another, which may be empty.
func Dearer(cells, other Cells) bool {
	if len(other) == 0 {
		return true
	}
	var ours, theirs line
	ours.read(cells)
	theirs.read(other)
	return ours.beats(&theirs)
}

// DearestLine returns the goods and the cost of the dearest of some lines in one currency. There must be at least one.
func DearestLine(lines []order.Line) order.Line {
	best := lines[0]
	for _, l := range lines[1:] {
		if sign := l.Cost.Cmp(best.Cost); sign > 0 || sign == 0 && l.GoodsID < best.GoodsID {
			best = l
		}
	}
	return order.Line{GoodsID: best.GoodsID, Cost: best.Cost}
}

// rival returns the place of the line that a row would take the place of, as the dearest of its section in its
// currency. That is len(parts) if there is none yet, and -1 if the row is not the dearest.
func (f *Fold) rival(parts []Row, row *Row) int {
	currency := f.currencyOf(row.Cells)
	for i := range parts {
		if held := &parts[i]; held.Section == row.Section && bytes.Equal(f.currencyOf(held.Cells), currency) {
			if Dearer(row.Cells, held.Cells) {
				return i
			}
			return -1
		}
	}
	return len(parts)
}

// keepIfDearest keeps a line among some parts if it is the dearest of its section in its currency.
func (f *Fold) keepIfDearest(parts []Row, row *Row) []Row {
	place := f.rival(parts, row)
	if place < 0 {
		return parts
	} else if place < len(parts) {
		parts = slices.Delete(parts, place, place+1)
	} else if last := lastCurrency(parts, row); last >= 0 {
		if bytes.Compare(row.Cells.Get(Currency), parts[last].Cells.Get(Currency)) > 0 {
			return parts
		}
		parts = slices.Delete(parts, last, last+1)
	}
	return put(parts, row)
}

// lastCurrency bounds a record whose lines name ever more currencies. If the row's section is full, it returns the
// place of the line whose currency sorts last, and otherwise -1.
func lastCurrency(parts []Row, row *Row) int {
	const mostLineCurrencies = 200 // more than there are in the world
	if len(parts) < mostLineCurrencies {
		return -1
	}
	last := -1
	for i := range parts {
		if parts[i].Section == row.Section && (last < 0 || bytes.Compare(parts[i].Cells.Get(Currency), parts[last].Cells.Get(Currency)) > 0) {
			last = i
		}
	}
	return last
}

// linesOf appends the lines of an order with those cells. Its own lines and its keyed lines are in its currency unless they
// name another.
func linesOf(lines []line, o *record, cells Cells) (_ []line, currency []byte) {
	currency = cells.Get(Currency)
	var cell Cell
	for len(cells) > 0 {
		if cells = cells.next(&cell); cell.Is(Line) {
			lines = append(lines, line{})
			l := &lines[len(lines)-1]
			l.read(cell.Value)
			l.currency = currency
		}
	}
	for i := range o.parts {
		if part := &o.parts[i]; part.isLine() && !part.Deleted {
			lines = append(lines, line{})
			l := &lines[len(lines)-1]
			if l.read(part.Cells); l.currency == nil && part.Section == Lines && !part.isKnownItem() {
				l.currency = currency
			}
		}
	}
	return lines, currency
}

// appendMaxCost appends the order's row of max cost, and gives nil if it has none.
//
// Costs are compared within one currency: the order's if a line is in it, and otherwise the first that a line names. An
// item that names none is taken to be in that one.
func (f *Fold) appendMaxCost(dst []byte, o *record, cells Cells) []byte {
	lines, ordered := linesOf(f.lines[:0], o, cells)
	if f.lines = lines; len(lines) == 0 {
		return nil
	}
	var currency []byte
	for i := range lines {
		if named := lines[i].currency; named != nil && bytes.Equal(named, ordered) {
			currency = named
			break
		} else if named != nil && (currency == nil || bytes.Compare(named, currency) < 0) {
			currency = named
		}
	}
	best := &line{}
	for i := range lines {
		if l := &lines[i]; (l.currency == nil || bytes.Equal(l.currency, currency)) && l.beats(best) {
			best = l
		}
	}
	return f.appendCostRow(dst, o.id, best, currency)
}

// appendCostRow appends a row of max cost. A nil currency stands for the pipeline's.
func (f *Fold) appendCostRow(dst, id []byte, best *line, currency []byte) []byte {
	dst = jsonscan.AppendString(append(dst, `{"orderId":`...), id)
	dst = jsonscan.AppendString(append(dst, `,"goodsId":`...), best.goods)
	dst = appendAmount(append(dst, `,"cost":`...), best.cost)
	if currency == nil {
		currency = f.currency
	}
	if len(currency) > 0 {
		dst = jsonscan.AppendString(append(dst, `,"currency":`...), currency)
	}
	return append(dst, '}')
}

// itemOfCost reads a row of max cost as the item that it stands for, whose cells it appends to dst.
func itemOfCost(dst Cells, value []byte) (Row, error) {
	var room [4][]byte
	s := jsonscan.New(value)
	cells, whole := MaxCost.readRow(room[:0], &s)
	var cost order.Amount
	if !whole || s.Finish() != nil || cost.UnmarshalText(cells[2]) != nil {
		return Row{}, errUnreadable
	}
	if dst = with(dst, GoodsID, cells[1]).WithAmount(Cost, cost); len(cells) > 3 {
		dst = with(dst, Currency, cells[3])
	}
	return Row{Section: Items, Cells: dst}, nil
}
