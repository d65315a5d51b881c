package tally

import (
	"bytes"
	"slices"
	"strconv"

	"github.com/ordertally/ordertally/internal/jsonscan"
	"github.com/ordertally/ordertally/pkg/order"
)

// A result's value is a JSON object with a member for each column, in their order. A blank currency is left out unless it
// is part of the key. Currencies are never added, so a group with orders in several has no sums of its own:
//
//	{"address":"Oslo","total":"21","orders":1,"paid":"0","refund":"0","currency":"NOK"}
//	{"address":"Oslo","orders":2,"currencies":[{"currency":"EUR","total":"5","orders":1,"paid":"0","refund":"0"},…]}
var currencySpelling, currenciesSpelling = []byte(`"currency":`), []byte(`"currencies":`)

// AppendKey appends a result's key: its values, joined by "|". Before the last, a value that holds a "|" or begins with a
// quote is written as a JSON string, so two groups never share a key. A currency in a key can have no "|".
func (t *Table) AppendKey(dst []byte, values [][]byte) []byte {
	for i, value := range values {
		dst = t.appendKeyValue(dst, i, value)
	}
	return dst
}

func (t *Table) appendKeyValue(dst []byte, column int, value []byte) []byte {
	switch {
	case column == t.KeyColumns-1:
		return append(dst, value...)
	case column != t.CurrencyColumn && (bytes.IndexByte(value, '|') >= 0 || bytes.HasPrefix(value, []byte(`"`))):
		return append(jsonscan.AppendString(dst, value), '|')
	}
	return append(append(dst, value...), '|')
}

// SplitKey appends the values that a result's key is made of.
func (t *Table) SplitKey(dst [][]byte, key []byte) ([][]byte, error) {
	for column := range t.KeyColumns - 1 {
		value, rest, found := bytes.Cut(key, []byte("|"))
		if column != t.CurrencyColumn && bytes.HasPrefix(key, []byte(`"`)) {
			s := jsonscan.New(key)
			value, _ = s.Value().Text(nil)
			rest, found = bytes.CutPrefix(key[s.Offset():], []byte("|"))
		}
		if !found {
			return dst, errUnreadable
		}
		dst, key = append(dst, value), rest
	}
	return append(dst, key), nil
}

// Cells appends the text of each column of a result's value: a row of len(t.Columns) cells for each currency, in the
// order of the currencies.
func (t *Table) Cells(dst [][]byte, value []byte) ([][]byte, error) {
	s, start := jsonscan.New(value), len(dst)
	dst, whole := t.readRow(dst, &s)
	if whole {
		dst = dst[:start+len(t.Columns)]
	} else if t.CurrencyColumn >= t.KeyColumns {
		s = jsonscan.New(value)
		dst, whole = t.readCurrencies(dst[:start], &s)
	}
	if !whole || s.Finish() != nil {
		return dst[:start], errUnreadable
	}
	return dst, nil
}

// Currency returns the currency that a result's value names for the whole of it, or "".
func (t *Table) Currency(value []byte) string {
	return jsonscan.Value{Raw: value}.Member("currency").String()
}

func readMember(s *jsonscan.Scanner, spelling []byte) (text []byte, found bool) {
	if !s.MemberIs(spelling) {
		return nil, false
	}
	return s.Value().Text(nil)
}

// readRow reads a value in one currency. Where the currency is no column, it comes as one more cell if it is named.
func (t *Table) readRow(dst [][]byte, s *jsonscan.Scanner) (_ [][]byte, whole bool) {
	if !s.Enter('{') {
		return dst, false
	}
	for i, spelling := range t.spellings {
		text, found := readMember(s, spelling)
		if !found && (i != t.CurrencyColumn || i < t.KeyColumns) {
			return dst, false
		}
		dst = append(dst, text)
	}
	if t.CurrencyColumn < 0 {
		if currency, found := readMember(s, currencySpelling); found {
			dst = append(dst, currency)
		}
	}
	_, more := s.Member()
	return dst, !more
}

