package rows

import (
	"archive/zip"
	"encoding/csv"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"strconv"
	"strings"
	"sync"
	"time"
)

const (
	excelColumns = 16384
	// maxColumns is the last column that may hold a value. Blank cells, which formatting leaves behind, may lie past it.
	maxColumns = 2048
	// maxSheetEntries counts a sheet's rows, merged ranges, links and the like.
	maxSheetEntries = 4_000_000
	// maxLongestRowsBytes bounds the sum of each sheet's longest row, since a reader keeps the header of every sheet.
	maxLongestRowsBytes = 16 << 20
	// sureDigits is how many digits a spreadsheet keeps. What a float has beyond them is noise.
	sureDigits = 15
)

// errStopped ends the reading of a sheet when no more rows are wanted.
var errStopped = errors.New("no more rows are needed")

type xmlRow struct {
	Number int64     `xml:"r,attr"`
	Cells  []xmlCell `xml:"c"`
}

type xmlCell struct {
	Place   string   `xml:"r,attr"`
	Type    string   `xml:"t,attr"`
	Style   uint     `xml:"s,attr"`
	Value   string   `xml:"v"`
	Formula string   `xml:"f"`
	Inline  richText `xml:"is"`
}

// Rows yields a sheet's rows that are not blank, from the file that the workbook was opened on. Dates come as ISO
// text, and Row.Text is the row as CSV.
func (w *Workbook) Rows(file io.ReaderAt, size int64, sheet Sheet) iter.Seq2[*Row, error] {
	return func(yield func(*Row, error) bool) {
		if err := w.rows(file, size, sheet, func(row *Row) bool { return yield(row, nil) }); err != nil && !errors.Is(err, errStopped) {
			yield(nil, err)
		}
	}
}

func (w *Workbook) rows(file io.ReaderAt, size int64, sheet Sheet, yield func(*Row) bool) error {
	archive, err := zip.NewReader(file, size)
	if err != nil {
		return err
	}
	var row Row
	var text strings.Builder
	writer := csv.NewWriter(&text)
	var width, entries int
	var read textSize
	return readPart(archive, sheet.part, MaxUnpackedBytes, func(decoder *xml.Decoder, _ string, start xml.StartElement) error {
		if entries++; entries > maxSheetEntries {
			return fmt.Errorf("it has more than %d rows, merged ranges and links"+saveAsCSV, maxSheetEntries)
		} else if start.Name.Local != "row" {
			return nil
		}
		var element xmlRow
		if err := decoder.DecodeElement(&element, &start); err != nil {
			return fmt.Errorf("after row %d: %w", row.Line, err)
		}
		if err := w.fill(&row, element); err != nil || len(row.Cells) == 0 {
			return err
		}
		width = max(width, len(row.Cells))
		record := make([]string, width)
		for i, cell := range row.Cells {
			record[i] = cell.Text
		}
		text.Reset()
		_ = writer.WriteAll([][]string{record}) // a builder takes everything
		read = textSize{read.all + text.Len(), max(read.longestRow, text.Len())}
		if err := w.text.note(sheet, read); err != nil {
			return err
		}
		if row.Text = strings.TrimSuffix(text.String(), "\n"); !yield(&row) {
			return errStopped
		}
		return nil
	})
}

// fill makes row the next row, with its cells up to the last that is not blank.
func (w *Workbook) fill(row *Row, element xmlRow) error {
	if element.Number > math.MaxInt32 {
		return fmt.Errorf("it is damaged: the row after row %d has the number %d", row.Line, element.Number)
	}
	*row = Row{Line: max(element.Number, row.Line+1), Cells: row.Cells[:0]}
	column, size := -1, 0
	for _, c := range element.Cells {
		column = max(column+1, columnOf(c.Place))
		cell := w.cell(c)
		switch size += len(cell.Text); {
		case cell.Text == "":
			continue
		case column >= maxColumns:
			return fmt.Errorf("row %d has a value past column %d"+saveAsCSV, row.Line, maxColumns)
		case size > MaxRowBytes:
			return fmt.Errorf("row %d is longer than %d bytes", row.Line, MaxRowBytes)
		}
		row.Cells = append(append(row.Cells, make([]Cell, column-len(row.Cells))...), cell)
	}
	return nil
}

