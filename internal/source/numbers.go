package source

import (
	"bytes"

	"github.com/shopspring/decimal"

	"github.com/ordertally/ordertally/internal/jsonscan"
)

func isNumber(v jsonscan.Value) bool { return len(v.Raw) > 0 && (v.Raw[0] == '-' || v.Raw[0]-'0' <= 9) }

// parseNumber reads a number in any spelling. It declines one so long or so large that it would cost time.
func parseNumber(text []byte) (n decimal.Decimal, ok bool) {
	const mostDigits = 64
	if len(text) > mostDigits {
		return n, false
	}
	n, err := decimal.NewFromString(string(text))
	return n, err == nil && -mostDigits <= n.Exponent() && n.Exponent() <= mostDigits
}

// exactFloats is where a 64-bit float begins to round whole numbers.
var exactFloats = decimal.NewFromInt(1 << 53)

// wholeNumber returns the digits of a whole number, however it is spelled: 1000, 1000.0 or 1E3.
// It declines an exponent on a number that a float may have rounded, since two ids could then have become one.
func wholeNumber(text []byte) ([]byte, bool) {
	if (jsonscan.Value{Raw: text}).IsInteger() {
		return text, true
	}
	n, ok := parseNumber(text)
	if !ok || !n.IsInteger() || bytes.ContainsAny(text, "eE") && n.Abs().Cmp(exactFloats) >= 0 {
		return nil, false
	}
	return []byte(n.String()), true
}
