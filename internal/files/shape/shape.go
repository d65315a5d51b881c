// Package shape finds a table's separator and header row from the look of its rows, whatever their language.
package shape

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ordertally/ordertally/internal/cell"
	"github.com/ordertally/ordertally/internal/field"
	"github.com/ordertally/ordertally/internal/files/rows"
)

const (
	// SampleRows bounds the first rows, which show the shape and what the columns hold.
	SampleRows = 1000
	// SampleBytes bounds their size.
	SampleBytes = 2 << 20

	// The header is among the first headerRows.
	headerRows = 50

	// PartialMark stands above the header of rejected rows whose orders have other lines. Once repaired they look like whole
	// orders, and would take those lines' place. It has no punctuation, which a spreadsheet would split or quote.
	PartialMark = "ordertally adds the lines below to the other lines of their orders"
)

var (
	// Separators lists those that a text file may have. A workbook's is 0.
	Separators = []byte{'\t', ';', '|', ',', rows.Blanks}
	// SeparatorLine is how a spreadsheet is told the separator.
	SeparatorLine = regexp.MustCompile(`(?i)^"?sep=([\t -~])"?[,;]*$`)
)

// Split yields a table's rows from the start, as a separator parts them.
type Split func(separator byte) iter.Seq2[*rows.Row, error]

// Shape is how a table's rows are split, and where its header is.
type Shape struct {
	Separator  byte
	Sample     []rows.Row
	Header     rows.Row      // its Line is 0 if there is none
	Headers    []string      // blank if there is no header
	Positional []field.Field // the fields of a Hadoop job's file with no header
	Legend     int64         // the line under the header that explains the columns, if there is one
	Partial    bool          // it starts with PartialMark

	width      int  // how many cells most rows have
	lastFilled bool // the last column is never blank, so a row that has slipped would show beyond it
}

// Find tries each separator on the first rows, and keeps the one under which they look most like a table. A row that
// has the headers that the user has named is the header. A table with no rows has no sample.
func Find(split Split, separators []byte, named []string) (best Shape, err error) {
	var bestScore score
	for i, separator := range separators {
		s := Shape{Separator: separator}
		if s.Sample, err = takeSample(split(separator)); err != nil || len(s.Sample) == 0 {
			return s, err
		}
		if declared := SeparatorLine.FindStringSubmatch(s.Sample[0].Text); declared != nil {
			if len(separators) > 1 {
				return Find(split, []byte(declared[1]), named)
			}
			s.Sample = s.Sample[1:]
		}
		if s.Partial = len(s.Sample) > 0 && strings.Contains(s.Sample[0].Text, PartialMark); s.Partial {
			s.Sample = s.Sample[1:]
		}
		if score := s.judge(named); i == 0 || slices.Compare(score[:], bestScore[:]) > 0 {
			best, bestScore = s, score
		}
	}
	best.finish()
	return best, best.checkText()
}

func takeSample(all iter.Seq2[*rows.Row, error]) (sample []rows.Row, err error) {
	size := 0
	for row, err := range all {
		if err != nil {
			return nil, err
		}
		if BlankDashes(row); row.Width() > 0 {
			sample = append(sample, rows.Row{Line: row.Line, Cells: slices.Clone(row.Cells), Text: row.Text, Err: row.Err})
		}
		if size += len(row.Text); len(sample) == SampleRows || size > SampleBytes {
			break
		}
	}
	return sample, nil
}

// BlankDashes empties the cells that hold only a dash.
func BlankDashes(row *rows.Row) {
	for i := range row.Cells {
		if text := row.Cells[i].Text; len(text) <= 3 && text != "" && !cell.IsDigit(text[0]) && cell.Dashes(text) {
			row.Cells[i].Text = ""
		}
	}
}

// finish notes what follows from the header.
func (s *Shape) finish() {
	if s.Header.Line == 0 {
		s.Headers = make([]string, cmp.Or(len(s.Positional), s.width))
	} else {
		s.Positional = nil
		for _, c := range s.Header.Cells[:s.Header.Width()] {
			s.Headers = append(s.Headers, strings.Clone(c.Text))
		}
		if body := s.Body(); len(body) > 1 && isLegend(&body[0]) {
			s.Legend = body[0].Line
		}
	}
	s.lastFilled = !slices.ContainsFunc(s.Body(), func(r rows.Row) bool {
		return len(r.Cells) == len(s.Headers) && r.Width() < len(s.Headers) && !s.IsSum(&r, 0)
	})
}

// Body returns the sample's rows below the header.
func (s *Shape) Body() []rows.Row {
	first := slices.IndexFunc(s.Sample, func(r rows.Row) bool { return r.Line > max(s.Header.Line, s.Legend) })
	if first < 0 {
		return nil
	}
	return s.Sample[first:]
}

// Forget drops the sample, which would keep the start of every file of a run in memory.
func (s *Shape) Forget() {
	s.Sample, s.Header.Text, s.Header.Cells = nil, strings.Clone(s.Header.Text), make([]rows.Cell, len(s.Header.Cells))
}

// Label names a column in a message.
func (s *Shape) Label(column int) string {
	if column >= len(s.Headers) || s.Headers[column] == "" {
		return "column " + strconv.Itoa(column+1)
	}
	return fmt.Sprintf("%.60q", s.Headers[column])
}

// Check refuses a row whose cells may have slipped into other columns.
func (s *Shape) Check(row *rows.Row) error {
	n, want := len(row.Cells), len(s.Headers)
	trailing := n > want && row.Width() <= want && (n == s.width || s.lastFilled)
	if row.Err != nil || s.Separator == 0 || n == want || n == len(s.Header.Cells) || trailing {
		return row.Err
	}
	hint := ""
	if n > want && s.Separator == ',' {
		hint = ": a cell with a comma, such as an amount with a decimal comma, needs quotes"
	} else if n > want {
		hint = ": a cell that holds the separator needs quotes"
	}
	return fmt.Errorf("the row has %d cells, not %d%s", n, want, hint)
}

// checkText refuses a table whose header, or whose want of one, may be due to its encoding.
func (s *Shape) checkText() error {
	for _, row := range s.Sample {
		if strings.Contains(row.Text, "\x00") && KnownHeaders(&s.Header) < 2 {
			return errors.New("it is not text; if it is UTF-16 with no byte-order mark, add --encoding utf-16le")
		}
		if cell.Garbled(row.Text) && row.Line == cmp.Or(s.Header.Line, s.Sample[0].Line) {
			return fmt.Errorf("line %d %w", row.Line, cell.ErrGarbled)
		}
	}
	return nil
}
