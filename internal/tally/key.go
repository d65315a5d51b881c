package tally

import (
	"bytes"
	"cmp"
	"strconv"

	"github.com/ordertally/ordertally/pkg/order"
)

// AppendKeyValue appends one of the values that a row's key is made of: its length, a colon and its text.
func AppendKeyValue(key, text []byte) []byte {
	return append(append(strconv.AppendInt(key, int64(len(text)), 10), ':'), text...)
}

func cutKeyValue(key []byte) (text, rest []byte) {
	digits, rest, _ := bytes.Cut(key, []byte(":"))
	size, _ := strconv.Atoi(string(digits))
	size = max(0, min(size, len(rest)))
	return rest[:size], rest[size:]
}

// KeyValues returns the values that a row's key is made of.
func KeyValues(key []byte) (values []string) {
	for len(key) > 0 {
		var text []byte
		text, key = cutKeyValue(key)
		values = append(values, string(text))
	}
	return values
}

// CompareKeys orders the keys of rows, value by value. Numbers go by their values, and come before text.
func CompareKeys(a, b []byte) int {
	for len(a) > 0 && len(b) > 0 {
		var first, second []byte
		first, a = cutKeyValue(a)
		second, b = cutKeyValue(b)
		var x, y order.Amount
		xIsText, yIsText := x.UnmarshalText(first) != nil, y.UnmarshalText(second) != nil
		sign := flagIf(xIsText, 1) - flagIf(yIsText, 1)
		if !xIsText && !yIsText {
			sign = x.Cmp(y)
		}
		if sign = cmp.Or(sign, bytes.Compare(first, second)); sign != 0 {
			return sign
		}
	}
	return cmp.Compare(len(a), len(b))
}
