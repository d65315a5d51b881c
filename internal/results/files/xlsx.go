package files

import (
	"archive/zip"
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/xml"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/ordertally/ordertally/internal/results/view"
	"github.com/ordertally/ordertally/internal/tally"
)

// WorkbookName names the file that holds every result in the format [XLSX].
const WorkbookName = "results.xlsx"

const (
	// rowsOfASheet is how many rows a sheet holds below its header.
	rowsOfASheet     = 1<<20 - 1
	longestSheetName = 31

	// workbookVersion is in the manifest. It changes with the bytes that the same rows make, so that an older file is replaced.
	workbookVersion = "2"

	schemas     = "http://schemas.openxmlformats.org/"
	mainSchema  = schemas + "spreadsheetml/2006/main"
	linkSchema  = schemas + "officeDocument/2006/relationships"
	contentType = "application/vnd.openxmlformats-officedocument.spreadsheetml."

	plainStyles = `<styleSheet xmlns="` + mainSchema + `"><fonts count="1"><font><sz val="11"/><name val="Calibri"/></font></fonts>` +
		`<fills count="2"><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill></fills>` +
		`<borders count="1"><border/></borders><cellStyleXfs count="1"><xf/></cellStyleXfs><cellXfs count="1"><xf xfId="0"/></cellXfs>` +
		`<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>`
)

// needsEscape finds the characters that XML cannot hold, and text that a spreadsheet would take for the escape of one.
var needsEscape = regexp.MustCompile(`[\x00-\x08\x0b\x0c\x0e-\x1f\x{fffe}\x{ffff}]|_x[0-9A-Fa-f]{4}`)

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
	f.columns = workbookVersion + ";" + strings.Join(headers, ";")
	f.encode = func(ctx context.Context, w io.Writer) (rows int64, err error) {
		book := &sheetWriter{archive: zip.NewWriter(w), out: bufio.NewWriter(nil), sheetRows: sheetRows}
		for _, r := range results {
			count, err := book.writeResult(ctx, r)
			if rows += count; err != nil {
				return 0, err
			}
		}
		return rows, book.finish()
	}
	return f
}

// sheetWriter writes a workbook as a stream, and gives the same bytes for the same results, as Check needs. It writes the
// XML itself because excelize holds the whole workbook in memory.
type sheetWriter struct {
	archive   *zip.Writer
	out       *bufio.Writer // to the current sheet; it keeps its first error for the next write
	sheetRows int           // below each header
	names     []string      // of the sheets so far
	row       int           // the number of the last row of the current sheet
	line      bytes.Buffer
}

// writeResult writes a result on as many sheets as it needs.
func (b *sheetWriter) writeResult(ctx context.Context, result view.Result) (int64, error) {
	if err := b.newSheet(result.Table, ""); err != nil {
		return 0, err
	}
	sheets := 1
	count, err := eachRow(ctx, result, func(_ []byte, cells [][]byte) error {
		if b.row > b.sheetRows {
			sheets++
			if err := b.endSheet(); err != nil {
				return err
			} else if err := b.newSheet(result.Table, fmt.Sprint(" ", sheets)); err != nil {
				return err
			}
		}
		return b.writeRow(cells, result.Columns)
	})
	if err != nil {
		return 0, err
	}
	return count, b.endSheet()
}

// writeRow writes a header if there are no columns. Strings become text cells, never formulas.
func (b *sheetWriter) writeRow(cells [][]byte, columns []tally.Column) error {
	b.row++
	b.line.Reset()
	number := strconv.Itoa(b.row)
	b.line.WriteString(`<row r="` + number + `">`)
	for i, cell := range cells {
		b.line.WriteString(`<c r="` + columnName(i) + number)
		// A number stays text where a spreadsheet's fifteen digits would change it.
		text := string(cell)
		if columns != nil && columns[i].Kind != tally.Text && len(strings.Trim(strings.Replace(text, ".", "", 1), "-0")) <= 15 {
			b.line.WriteString(`"><v>` + cmp.Or(text, "0") + `</v></c>`)
			continue
		}
		b.line.WriteString(`" t="inlineStr"><is><t xml:space="preserve">`)
		_ = xml.EscapeText(&b.line, needsEscape.ReplaceAllFunc(cell, func(found []byte) []byte { // a buffer takes everything
			first, size := utf8.DecodeRune(found)
			return fmt.Appendf(nil, "_x%04X_%s", first, found[size:])
		}))
		b.line.WriteString(`</t></is></c>`)
	}
	b.line.WriteString(`</row>`)
	_, err := b.out.Write(b.line.Bytes())
	return err
}