// readCurrencies reads a value in several currencies.
func (t *Table) readCurrencies(dst [][]byte, s *jsonscan.Scanner) (_ [][]byte, whole bool) {
	row, rows := make([][]byte, len(t.Columns)), 0
	whole = s.Enter('{')
	read := func(column int) {
		text, found := readMember(s, t.spellings[column])
		row[column], whole = text, whole && found
	}
	for column := range t.KeyColumns {
		read(column)
	}
	read(t.countColumn())
	whole = whole && s.MemberIs(currenciesSpelling) && s.Enter('[')
	for whole && s.Element() {
		whole = s.Enter('{')
		read(t.CurrencyColumn)
		for column := t.KeyColumns; column < len(row); column++ {
			if column != t.CurrencyColumn {
				read(column)
			}
		}
		_, more := s.Member()
		dst, rows, whole = append(dst, row...), rows+1, whole && !more
	}
	_, more := s.Member()
	return dst, whole && !more && rows > 1
}

func (t *Table) countColumn() int {
	return slices.IndexFunc(t.Columns, func(c Column) bool { return c.Kind == Count })
}

func (t *Table) figuresAreNumbers(row [][]byte) bool {
	for i, column := range t.Columns {
		if column.Kind != Text && new(order.Amount).UnmarshalText(row[i]) != nil {
			return false
		}
	}
	return true
}

// sum is a group's figures in one currency.
type sum struct {
	currency []byte
	count    int64
	amounts  []order.Amount // in the order of the declaration's Sum
}

// readSums appends the sums of a tally's value. Their amounts are parts of the second slice, to which it appends too.
func (t *Table) readSums(sums []sum, amounts []order.Amount, value []byte) ([]sum, []order.Amount, error) {
	var room [8][]byte
	cells, err := t.Cells(room[:0], value)
	for ; len(cells) > 0; cells = cells[len(t.Columns):] {
		count, start := int64(0), len(amounts)
		for i := range t.Columns {
			var unreadable error
			switch t.Columns[i].Kind {
			case Count:
				count, unreadable = strconv.ParseInt(string(cells[i]), 10, 64)
			case Money:
				amounts = append(amounts, order.Amount{})
				unreadable = amounts[len(amounts)-1].UnmarshalText(cells[i])
			}
			if unreadable != nil {
				return sums, amounts, errUnreadable
			}
		}
		sums = append(sums, sum{cells[t.CurrencyColumn], count, amounts[start:]})
	}
	return sums, amounts, err
}

// appendSums appends a tally's value. The sums are in the order of their currencies, and there is at least one.
func (t *Table) appendSums(dst []byte, key [][]byte, sums []sum) []byte {
	for i, value := range key {
		dst = jsonscan.AppendString(append(append(dst, "{,"[min(i, 1)]), t.spellings[i]...), value)
	}
	if len(sums) == 1 {
		return append(t.appendFigures(dst, &sums[0], len(sums[0].currency) > 0), '}')
	}
	var count int64
	for i := range sums {
		count += sums[i].count
	}
	dst = strconv.AppendInt(append(append(dst, ','), t.spellings[t.countColumn()]...), count, 10)
	dst = append(append(dst, ','), currenciesSpelling...)
	for i := range sums {
		dst = append(append(dst, "[,"[min(i, 1)], '{'), currencySpelling...)
		dst = append(t.appendFigures(jsonscan.AppendString(dst, sums[i].currency), &sums[i], false), '}')
	}
	return append(dst, "]}"...)
}

// appendFigures appends the members that follow the key.
func (t *Table) appendFigures(dst []byte, s *sum, withCurrency bool) []byte {
	amounts := s.amounts
	for i := t.KeyColumns; i < len(t.Columns); i++ {
		if i == t.CurrencyColumn && !withCurrency {
			continue
		}
		switch dst = append(append(dst, ','), t.spellings[i]...); t.Columns[i].Kind {
		case Text:
			dst = jsonscan.AppendString(dst, s.currency)
		case Count:
			dst = strconv.AppendInt(dst, s.count, 10)
		case Money:
			dst, amounts = appendAmount(dst, amounts[0]), amounts[1:]
		}
	}
	return dst
}

func appendAmount(dst []byte, a order.Amount) []byte {
	dst, _ = a.AppendText(append(dst, '"')) // never fails
	return append(dst, '"')
}
