package rows

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"maps"
	"strings"
	"testing"
)

const (
	bookPart, linksPart     = "xl/workbook.xml", "xl/_rels/workbook.xml.rels"
	stringsPart, stylesPart = "xl/strings.xml", "xl/styles.xml"
	sheetPart               = "xl/sheet.xml"
)

// readWorkbook returns the rows of a workbook of one sheet, in which some parts are replaced.
func readWorkbook(t *testing.T, replaced map[string]string) (texts []string, err error) {
	t.Helper()
	parts := map[string]string{
		bookPart: `<sheets><sheet name="a" r:id="1"/></sheets>`,
		linksPart: `<Relationship Id="1" Type="x/worksheet" Target="sheet.xml"/><Relationship Type="x/styles" Target="styles.xml"/>` +
			`<Relationship Type="x/sharedStrings" Target="/xl/strings.xml"/>`,
		stringsPart: "<si><t>" + strings.Repeat("x", 30_000) + "</t></si>", stylesPart: "", sheetPart: "",
	}
	maps.Copy(parts, replaced)
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for name, content := range parts {
		part, _ := archive.CreateHeader(&zip.FileHeader{Name: name}) // a buffer takes everything
		_, _ = io.WriteString(part, `<root xmlns:r="r">`+content+"</root>")
	}
	_ = archive.Close()
	file := bytes.NewReader(packed.Bytes())
	book, err := OpenWorkbook(file, file.Size())
	if err != nil {
		return nil, err
	}
	for row, err := range book.Rows(file, file.Size(), book.Sheets[0]) {
		if err != nil {
			return nil, err
		}
		texts = append(texts, row.Text)
	}
	return texts, nil
}

func TestAWorkbookPastALimitIsRefused(t *testing.T) {
	times := strings.Repeat
	deep := times("<a>", maxDepth) + times("</a>", maxDepth)
	for _, c := range []struct{ part, content, want string }{
		{stringsPart, "<si><t>" + times("x", maxEntryBytes+8192) + "</t></si>", "more than 4 MiB"},
		{stringsPart, deep, "more than 32 deep"},
		{stylesPart, deep, "more than 32 deep"},
		{bookPart, deep, "more than 32 deep"},
		{sheetPart, "<row>" + deep + "</row>", "more than 32 deep"},
		{stylesPart, "<cellXfs>" + times("<xf/>", maxStyles+1) + "</cellXfs>", "more than 250000 styles"},
		{stylesPart, times(" ", maxListBytes), "more than 32 MiB"},
		{stylesPart, `<numFmts><numFmt formatCode="` + times("0", maxFormatBytes+1) + `"/></numFmts>`, "number format"},
		{bookPart, "<sheets>" + times("<sheet/>", maxSheets+1) + "</sheets>", "more than 1000 sheets"},
		{bookPart, "<sheets>" + times(`<sheet r:id="1"/>`, 2) + "</sheets>", "same part"},
		{linksPart, times("<Relationship/>", maxLinks+1), "more than 10000 relationships"},
		{sheetPart, "<row" + times(` a=""`, maxAttributes+1) + "/>", "attributes"},
		{sheetPart, "<row>" + times("<c/>", maxEntryElements) + "</row>", "elements"},
		{sheetPart, `<row r="7"><c r="XFD7"><v>1</v></c></row>`, "row 7 has a value past column 2048"},
		{sheetPart, `<row r="9223372036854775807"/>`, "has the number"},
		{sheetPart, "<row>" + times(`<c t="s"><v>0</v></c>`, 40) + "</row>", "row 1 is longer than"},
	} {
		if _, err := readWorkbook(t, map[string]string{c.part: c.content}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s with %.40q: got %v, want %q", c.part, c.content, err, c.want)
		}
	}
}

func TestAFullTableOfStringsTakesNoMore(t *testing.T) {
	for want, table := range map[string]*sharedStrings{"8000000 shared strings": {count: maxStrings}, "256 MiB": {bytes: maxStringBytes}} {
		if err := table.add("a"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestTheSheetsShareOneBudgetThatASecondPassDoesNotSpend(t *testing.T) {
	for want, half := range map[string]textSize{"of text": {MaxUnpackedBytes / 2, 1}, "longest rows": {1, maxLongestRowsBytes / 2}} {
		budget := textBudget{sheets: map[string]textSize{}}
		for _, part := range []string{"a", "b", "a", "c"} {
			err := budget.note(Sheet{part: part}, half)
			if (err != nil) != (part == "c") || err != nil && !strings.Contains(err.Error(), want) {
				t.Errorf("%s, sheet %s: got %v", want, part, err)
			}
		}
	}
}

func TestSharedStringsAndBlankCellsFarToTheRightAreRead(t *testing.T) {
	table := `<si><r><rPr><b/></rPr><t>a</t></r> <r><t>_x0042_</t></r><rPh><t>guide</t></rPh></si><si/>`
	sheet, want := `<row><c t="s"><v>0</v></c><c t="s"><v>1</v></c><c r="D1"><v>4</v></c><c r="XFD1" s="1"/></row>`, "aB,,,4"
	for i := 2; i < 2*blockStrings+2; i++ {
		table += fmt.Sprintf("<si><t>s%d</t></si>", i)
		sheet += fmt.Sprintf(`<row><c t="s"><v>%d</v></c></row>`, i)
		want += fmt.Sprintf(" s%d,,,", i)
	}
	got, err := readWorkbook(t, map[string]string{stringsPart: table, sheetPart: sheet})
	if strings.Join(got, " ") != want || err != nil {
		t.Errorf("got %q and %v", got, err)
	}
}
