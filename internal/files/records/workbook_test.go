package records

import (
	"archive/zip"
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/ordertally/ordertally/internal/files/mapping"
	"github.com/ordertally/ordertally/internal/files/rows"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestWorkbookCellsKeepTheirMeaning(t *testing.T) {
	book := excelize.NewFile()
	tenth := 0.1
	for i, row := range [][]any{
		{"March orders"},
		{},
		{"Order ID", "Total", "Address", "Created at"},
		{12, tenth + 0.2, "上海", time.Date(2020, 2, 1, 9, 5, 0, 0, time.UTC)},
		{"0013", 1.234, "a"},
		{14, "1.234", "a"},
		{15, "2,5", "a"},
		{2.14073e16, 1, "a"},
		{17, nil, "a"},
		{"Total", 9},
	} {
		must(t, book.SetSheetRow("Sheet1", fmt.Sprint("B", i+1), &row))
	}
	padded, err := book.NewStyle(&excelize.Style{CustomNumFmt: new("0000")})
	must(t, err)
	must(t, book.SetCellStyle("Sheet1", "B4", "B4", padded))
	must(t, book.SetCellFormula("Sheet1", "C9", "1+1"))
	_, err = book.NewSheet("Notes")
	must(t, err)
	must(t, book.SetCellStr("Notes", "A1", "Ask Ann"))
	file, err := book.WriteToBuffer()
	must(t, err)

	got, said, err := describe(mapping.Options{}, file.String())
	if want := "1 skip; 4 0012|0.3|上海@2020-02-01T09:05; 5 0013|1.234|a; 6 14|1234|a; 7 15|2.5|a; 8 bad; 9 bad; 10 skip"; got != want || err != nil {
		t.Errorf("got %q and %v, want %q", got, err, want)
	}
	for _, want := range []string{"lost digits", "f0[Notes]: warning: the sheet is not read"} {
		if !strings.Contains(said, want) {
			t.Errorf("no %q in %q", want, said)
		}
	}
}

func TestANumberFormatNamesTheCurrency(t *testing.T) {
	book := excelize.NewFile()
	must(t, book.SetSheetRow("Sheet1", "A1", &[]string{"id", "total", "address", "currency"}))
	var want []string
	for i, c := range []struct{ format, column, want string }{
		{`"$"#,##0.00_);[Red]\("$"#,##0.00\)`, "", "$"},
		{`_ "￥"* #,##0.00_ ;_ "￥"* \-#,##0.00_ `, "", "¥"},
		{`#,##0.00\ [$€-407]`, "", "EUR"},
		{`[Blue][$$-en-US]0.00`, "", "$"},
		{`[$CHF]\ 0.00`, "", "CHF"},
		{`[$-409]0.00`, "", ""},
		{`0.00" kg"`, "", ""},
		{`"¥"0.00`, "USD", "USD"},
	} {
		style, err := book.NewStyle(&excelize.Style{CustomNumFmt: &c.format})
		must(t, err)
		must(t, book.SetSheetRow("Sheet1", fmt.Sprint("A", i+2), &[]any{i, 5, "a", c.column}))
		must(t, book.SetRowStyle("Sheet1", i+2, i+2, style))
		want = append(want, c.want)
	}
	file, err := book.WriteToBuffer()
	must(t, err)
	batch, err := Open(mapping.Options{}, inputsOf([]string{file.String()}))
	must(t, err)
	var got []string
	_, err = batch.Read(func(row *Row) error {
		for _, o := range row.Orders {
			got = append(got, o.Currency)
		}
		return row.Err
	})
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q and %v, want %q", got, err, want)
	}
}

func TestWorkbookThatUnpacksTooLargeIsRefusedUnread(t *testing.T) {
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	_, err := archive.CreateRaw(&zip.FileHeader{Name: "xl/workbook.xml", Method: zip.Deflate, UncompressedSize64: rows.MaxUnpackedBytes + 1})
	must(t, err)
	must(t, archive.Close())
	if _, _, err := describe(mapping.Options{}, file.String()); err == nil || !strings.Contains(err.Error(), "unpacks to more") {
		t.Errorf("got %v", err)
	}
}
