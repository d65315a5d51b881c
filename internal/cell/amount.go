// Package cell reads amounts, times and ids as people and spreadsheets write them. Where a way of writing has two
// readings, the evidence of a whole column decides, never a single cell.
package cell

import (
	"fmt"
	"regexp"
	"strings"

	"golang.org/x/text/width"

	"github.com/ordertally/ordertally/internal/money"
	"github.com/ordertally/ordertally/pkg/order"
)

// DecimalMark is a decimal mark.
type DecimalMark byte

// The marks.
const (
	Point DecimalMark = '.'
	Comma DecimalMark = ','
)

const maxAmountBytes = 100

var (
	blanksAndDashes = strings.NewReplacer("\u00a0", " ", "\u202f", " ", "\u2009", " ", "’", "'", "−", "-", "–", "-")

	// The groups are thousands, or Indian lakhs and crores.
	pointNumber = regexp.MustCompile(`^(\d*|[1-9]\d{0,2}(?:(?:,\d{3})+|(?: \d{3})+|(?:'\d{3})+)|[1-9]\d?(?:,\d\d)+,\d{3})(\.\d*)?([eE][+-]?\d+)?$`)
	swapMarks   = strings.NewReplacer(".", ",", ",", ".")
	ungroup     = strings.NewReplacer(",", "", " ", "", "'", "")

	abbreviation = regexp.MustCompile(`(?i)(rs|rp|kr|fr)\.$`)
)

// Amount reads an amount, and the currency that is written beside it, if any.
func Amount(text string, mark DecimalMark) (amount order.Amount, currency string, err error) {
	if fraction, ok := plain(text); ok && (mark == Point || fraction < 0) {
		amount, err = order.ParseAmount(text)
		return amount, "", err
	}
	number, currency, ok := undress(text)
	if mark == Comma {
		number = swapMarks.Replace(number)
	}
	if !ok || !pointNumber.MatchString(strings.TrimPrefix(number, "-")) || strings.Trim(number, "-.") == "" {
		return amount, "", fmt.Errorf("%.60q is not an amount", text)
	}
	amount, err = order.ParseAmount(ungroup.Replace(number))
	return amount, currency, err
}

// plain reports whether text is digits with at most one point, and how many follow the point, or -1.
func plain(text string) (fraction int, ok bool) {
	fraction = -1
	for i := range len(text) {
		if c := text[i]; c == '.' && fraction < 0 && i > 0 {
			fraction = len(text) - i - 1
		} else if c < '0' || c > '9' {
			return 0, false
		}
	}
	return fraction, text != ""
}

// undress takes the currency and the sign, wherever they stand, from around a number.
func undress(text string) (number, currency string, ok bool) {
	if len(text) > maxAmountBytes {
		return "", "", false
	}
	text = blanksAndDashes.Replace(width.Fold.String(Text(text)))
	first, last := strings.IndexAny(text, "0123456789"), strings.LastIndexAny(text, "0123456789")
	if first < 0 { // the accounting format writes zero as "$ -"
		currency, ok = money.Currency(strings.Trim(text, " -"))
		return "0", currency, ok && strings.Count(text, "-") == 1
	}
	// The point of "Rs.5" is the currency's.
	if first > 0 && (text[first-1] == '.' || text[first-1] == ',') && !abbreviation.MatchString(text[:first]) {
		first--
	}
	if last == len(text)-2 && text[last+1] == '.' {
		last++
	}
	before, number, after := text[:first], text[first:last+1], text[last+1:]
	signs := strings.Count(before+after, "-")
	if strings.Contains(before, "(") && strings.Contains(after, ")") {
		before, after, signs = strings.Replace(before, "(", "", 1), strings.Replace(after, ")", "", 1), signs+1
	}
	if signs > 0 {
		number = "-" + number
	}
	if marker := strings.Trim(before, " +-") + strings.Trim(after, " -"); marker != "" {
		if currency, ok = money.Currency(marker); !ok {
			return "", "", false
		}
	}
	return number, currency, signs+strings.Count(before, "+") <= 1
}

// MarkEvidence gathers what a column's cells say of its decimal mark.
type MarkEvidence struct {
	point, comma, either witness
}

// witness counts cells of one kind, and keeps the first.
type witness struct {
	count int64
	line  int64
	text  string
}

func (w *witness) add(text string, line int64) {
	if w.count++; w.count == 1 {
		w.line, w.text = line, strings.Clone(text)
	}
}

// Add notes a cell, and returns the currency that is written in it.
func (e *MarkEvidence) Add(text string, line int64) (currency string) {
	if fraction, ok := plain(text); text == "" || ok && fraction != 3 {
		if fraction > 0 {
			e.point.add(text, line)
		}
		return ""
	}
	withPoint, currency, pointErr := Amount(text, Point)
	withComma, commaCurrency, commaErr := Amount(text, Comma)
	switch {
	case pointErr != nil && commaErr != nil:
	case commaErr != nil:
		e.point.add(text, line)
	case pointErr != nil:
		e.comma.add(text, line)
		return commaCurrency
	case withPoint.Cmp(withComma) != 0:
		e.either.add(text, line)
	}
	return currency
}

// Proves reports whether some cell can be read with only one mark.
func (e *MarkEvidence) Proves() bool { return e.point.count+e.comma.count > 0 }

// Decide returns the column's mark. A few cells with the other mark are taken for typing errors, and will be
// rejected, unless some cell could be read both ways.
func (e *MarkEvidence) Decide() (DecimalMark, error) {
	mark, most, rest := Point, e.point, e.comma
	if rest.count > most.count {
		mark, most, rest = Comma, rest, most
	}
	switch {
	case rest.count > 0 && (e.either.count > 0 || most.count < 2*rest.count):
		return 0, fmt.Errorf("has both %q (line %d) and %q (line %d)", most.text, most.line, rest.text, rest.line)
	case most.count == 0 && e.either.count > 0:
		return 0, fmt.Errorf("has %q (line %d), where the mark could part decimals or thousands", e.either.text, e.either.line)
	}
	return mark, nil
}
