package records

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/ordertally/ordertally/internal/cell"
	"github.com/ordertally/ordertally/internal/field"
	"github.com/ordertally/ordertally/internal/files/mapping"
	"github.com/ordertally/ordertally/internal/files/rows"
	"github.com/ordertally/ordertally/pkg/order"
)

// The values of --discount-as. A quarter off 100 is 0.25 as a rate, and 25 as a percent or an amount.
const asRate, asPercent, asAmount = "rate", "percent", "amount"

var (
	whole, hundred, hundredth = order.MustAmount("1"), order.MustAmount("100"), order.MustAmount("0.01")

	mentionsPercent = regexp.MustCompile(`%|percent|pct`)
	mentionsAmount  = regexp.MustCompile(`amount|total|value|金额`)
)

// discounts is what the survey learns of the cells that have no percent sign.
type discounts struct {
	most   [2]order.Amount // with a decimal point, and with a comma
	priced bool            // one has a currency
}

func (d *discounts) add(c rows.Cell) {
	for i, mark := range []cell.DecimalMark{cell.Point, cell.Comma} {
		if c.Number {
			mark = cell.Point
		}
		if amount, currency, err := cell.Amount(c.Text, mark); err == nil && abs(amount).Cmp(d.most[i]) > 0 {
			d.most[i], d.priced = abs(amount), d.priced || currency != ""
		}
	}
}

// decideDiscount says what the column's bare numbers are, or asks.
func (s *survey) decideDiscount() (string, error) {
	most, header := s.discounts.most[0], s.Headers[s.At[field.Discount]]
	if s.marks[field.Discount] == cell.Comma {
		most = s.discounts.most[1]
	}
	small, percent := most.Cmp(whole) <= 0, mentionsPercent.MatchString(field.Spell(header))
	other := mapping.If("they are money off the line", mapping.Flag{Name: "discount-as", Value: asAmount})
	switch {
	case s.settings.DiscountAs+s.DiscountAs != "":
		return cmp.Or(s.settings.DiscountAs, s.DiscountAs), nil
	case most.IsZero(), percent && !small:
		return asPercent, nil
	case percent:
		other = mapping.If("0.25 is a quarter off", mapping.Flag{Name: "discount-as", Value: asRate})
	case s.discounts.priced, field.CurrencyOf(header) != "", mentionsAmount.MatchString(field.Spell(header)), most.Cmp(hundred) > 0:
		return asAmount, nil
	case small:
		return asRate, nil
	}
	problem := fmt.Errorf("the discounts in %s, of up to %s, have two readings", s.Label(s.At[field.Discount]), most)
	return "", mapping.Ask(problem, mapping.If("they are percentages", mapping.Flag{Name: "discount-as", Value: asPercent}), other)
}

// discounted takes the row's discount off a cost. Shops write it with either sign, and it makes a return smaller too.
func (p *lineParser) discounted(full order.Amount) order.Amount {
	c, kind := p.row.At(p.At[field.Discount]), p.discountAs
	if cell.Absent(c.Text) {
		return full
	}
	if number, signed := strings.CutSuffix(c.Text, "%"); signed {
		c.Text, kind = number, asPercent
	}
	off := abs(p.amountOf(field.Discount, c))
	switch kind {
	case asPercent:
		off = off.Mul(hundredth).Mul(abs(full))
	case asRate:
		off = off.Mul(abs(full))
	}
	if off.Cmp(abs(full)) > 0 {
		p.fail(field.Discount, fmt.Errorf("%.60q is more than the line's cost, %s", p.text(field.Discount), full))
	}
	if full.Cmp(order.Amount{}) < 0 {
		return full.Add(off)
	}
	return full.Sub(off)
}

func abs(a order.Amount) order.Amount {
	if a.Cmp(order.Amount{}) < 0 {
		return order.Amount{}.Sub(a)
	}
	return a
}