// textSize measures rows as CSV, in bytes.
type textSize struct{ all, longestRow int }

// textBudget bounds the text of all sheets together. Cells that share one string, and gaps between cells, make far more
// text than their XML has.
type textBudget struct {
	mu     sync.Mutex
	sheets map[string]textSize // the most that any pass has read, by part
	sum    textSize
}

// note takes what one pass over a sheet has read so far.
func (b *textBudget) note(sheet Sheet, read textSize) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if before := b.sheets[sheet.part]; read.all > before.all {
		b.sheets[sheet.part] = read
		b.sum = textSize{b.sum.all + read.all - before.all, b.sum.longestRow + read.longestRow - before.longestRow}
	}
	if b.sum.all > MaxUnpackedBytes {
		return fmt.Errorf("the workbook's rows hold more than %d MiB of text"+saveAsCSV, MaxUnpackedBytes>>20)
	} else if b.sum.longestRow > maxLongestRowsBytes {
		return fmt.Errorf("the longest rows of the workbook's sheets hold more than %d MiB together"+saveAsCSV, maxLongestRowsBytes>>20)
	}
	return nil
}

// columnOf returns the index of the column of a place such as "AB7", or -1 if there is none.
func columnOf(place string) int {
	n := 0
	for i := 0; i < len(place) && place[i] >= 'A'; i++ {
		n = min(26*n+int(place[i]-'A')+1, excelColumns)
	}
	return n - 1
}

func (w *Workbook) cell(c xmlCell) Cell {
	number, err := strconv.ParseFloat(c.Value, 64)
	var s style
	if c.Style < uint(len(w.styles)) {
		s = w.styles[c.Style]
	}
	switch {
	case c.Type == "inlineStr":
		return Cell{Text: strings.TrimSpace(string(c.Inline))}
	case c.Type == "s" && err == nil && number >= 0 && number < float64(w.strings.count):
		return Cell{Text: strings.TrimSpace(w.strings.at(int(number)))}
	case c.Type == "s" && c.Value != "":
		return Cell{Text: "#REF!"}
	case c.Value == "" && c.Formula != "" && c.Type != "str": // never calculated, which is not the same as blank
		return Cell{Text: "=" + c.Formula}
	case c.Type == "b":
		return Cell{Text: strings.ToUpper(strconv.FormatBool(c.Value == "1"))}
	case c.Type != "" && c.Type != "n" || err != nil:
		return Cell{Text: strings.TrimSpace(c.Value)}
	case s.date:
		days, fraction := math.Modf(number)
		moment := w.epoch.AddDate(0, 0, int(days)).Add(time.Duration(fraction * float64(24*time.Hour)))
		return Cell{Text: moment.Round(time.Millisecond).Format("2006-01-02 15:04:05.999")}
	case math.Abs(number) >= 1e15: // shown as a spreadsheet shows an id that it has ruined
		return Cell{Text: strconv.FormatFloat(number, 'E', -1, 64), Number: true}
	}
	// A formula that cancels out leaves noise such as 5.55E-17, which has fewer than fifteen digits.
	if math.Abs(number) < 1e-12 {
		number = 0
	}
	number, _ = strconv.ParseFloat(strconv.FormatFloat(number, 'e', sureDigits-1, 64), 64)
	text := strconv.FormatFloat(number, 'f', -1, 64)
	if number >= 0 && len(text) < s.zeros {
		text = strings.Repeat("0", s.zeros-len(text)) + text
	}
	return Cell{Text: text, Number: true, currency: s.currency}
}
