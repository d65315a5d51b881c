// Package orderfile reads files of items or of orders, and tells which from their first lines. It knows no Kafka.
package orderfile

import (
	"bufio"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/ordertally/ordertally/pkg/order"
)

// maxRowLines bounds how far a quoted cell may run on, so that a stray quote costs one row and not the whole file.
const maxRowLines = 20

// Row is one row of a file. It holds normalised records, or an error, or neither if it is to be skipped: a repeated
// header, or separators alone.
type Row struct {
	Line int64  // where it starts, from 1
	Text string // as written, without the line ending

	Orders   []order.Order
	Items    []order.Item
	Warnings []string // what was left out of the records
	Err      error

	Truncated bool // Text holds only the row's start
}

// Reader reads the rows of one file.
type Reader struct {
	lines  lines
	format format

	row        Row
	cells      []string
	quoted     *bufio.Reader
	timeLayout int // the one that worked last
}

// NewReader reads the start of a file, and fails if it is of no known format. An empty file has no rows.
func NewReader(in io.Reader) (*Reader, error) {
	r := &Reader{lines: lines{in: bufio.NewReaderSize(in, 64<<10)}, quoted: bufio.NewReader(nil)}
	if err := r.recognise(); err != nil {
		return nil, err
	}
	return r, nil
}

// Next returns the next row, which is valid until the next call, or io.EOF. Blank lines are not rows.
func (r *Reader) Next() (*Row, error) {
	l, err := r.lines.next()
	for err == nil && !l.tooLong && strings.TrimSpace(l.text) == "" {
		l, err = r.lines.next()
	}
	if err != nil {
		return nil, err
	}
	row := &r.row
	*row = Row{Line: l.number, Text: l.text, Orders: row.Orders[:0], Items: row.Items[:0], Truncated: l.tooLong}
	if l.tooLong {
		row.Err = fmt.Errorf("the line is longer than %d bytes", maxLineBytes)
		return row, nil
	}
	cells, err := r.split(r.format, l.text)
	if errors.Is(err, csv.ErrQuote) {
		if text, joined := r.join(l); joined != nil {
			row.Text, cells, err = text, joined, nil
		}
	}
	switch {
	case err != nil:
		row.Err = err
	case !slices.ContainsFunc(cells, func(cell string) bool { return cell != "" }):
	case !r.format.fits(cells):
		row.Err = fmt.Errorf("the row needs %d fields (%s) and has %d", len(r.format.columns), r.format.labels(), len(cells))
	default:
		if row.Err = r.parse(r.format, cells, row); row.Err == nil {
			break
		}
		row.Orders, row.Items, row.Warnings = row.Orders[:0], row.Items[:0], nil
		if r.format.isHeader(cells) {
			// Files were concatenated. Under other columns, the rows that follow would be misread.
			if row.Err = nil; r.format.checkHeader(cells) != nil {
				return nil, fmt.Errorf("line %d is another header: %w", l.number, r.format.checkHeader(cells))
			}
		}
	}
	return row, nil
}

// join takes the lines that close a quoted cell, if that makes a whole row.
func (r *Reader) join(first line) (text string, cells []string) {
	text, ending := first.text, first.ending
	for n := 0; n < maxRowLines-1 && strings.Count(text, `"`)%2 == 1 && len(text) < maxLineBytes; n++ {
		l, err := r.lines.peek(n)
		if err != nil || l.tooLong {
			break // the error comes again when that line is due
		}
		text, ending = text+ending+l.text, l.ending
		if cells, err := r.split(r.format, text); err == nil && r.format.fits(cells) {
			r.lines.ahead = r.lines.ahead[n+1:]
			return text, cells
		}
	}
	return "", nil
}

// split returns a row's trimmed cells, which are valid until the next call.
func (r *Reader) split(f format, text string) ([]string, error) {
	r.cells = r.cells[:0]
	if f.separator == blanks {
		return r.splitAtBlanks(strings.TrimSpace(text)), nil
	}
	for cell := range strings.SplitSeq(text, f.separator) {
		if cell = strings.TrimSpace(cell); strings.HasPrefix(cell, `"`) {
			return r.splitQuoted(f, text)
		}
		r.cells = append(r.cells, cell)
	}
	return r.cells, nil
}

func (r *Reader) splitAtBlanks(text string) []string {
	// Between two tabs, a goods id may hold spaces.
	if strings.Count(text, "\t") == 2 {
		for cell := range strings.SplitSeq(text, "\t") {
			r.cells = append(r.cells, strings.TrimSpace(cell))
		}
		if !strings.Contains(r.cells[0], " ") && r.cells[1] != "" && !strings.Contains(r.cells[2], " ") || r.isTabbedHeader() {
			return r.cells
		}
	}
	r.cells = slices.AppendSeq(r.cells[:0], strings.FieldsSeq(text))
	return r.cells
}

func (r *Reader) isTabbedHeader() bool { return format{columns: itemColumns}.isHeader(r.cells) }

func (r *Reader) splitQuoted(f format, text string) ([]string, error) {
	r.quoted.Reset(strings.NewReader(strings.TrimRight(text, " ")))
	parser := csv.NewReader(r.quoted)
	parser.Comma, parser.TrimLeadingSpace = rune(f.separator[0]), f.separator != "\t"
	cells, err := parser.Read()
	if err != nil {
		return nil, errors.Unwrap(err) // a csv.ParseError, whose line is not the file's
	}
	for i := range cells {
		cells[i] = strings.TrimSpace(cells[i])
	}
	return cells, nil
}
