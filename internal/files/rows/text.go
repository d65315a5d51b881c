// Package rows reads separated text and xlsx workbooks as rows of cells. It knows nothing of what the cells mean.
package rows

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"
)

const (
	// MaxRowBytes is the length of the longest row. A longer one refuses its file.
	MaxRowBytes = 1 << 20
	// MaxCellBytes is the length of the longest cell. It is also how far a stray quote can reach.
	MaxCellBytes = 128 << 10

	// Blanks is the separator that stands for any run of spaces and tabs.
	Blanks = ' '

	// chunkBytes is how much is read at once: little enough to stay in the processor's cache.
	chunkBytes = 256 << 10
)

var (
	errOpenQuote = errors.New("a quote is opened and not closed")
	errLongCell  = fmt.Errorf("a cell is longer than %d bytes", MaxCellBytes)
)

// Cell is a cell's text, trimmed.
type Cell struct {
	Text string
	// Number says that a workbook holds it as a number, so Text has a decimal point whatever the locale.
	Number bool

	currency *string // a pointer, since every cell of a text file has room for it too
}

// Currency returns the code or sign that a workbook's number format shows beside the number, if any.
func (c Cell) Currency() string {
	if c.currency == nil {
		return ""
	}
	return *c.currency
}

// Row is one row. It is reused for the next, and its strings hold on to a large buffer: keep only clones.
type Row struct {
	Line  int64
	Cells []Cell
	Text  string // as written, without the line end
	Err   error  // why the cells cannot be trusted
}

// At returns a cell, or a blank one if the row has none there.
func (r *Row) At(index int) Cell {
	if index < 0 || index >= len(r.Cells) {
		return Cell{}
	}
	return r.Cells[index]
}

// Width returns the number of cells up to the last that is not blank.
func (r *Row) Width() int {
	n := len(r.Cells)
	for n > 0 && r.Cells[n-1].Text == "" {
		n--
	}
	return n
}

// Split yields the rows of text, without the empty lines. Unlike encoding/csv it takes any line end and runs of
// blanks, bounds a row's length, and loses only one line to a stray quote.
func Split(in io.Reader, separator byte) iter.Seq2[*Row, error] {
	return func(yield func(*Row, error) bool) {
		s := newSplitter(separator)
		buffer := make([]byte, 32<<10)
		var text string
		for line, more := int64(1), true; more || text != ""; {
			end, plain := s.splitPlain(text)
			var breaks int64
			if !plain {
				end, breaks = s.split(text)
			}
			if end > MaxRowBytes {
				yield(nil, fmt.Errorf("line %d is longer than %d bytes", line, MaxRowBytes))
				return
			}
			// The row, its line end or the search for a closing quote may go on in what is yet to be read.
			if more && (end+1 >= len(text) || !plain && s.reached >= len(text)) {
				var next strings.Builder
				next.Grow(len(text) + chunkBytes)
				next.WriteString(text)
				n, err := io.CopyBuffer(&next, io.LimitReader(in, chunkBytes), buffer)
				if err != nil {
					yield(nil, err)
					return
				}
				text, more = next.String(), n == chunkBytes
				continue
			}
			s.row.Line, s.row.Text = line, text[:end]
			if (len(s.row.Cells) > 1 || s.row.Width() > 0) && !yield(&s.row, nil) {
				return
			}
			text, line = strings.TrimPrefix(strings.TrimPrefix(text[end:], "\r"), "\n"), line+breaks+1
		}
	}
}

// SplitLine returns the cells of one line. A quote that the line does not close is a character of its cell.
func SplitLine(line string, separator byte) []Cell {
	s := newSplitter(separator)
	s.split(line)
	return s.row.Cells
}

type splitter struct {
	separator byte
	ends      [256]bool // the bytes that end a cell
	row       Row
	reached   int // how far split has looked for closing quotes
}

func newSplitter(separator byte) *splitter {
	s := &splitter{separator: separator}
	s.ends['\t'] = separator == Blanks
	s.ends['\n'], s.ends['\r'], s.ends[separator] = true, true, true
	return s
}

// splitPlain is split for the usual row: a short line with no quotes.
func (s *splitter) splitPlain(text string) (end int, ok bool) {
	const short = 2 << 10
	end = strings.IndexByte(text[:min(len(text), short)], '\n')
	if end < 0 || s.separator == Blanks {
		return 0, false
	}
	line := strings.TrimSuffix(text[:end], "\r")
	if end = len(line); strings.IndexByte(line, '"') >= 0 || strings.IndexByte(line, '\r') >= 0 {
		return 0, false
	}
	cells := s.row.Cells[:0]
	for i := 0; i >= 0; line = line[i+1:] {
		cell := line
		if i = strings.IndexByte(line, s.separator); i >= 0 {
			cell = line[:i]
		}
		if !plainlyTrimmed(cell) {
			cell = strings.TrimSpace(cell)
		}
		cells = append(cells, Cell{Text: cell})
	}
	s.row.Cells, s.row.Err = cells, nil
	return end, true
}

// plainlyTrimmed reports whether both ends of a cell are visible ASCII, or both common Chinese characters.
func plainlyTrimmed(cell string) bool {
	n := len(cell)
	visible := func(c byte) bool { return '!' <= c && c <= '~' }
	chinese := func(c byte) bool { return 0xe4 <= c && c <= 0xe9 }
	return n == 0 || visible(cell[0]) && visible(cell[n-1]) || n >= 3 && chinese(cell[0]) && chinese(cell[n-3]) && cell[n-2] < 0xc0 && cell[n-1] >= 0x80
}

// split reads the row that text starts with, and returns where it ends and how many line breaks its cells hold.
func (s *splitter) split(text string) (end int, breaks int64) {
	s.row.Cells, s.row.Err, s.reached = s.row.Cells[:0], nil, 0
	for i := 0; ; i++ {
		for i < len(text) && (text[i] == ' ' || text[i] == '\t' && s.separator == Blanks) {
			i++
		}
		start := i
		var cell string
		if i < len(text) && text[i] == '"' {
			cell, i = s.quoted(text, start)
			breaks += int64(strings.Count(cell, "\n") + strings.Count(cell, "\r") - strings.Count(cell, "\r\n"))
		}
		if i == start {
			for i < len(text) && !s.ends[text[i]] {
				i++
			}
			cell = text[start:i]
		}
		if len(cell) > MaxCellBytes {
			s.row.Err = errLongCell
		}
		if i > start || s.separator != Blanks {
			s.row.Cells = append(s.row.Cells, Cell{Text: strings.TrimSpace(cell)})
		}
		if i == len(text) || text[i] == '\n' || text[i] == '\r' || i > MaxRowBytes {
			return i, breaks
		}
	}
}

// quoted reads the quoted cell at start. It returns start as the end if the quote is only a character of the cell.
func (s *splitter) quoted(text string, start int) (cell string, end int) {
	reach := text[:min(len(text), start+MaxCellBytes)]
	for end = start + 1; ; end++ {
		next := strings.IndexByte(reach[min(end, len(reach)):], '"')
		if next < 0 {
			s.row.Err, s.reached = errOpenQuote, len(reach)
			return "", start
		}
		if end += next + 1; end == len(text) || text[end] != '"' {
			break
		}
	}
	cell = text[start+1 : end-1]
	for end < len(text) && text[end] == ' ' && s.separator != Blanks {
		end++
	}
	if end == len(text) || s.ends[text[end]] {
		return strings.ReplaceAll(cell, `""`, `"`), end
	}
	if strings.ContainsAny(cell, "\r\n") {
		s.row.Err = errOpenQuote
	}
	return "", start
}
