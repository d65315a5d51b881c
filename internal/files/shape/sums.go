package shape

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/ordertally/ordertally/internal/cell"
	"github.com/ordertally/ordertally/internal/files/rows"
)

// IsSum holds anywhere in the table: a row of sums that counted as an order would double the total.
func (s *Shape) IsSum(row *rows.Row, idColumn int) bool {
	id := row.At(idColumn).Text
	return IsTotalWord(id) || idColumn > 0 && (id == "" || len(row.Cells) < len(s.Headers)) && IsTotalWord(row.At(0).Text)
}

var (
	countOfRows = regexp.MustCompile(`(?i)^\W*\d+\W+(row|record|line|order|item|result)s?\b`)
	sentence    = regexp.MustCompile(`\S \S+ \S|\pL ?[:：]|\p{Han}.*\p{Han}`)
)

// IsRemark reports whether a row is words for the reader, such as "2 record(s) downloaded" or "Seller: Ann". At the end
// of a table it is a footer. A record that was cut short, such as "A-17,Leeds", is not one.
func IsRemark(row *rows.Row) bool {
	width := row.Width()
	return row.Err == nil && (width <= 2 && countOfRows.MatchString(row.Text) || width == 1 && sentence.MatchString(row.Cells[0].Text))
}

var totalWords = regexp.MustCompile(`(?i)^[*\s]*((grand |sub-?)?totals?|sum|(gesamt)?(summe|ergebnis)|(ins)?gesamt|totaal|totale|suma|razem|итого|всего|共计|总和|合\s*计|总\s*计|小\s*计|汇总|合計|總計)(\s*[:：*]*$|\s*[:：(（]|\s)|\s(total|汇总)$`)

// IsTotalWord reports whether a cell labels a row of sums.
func IsTotalWord(text string) bool {
	// Only text with a sign of such a word is worth the pattern's time.
	if text == "" || cell.IsDigit(text[0]) && strings.IndexByte(text, ' ') < 0 {
		return false
	}
	for i := range len(text) {
		if c := text[i]; c == ' ' || c == ':' || c == '*' || c == '(' || c >= utf8.RuneSelf {
			return totalWords.MatchString(text)
		}
	}
	return len(text) <= len("gesamtergebnis") && !cell.IsDigit(text[len(text)-1]) && !cell.HasDigit(text) && totalWords.MatchString(text)
}