// columnName returns the letters of a column, from A for 0.
func columnName(index int) string {
	if index < 26 {
		return string(rune('A' + index))
	}
	return columnName(index/26-1) + columnName(index%26)
}

// sheetName returns a result's name and the ending. A name that Excel would refuse, for its length or because it
// reserves "history", is cut to fit and numbered: "a-very-long-na~1".
func (b *sheetWriter) sheetName(result, ending string) string {
	name := result + ending
	for n := 1; len(name) > longestSheetName || name == "history" || slices.Contains(b.names, name); n++ {
		mark := fmt.Sprint("~", n, ending)
		name = result[:min(len(result), longestSheetName-len(mark))] + mark
	}
	return name
}

// newSheet starts a sheet with the table's header.
func (b *sheetWriter) newSheet(table *tally.Table, ending string) error {
	b.names, b.row = append(b.names, b.sheetName(table.Name, ending)), 0
	sheet, err := b.archive.Create(fmt.Sprintf("xl/worksheets/sheet%d.xml", len(b.names)))
	if err != nil {
		return err
	}
	var header [][]byte
	for _, title := range table.Header() {
		header = append(header, []byte(title))
	}
	b.out.Reset(sheet)
	_, _ = fmt.Fprintf(b.out, `%s<worksheet xmlns="%s"><cols><col min="1" max="%d" width="22" customWidth="1"/></cols><sheetData>`,
		xml.Header, mainSchema, len(header))
	return b.writeRow(header, nil)
}

func (b *sheetWriter) endSheet() error {
	_, _ = b.out.WriteString(`</sheetData></worksheet>`)
	return b.out.Flush()
}

// finish writes the parts that list the sheets. A result's name has no character that XML would need escaped.
func (b *sheetWriter) finish() error {
	var types, sheets, links string
	for i, name := range b.names {
		types += fmt.Sprintf(`<Override PartName="/xl/worksheets/sheet%d.xml" ContentType="%sworksheet+xml"/>`, i+1, contentType)
		sheets += fmt.Sprintf(`<sheet name="%s" sheetId="%d" r:id="rId%[2]d"/>`, name, i+1)
		links += fmt.Sprintf(`<Relationship Id="rId%d" Type="%s/worksheet" Target="worksheets/sheet%[1]d.xml"/>`, i+1, linkSchema)
	}
	relationships := func(others, kind, target string) string {
		return fmt.Sprintf(`<Relationships xmlns="%spackage/2006/relationships">%s<Relationship Id="%s" Type="%s/%[3]s" Target="%[5]s"/></Relationships>`,
			schemas, others, kind, linkSchema, target)
	}
	for _, part := range []struct{ name, content string }{
		{"xl/styles.xml", plainStyles},
		{"xl/workbook.xml", `<workbook xmlns="` + mainSchema + `" xmlns:r="` + linkSchema + `"><sheets>` + sheets + `</sheets></workbook>`},
		{"xl/_rels/workbook.xml.rels", relationships(links, "styles", "styles.xml")},
		{"_rels/.rels", relationships("", "officeDocument", "xl/workbook.xml")},
		{"[Content_Types].xml", `<Types xmlns="` + schemas + `package/2006/content-types">` +
			`<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>` +
			`<Default Extension="xml" ContentType="application/xml"/>` +
			`<Override PartName="/xl/workbook.xml" ContentType="` + contentType + `sheet.main+xml"/>` +
			`<Override PartName="/xl/styles.xml" ContentType="` + contentType + `styles+xml"/>` + types + `</Types>`},
	} {
		out, err := b.archive.Create(part.name)
		if err != nil {
			return err
		} else if _, err := io.WriteString(out, xml.Header+part.content); err != nil {
			return err
		}
	}
	return b.archive.Close()
}
