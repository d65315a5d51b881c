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
	"time"
)

const (
	maxColumns = 16384
	// sureDigits is how many digits a spreadsheet keeps. What a float has beyond them is noise.
	sureDigits = 15
)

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
		if err := w.rows(file, size, sheet, func(row *Row) bool { return yield(row, nil) }); err != nil {
			yield(nil, err)
		}
	}
}

func (w *Workbook) rows(file io.ReaderAt, size int64, sheet Sheet, yield func(*Row) bool) error {
	archive, err := zip.NewReader(file, size)
	if err != nil {
		return err
	}
	part, err := archive.Open(sheet.part)
	if err != nil {
		return err
	}
	defer func() { _ = part.Close() }() // it was only read
	// The limit is renewed for each row, so that one huge row cannot fill the memory.
	limited := &io.LimitedReader{R: part}
	decoder := xml.NewDecoder(limited)
	var row Row
	var text strings.Builder
	writer, width := csv.NewWriter(&text), 0
	for {
		limited.N = 8 * MaxRowBytes
		token, err := decoder.Token()
		start, _ := token.(xml.StartElement)
		var element xmlRow
		if start.Name.Local == "row" {
			err = decoder.DecodeElement(&element, &start)
		}
		switch {
		case limited.N == 0:
			return fmt.Errorf("the row after row %d is longer than %d bytes", row.Line, MaxRowBytes)
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case start.Name.Local != "row":
			continue
		}
		row = Row{Line: max(element.Number, row.Line+1), Cells: row.Cells[:0]}
		for _, c := range element.Cells {
			for column := columnOf(c.Place); len(row.Cells) < column; {
				row.Cells = append(row.Cells, Cell{})
			}
			row.Cells = append(row.Cells, w.cell(c))
		}
		if row.Cells = row.Cells[:row.Width()]; len(row.Cells) == 0 {
			continue
		}
		width = max(width, len(row.Cells))
		record := make([]string, width)
		for i, cell := range row.Cells {
			record[i] = cell.Text
		}
		text.Reset()
		_ = writer.WriteAll([][]string{record}) // a builder takes everything
		if row.Text = strings.TrimSuffix(text.String(), "\n"); !yield(&row) {
			return nil
		}
	}
}

// columnOf returns the index of the column of a place such as "AB7", or -1 if there is none.
func columnOf(place string) int {
	n := 0
	for i := 0; i < len(place) && place[i] >= 'A'; i++ {
		n = min(26*n+int(place[i]-'A')+1, maxColumns)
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
		return Cell{Text: strings.TrimSpace(c.Inline.String())}
	case c.Type == "s" && err == nil && number >= 0 && number < float64(len(w.strings)):
		return Cell{Text: strings.TrimSpace(w.strings[int(number)])}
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
