package files

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/ordertally/ordertally/internal/results/view"
	"github.com/ordertally/ordertally/internal/tally"
)

// WorkbookName names the file that holds every result in the format [XLSX].
const WorkbookName = "results.xlsx"

// rowsOfASheet is how many rows a sheet holds below its header.
const rowsOfASheet = excelize.TotalRows - 1

// ExportWorkbook writes the results to w, as [Write] would to its workbook.
func ExportWorkbook(ctx context.Context, w io.Writer, results []view.Result) error {
	_, err := workbook(whole(results), rowsOfASheet).encode(ctx, w)
	return err
}

// workbook returns the one file that holds all the results, in the order of their names.
func workbook(results []view.Result, sheetRows int) file {
	results = slices.SortedFunc(slices.Values(results), func(a, b view.Result) int { return strings.Compare(a.Name, b.Name) })
	f := file{result: "the workbook", name: WorkbookName, offsets: map[string][]int64{}}
	var headers []string
	for _, r := range results {
		f.offsets[r.Topic] = r.Offsets
		headers = append(headers, strings.Join(r.Header(), ","))
	}
	f.columns = strings.Join(headers, ";")
	f.encode = func(ctx context.Context, w io.Writer) (rows int64, err error) {
		book := &sheetWriter{File: excelize.NewFile(), sheetRows: sheetRows}
		defer func() { err = errors.Join(err, book.Close()) }()
		for _, r := range results {
			count, err := book.writeResult(ctx, r)
			if rows += count; err != nil {
				return 0, err
			}
		}
		return rows, writeSorted(w, book.File)
	}
	return f
}

// writeSorted gives the same bytes for the same results, as Check needs. excelize packs the sheets in random order.
func writeSorted(w io.Writer, book *excelize.File) error {
	packed, err := book.WriteToBuffer()
	if err != nil {
		return err
	}
	parts, err := zip.NewReader(bytes.NewReader(packed.Bytes()), int64(packed.Len()))
	if err != nil {
		return err
	}
	slices.SortFunc(parts.File, func(a, b *zip.File) int { return strings.Compare(a.Name, b.Name) })
	sorted := zip.NewWriter(w)
	for _, part := range parts.File {
		if err := sorted.Copy(part); err != nil {
			return err
		}
	}
	return sorted.Close()
}

// sheetWriter adds results to a workbook.
type sheetWriter struct {
	*excelize.File
	sheetRows int      // below each header
	names     []string // of the sheets so far
}

// writeResult writes a result on as many sheets as it needs. Strings become text cells, never formulas.
func (b *sheetWriter) writeResult(ctx context.Context, result view.Result) (int64, error) {
	sheet, err := b.newSheet(result.Table, "")
	if err != nil {
		return 0, err
	}
	written, row := 0, make([]any, len(result.Columns)) // excelize takes any
	count, err := eachRow(ctx, result, func(_ []byte, cells [][]byte) (err error) {
		if written > 0 && written%b.sheetRows == 0 {
			if err := sheet.Flush(); err != nil {
				return err
			}
			if sheet, err = b.newSheet(result.Table, fmt.Sprint(" ", written/b.sheetRows+1)); err != nil {
				return err
			}
		}
		for i, cell := range cells {
			// A number stays text where a spreadsheet's fifteen digits would change it.
			text := string(cell)
			if row[i] = text; result.Columns[i].Kind != tally.Text && len(strings.Trim(strings.Replace(text, ".", "", 1), "-0")) <= 15 {
				row[i], _ = strconv.ParseFloat(text, 64) // the view has checked it
			}
		}
		written++
		return sheet.SetRow(fmt.Sprint("A", (written-1)%b.sheetRows+2), row)
	})
	if err != nil {
		return 0, err
	}
	return count, sheet.Flush()
}

// sheetName returns a result's name and the ending. A name that Excel would refuse, for its length or because it
// reserves "history", is cut to fit and numbered: "a-very-long-na~1".
func (b *sheetWriter) sheetName(result, ending string) string {
	name := result + ending
	for n := 1; len(name) > excelize.MaxSheetNameLength || name == "history" || slices.Contains(b.names, name); n++ {
		mark := fmt.Sprint("~", n, ending)
		name = result[:min(len(result), excelize.MaxSheetNameLength-len(mark))] + mark
	}
	return name
}

// newSheet starts a sheet with the table's header.
func (b *sheetWriter) newSheet(table *tally.Table, ending string) (_ *excelize.StreamWriter, err error) {
	name, header := b.sheetName(table.Name, ending), table.Header()
	if len(b.names) == 0 {
		err = b.SetSheetName(b.GetSheetName(0), name) // a new workbook has one sheet already
	} else {
		_, err = b.NewSheet(name)
	}
	if err != nil {
		return nil, err
	}
	b.names = append(b.names, name)
	sheet, err := b.NewStreamWriter(name)
	if err != nil {
		return nil, err
	}
	row := make([]any, len(header))
	for i, title := range header {
		row[i] = title
	}
	return sheet, errors.Join(sheet.SetColWidth(1, len(header), 22), sheet.SetRow("A1", row))
}
