package mapping

import (
	"fmt"
	"strings"
	"unique"

	"github.com/ordertally/ordertally/internal/cell"
)

// currencies notices a second currency.
type currencies struct {
	name           string
	line           int64
	allowed, mixed bool
}

func (c *currencies) add(name string, line int64) error {
	if name == "" || name == c.name {
		return nil
	}
	exact, same := cell.SameCurrency(c.name, name)
	switch {
	case !same && c.allowed:
		c.mixed = true
	case !same:
		return ask([]way{when("if you read only the daily totals (--daily), which keep them apart; else send each to a --prefix of its own, picked with --only", flag{name: "mixed-currencies"})},
			"it mixes currencies, %.20q (line %d) and %.20q (line %d), which cannot be added up", c.name, c.line, name, line).
			orElse("add --mixed-currencies and read the daily totals (--daily), which keep them apart, or send each to a --prefix of its own")
	case exact != c.name:
		c.name, c.line = strings.Clone(exact), line
	}
	return nil
}

// noteHeaders takes the currency of headers such as "Total (EUR)". Two would be two in every row, which no flag helps.
func (s *survey) noteHeaders() error {
	for _, f := range amountFields {
		if !s.has(f) {
			continue
		}
		name := headerCurrency(s.headers[s.columns[f]])
		exact, same := cell.SameCurrency(s.headed, name)
		if !same {
			return fmt.Errorf("its header mixes currencies, %q and %q, and an order has only one: choose columns of one currency with --column", s.headed, name)
		}
		s.headed = exact
	}
	return s.currencies.add(s.headed, s.header.Line)
}

// rowCurrency returns what a row of a mixed table names. A sign such as $ stays a sign: other rows do not say whose it is.
func (p *lineParser) rowCurrency() string {
	name := p.headed
	add := func(f field, next string) {
		exact, same := cell.SameCurrency(name, next)
		if !same {
			p.fail(f, fmt.Errorf("names %.20q, but the rest of the row is in %.20q", next, name))
		}
		name = exact
	}
	if text := p.text(currency); !cell.Absent(text) {
		next, _ := cell.Currency(text)
		if add(currency, next); cell.Garbled(text) {
			p.fail(currency, errGarbled)
		}
	}
	for _, f := range amountFields {
		if c := p.row.At(p.columns[f]); c.Text != "" && !c.Number {
			_, next, _ := cell.Amount(c.Text, p.marks[f]) // a bad amount is reported where it is read
			add(f, next)
		}
	}
	return name
}

// addCurrency notes the currency of one of an order's lines. Many exports name it on the first alone.
func (g *group) addCurrency(name string) {
	if g.currency == (unique.Handle[string]{}) {
		g.currency = unique.Make(name)
	} else if exact, same := cell.SameCurrency(g.currency.Value(), name); same {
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
