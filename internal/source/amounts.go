package source

import (
	"cmp"
	"strconv"

	"github.com/shopspring/decimal"

	"github.com/ordertally/ordertally/internal/cell"
	"github.com/ordertally/ordertally/internal/jsonscan"
	"github.com/ordertally/ordertally/internal/lifecycle"
	"github.com/ordertally/ordertally/internal/source/plain"
	"github.com/ordertally/ordertally/internal/tally"
	"github.com/ordertally/ordertally/pkg/order"
)

func factorOf(scale int) order.Amount { return order.NewAmount(decimal.New(1, int32(-scale))) }

func (r *values) amount(f *field, kept tally.Field, required bool) (a order.Amount) {
	p, text := r.pick(f, kept, required)
	if p == nil {
		return a
	}
	scale, differs := p.Scales[r.currency]
	if !differs {
		scale = p.Scale
	}
	ok := true
	switch {
	case p.IsObject():
		if text, ok = plain.AppendScaledDecimal(r.digits[:0], p.Value); !ok {
			text, ok = unitsAndNanos(p.Value)
		}
	case r.mark != 0 && p.IsString() && !p.Base64:
		written, sign, err := cell.Amount(string(text), r.mark)
		text, ok = []byte(written.String()), err == nil && sign == "" // a sign would name a currency that the record does not get
	case p.Base64 && p.IsString():
		written := text
		if text, ok = plain.AppendBase64Decimal(r.digits[:0], text, scale); !ok && parseAmount(written, &a) {
			r.err = lifecycle.Stopf("%s %.60q at %s is a number, where the source file expects base64. Has the connector's decimal.handling.mode changed? "+
				"Some numbers can also be read as base64, so one topic cannot hold both: take a new snapshot into a new topic", f.name, written, p.Path)
		}
	}
	if !ok || !parseAmount(text, &a) {
		r.wrong(f, p, "is not an amount"+amountHint(p.Value, p.Base64))
	}
	switch {
	case p.Base64 || scale == 0: // a decimal that arrives as a number has been scaled already
	case differs:
		a = a.Mul(factorOf(scale))
	default:
		a = a.Mul(p.factor)
	}
	if err := a.Validate(); err != nil {
		r.wrong(f, p, err.Error())
	}
	return a
}

func parseAmount(text []byte, into *order.Amount) bool {
	const longestPlain = 40
	if len(text) <= longestPlain && into.UnmarshalText(text) == nil {
		return true
	}
	var err error
	*into, err = order.ParseAmount(string(text))
	return err == nil
}

// unitsAndNanos reads google.type.Money, any part of which may be left out when it is 0 or blank.
func unitsAndNanos(v jsonscan.Value) ([]byte, bool) {
	whole, fraction := v.Member("units"), v.Member("nanos")
	units, unitsErr := strconv.ParseInt(cmp.Or(whole.String(), "0"), 10, 64)
	nanos, nanosErr := strconv.ParseInt(cmp.Or(fraction.String(), "0"), 10, 32)
	sum := decimal.NewFromInt(units).Add(decimal.New(nanos, -9))
	return []byte(sum.String()), unitsErr == nil && nanosErr == nil && (whole.Raw != nil || fraction.Raw != nil || isZeroMoney(v))
}

func isZeroMoney(v jsonscan.Value) bool {
	for name := range v.Members {
		if string(name) != "currencyCode" && string(name) != "currency_code" {
			return false
		}
	}
	return v.IsObject()
}
