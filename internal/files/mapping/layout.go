package mapping

import (
	"errors"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/ordertally/ordertally/internal/cell"
	"github.com/ordertally/ordertally/internal/files/rows"
)

const (
	// The first sampleRows rows, or sampleBytes, show the layout and which columns are mostly blank.
	sampleRows  = 1000
	sampleBytes = 2 << 20
	// The header is among the first headerRows.
	headerRows = 50
)

var (
	separators    = []byte{'\t', ';', '|', ',', rows.Blanks}
	separatorLine = regexp.MustCompile(`(?i)^"?sep=([\t -~])"?[,;]*$`)

	// The Hadoop jobs' files need no header.
	positional = [][]field{{orderID, goodsID, cost}, {orderID, total, paid, address, createdAt, paidAt, refund}}
)

// layout is how a table's rows are split, and where its header is.
type layout struct {
	separator byte // 0 in a workbook
	sample    []rows.Row
	header    rows.Row // its Line is 0 if there is none
	width     int      // how many cells most rows have
	partial   bool     // it starts with partialMark
	score     int      // how well the sample reads this way
}

func (l *layout) body() []rows.Row {
	return l.sample[slices.IndexFunc(append(l.sample, rows.Row{Line: 1 << 62}), func(r rows.Row) bool { return r.Line > l.header.Line }):]
}

// findLayout tries each separator on the first rows, and keeps the one under which they read best.
func (s *settings) findLayout(split func(separator byte) iter.Seq2[*rows.Row, error], candidates []byte) (best layout, err error) {
	for i, separator := range candidates {
		l := layout{separator: separator}
		if l.sample, err = takeSample(split(separator)); err != nil || len(l.sample) == 0 {
			return l, err
		}
		if declared := separatorLine.FindStringSubmatch(l.sample[0].Text); declared != nil {
			if len(candidates) > 1 {
				return s.findLayout(split, []byte(declared[1]))
			}
			l.sample = l.sample[1:]
		}
		if l.partial = len(l.sample) > 0 && strings.Contains(l.sample[0].Text, partialMark); l.partial {
			l.sample = l.sample[1:]
		}
		if s.judge(&l); i == 0 || l.score > best.score {
			best = l
		}
	}
	return best, checkText(&best)
}

func takeSample(all iter.Seq2[*rows.Row, error]) (sample []rows.Row, err error) {
	size := 0
	for row, err := range all {
		if err != nil {
			return nil, err
		}
		if blankDashes(row); row.Width() > 0 {
			sample = append(sample, rows.Row{Line: row.Line, Cells: slices.Clone(row.Cells), Text: row.Text, Err: row.Err})
		}
		if size += len(row.Text); len(sample) == sampleRows || size > sampleBytes {
			break
		}
	}
	return sample, nil
}

func blankDashes(row *rows.Row) {
	for i := range row.Cells {
		if text := row.Cells[i].Text; len(text) <= 3 && text != "" && !isDigit(text[0]) && cell.Dashes(text) {
			row.Cells[i].Text = ""
		}
	}
}

// judge finds the header and the usual width. A header with known names beats rows that read by position, and those
// beat rows that are merely of one width.
func (s *settings) judge(l *layout) {
	const rank = 2 * sampleRows
	known := 1
	for _, row := range l.sample[:min(len(l.sample), headerRows)] {
		if n := s.knownHeaders(&row); n > known {
			known, l.header = n, row
		}
	}
	widths := map[int]int{}
	for _, row := range l.body() {
		if widths[len(row.Cells)]++; widths[len(row.Cells)] > widths[l.width] {
			l.width = len(row.Cells)
		}
	}
	if l.header.Line > 0 {
		// Blanks find more names than there are in "Order ID,Item Name", so they yield to any other separator.
		blanks := l.separator == rows.Blanks
		if blanks && strings.ContainsAny(l.header.Text, ",;|\t") {
			known = 1
		}
		fits := l.width == 0 || l.width >= l.header.Width() && l.width <= len(l.header.Cells)+1
		if l.score = rank * (known + 1); fits && (!blanks || !strings.ContainsAny(l.header.Text, ",;|")) {
			l.score += rank * rank
		}
		return
	}
	if l.width > 1 && l.separator != rows.Blanks {
		l.score = widths[l.width]
	}
	if fields, readable := l.byPosition(); fields != nil {
		l.score = rank + readable
	}
	// A first row of words alone is a header, though of names that are not known.
	first := slices.IndexFunc(l.sample, func(r rows.Row) bool { return len(r.Cells) == l.width && r.Width() > 1 })
	if first >= 0 && first < headerRows && !hasDigit(l.sample[first].Text) {
		l.header = l.sample[first]
		// Rows that fit a header beat those that decimal commas happen to cut into three.
		if l.separator != rows.Blanks && 2*widths[l.width] > len(l.sample) {
			l.score = rank + widths[l.width]
		}
	}
}

// knownHeaders counts the cells of a row that name a field or a column of the flags.
func (s *settings) knownHeaders(row *rows.Row) (n int) {
	for _, c := range row.Cells {
		if c.Text == "" || len(c.Text) > 100 || isDigit(c.Text[0]) {
			continue
		}
		name := headerName(c.Text)
		_, known := meanings[name]
		for _, choice := range s.columns {
			known = known || name != "" && name == headerName(choice.column)
		}
		if known {
			n++
		}
	}
	return n
}

// byPosition returns the fields of the Hadoop format that most of the sample fits, and how many rows have an amount
// where it should be.
func (l *layout) byPosition() (fields []field, readable int) {
	for _, format := range positional {
		fitting, good := 0, 0
		money := max(slices.Index(format, cost), slices.Index(format, total))
		for _, row := range l.sample {
			n := len(format)
			if row.Width() <= n && (len(row.Cells) == n || row.Width() == n || l.separator == 0 && row.Width() > n/2) || l.inTriples(n) && len(row.Cells)%n == 0 {
				fitting++
				if isAmount(row.At(money).Text) && (n == 3 || !isAmount(row.At(3).Text)) {
					good++
				}
			}
		}
		if 2*fitting >= len(l.sample) && good > readable {
			fields, readable = format, good
		}
	}
	return fields, readable
}

// inTriples reports whether a line may hold several items.
func (l *layout) inTriples(columns int) bool { return l.separator == rows.Blanks && columns == 3 }

func isAmount(text string) bool {
	_, _, pointErr := cell.Amount(text, cell.Point)
	_, _, commaErr := cell.Amount(text, cell.Comma)
	return pointErr == nil || commaErr == nil
}

// checkText refuses a table whose header, or whose want of one, may be due to its encoding.
func checkText(l *layout) error {
	for _, row := range l.sample {
		if l.score < 4*sampleRows && strings.Contains(row.Text, "\x00") {
			return errors.New("it is not text; if it is UTF-16 with no byte-order mark, add --encoding utf-16le")
		}
		if cell.Garbled(row.Text) && (row.Line == l.header.Line || l.header.Line == 0 && row.Line == l.sample[0].Line) {
			return fmt.Errorf("line %d %w", row.Line, errGarbled)
		}
	}
	return nil
}
