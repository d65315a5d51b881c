package records

import (
	"fmt"
	"strings"
	"unique"

	"github.com/ordertally/ordertally/internal/cell"
	"github.com/ordertally/ordertally/internal/field"
	"github.com/ordertally/ordertally/internal/files/rows"
	"github.com/ordertally/ordertally/internal/money"
	"github.com/ordertally/ordertally/pkg/order"
)

// noteHeaders takes the currency of headers such as "Total (EUR)". Headers that name two would make every row bad.
func (s *survey) noteHeaders() error {
	for _, f := range field.Amounts {
		if !s.Has(f) {
			continue
		}
		name := field.CurrencyOf(s.Headers[s.At[f]])
		exact, same := money.SameCurrency(s.headed, name)
		if !same {
			return fmt.Errorf("its header mixes currencies, %q and %q, and an order has only one: "+
				"choose columns of one currency with --column", s.headed, name)
		}
		s.headed = exact
	}
	return nil
}

// noteAmounts gathers what a row's amounts show of their columns' decimal marks, and notes the row's currency.
//
// While all rows that name a currency agree, it is the table's, and the rows that name none have it too. Rows in $ and
// rows in CAD do not agree: a shop that sells in both writes its own dollars with the bare sign.
func (s *survey) noteAmounts(row *rows.Row) {
	named, agree := money.SameCurrency(s.headed, s.columnCurrency(row))
	for _, f := range field.Amounts {
		if c := row.At(s.At[f]); c.Text != "" && !c.Number {
			exact, same := money.SameCurrency(named, s.evidence[f].Add(strings.TrimSuffix(c.Text, "%"), row.Line))
			named, agree = exact, agree && same
		}
	}
	if named == "" {
		shown, err := s.formatCurrency(row)
		named, agree = shown, err == nil
	}
	if s.currency == "" {
		s.currency = strings.Clone(named)
	}
	s.mixed = s.mixed || !agree || named != "" && named != s.currency
}

// columnCurrency returns what a row has in the currency column.
func (t *table) columnCurrency(row *rows.Row) string {
	text := row.At(t.At[field.Currency]).Text
	if cell.Absent(text) {
		return ""
	} else if text == t.currency {
		return t.currency
	}
	name, _ := money.Currency(text)
	return name
}

// formatCurrency returns the currency that a workbook's number formats show. It counts only in a row that names no other,
// since a spreadsheet offers its own country's format for any money.
func (t *table) formatCurrency(row *rows.Row) (name string, err error) {
	for _, f := range field.Amounts {
		next := row.At(t.At[f]).Currency()
		exact, same := money.SameCurrency(name, next)
		if !same {
			return name, fmt.Errorf("is both %q and %q in the cells' number formats, and an order has only one", name, next)
		}
		name = exact
	}
	return name, nil
}

// rowCurrency returns the currency of the row's order and item.
func (p *lineParser) rowCurrency() string {
	name := p.currency
	if p.mixed {
		name = p.ownCurrency()
	}
	if cell.Garbled(name) {
		p.fail(field.Currency, cell.ErrGarbled)
	} else if len(name) > order.MaxCurrencyBytes {
		p.fail(field.Currency, fmt.Errorf("%.60q is too long for a code or a sign; --column currency=none leaves the column out", name))
	}
	return name
}

// ownCurrency returns the currency that the headers, the row's currency cell and its amounts name, which must be one.
func (p *lineParser) ownCurrency() string {
	name := p.headed
	add := func(f field.Field, next string) {
		exact, same := money.SameCurrency(name, next)
		if !same {
			p.fail(f, fmt.Errorf("names %.20q, but the rest of the row is in %.20q, and an order has only one currency", next, name))
		}
		name = exact
	}
	add(field.Currency, p.columnCurrency(p.row))
	for _, f := range field.Amounts {
		if c := p.row.At(p.At[f]); c.Text != "" && !c.Number {
			_, next, _ := cell.Amount(c.Text, p.marks[f]) // a bad amount is reported where it is read
			add(f, next)
		}
	}
	if name != "" {
		return name
	}
	name, err := p.formatCurrency(p.row)
	if err != nil {
		p.fail(field.Currency, err)
	}
	return name
}

// addCurrency notes the currency of one of an order's lines. Many exports name it on the first alone.
func (g *group) addCurrency(name string) {
	if g.currency == (unique.Handle[string]{}) {
		g.currency = unique.Make(name)
	} else if exact, same := money.SameCurrency(g.currency.Value(), name); same {
		g.currency = unique.Make(exact)
	} else {
		g.clash = true
	}
}

// shareCurrency gives a line the currency of its order.
func (g *group) shareCurrency(l *line) error {
	if g.clash {
		return fmt.Errorf("order %q is left out whole, since its lines are in different currencies", l.id)
	}
	if g.currency != (unique.Handle[string]{}) {
		l.order.Currency, l.item.Currency = g.currency.Value(), g.currency.Value()
	}
	return nil
}
