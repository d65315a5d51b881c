package files

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/ordertally/ordertally/internal/results/view"
	"github.com/ordertally/ordertally/internal/tally"
	"github.com/ordertally/ordertally/pkg/order"
)

// withAndWithoutDays returns a pipeline before and after `reset --daily none`.
func withAndWithoutDays() (with, without Source) {
	with, without = labelled("a", []int64{1}, []int64{1}), labelled("a", []int64{1}, []int64{1})
	with.Pipeline, with.Results = "earlier", append(with.Results, view.Result{
		Table: tally.DailyTotals, Topic: "days", Offsets: []int64{1},
		Values: rowsOf(order.DailyTotal{Day: "2024-03-01", Address: "a", Total: order.MustAmount("2.5"), Orders: 2}),
	})
	return with, without
}

// declare returns the table of a tally that counts the orders of each shop.
func declare(t *testing.T, name string) *tally.Table {
	t.Helper()
	tables, err := tally.TablesOf("", []tally.Declaration{{Name: name, By: []string{"shop"}}})
	must(t, err)
	return tables[len(tables)-1]
}

var osloInThreeCurrencies = order.AddressTotal{Address: "Oslo", Orders: 4, Currencies: []order.AddressTotal{
	{Total: order.MustAmount("5"), Orders: 1},
	{Currency: "EUR", Total: order.MustAmount("47.2"), Orders: 1, Paid: order.MustAmount("47.2")},
	{Currency: "USD", Total: order.MustAmount("115.1"), Orders: 2},
}}

func TestEachCurrencyHasARowOfItsOwn(t *testing.T) {
	in := func(address, currency string) order.AddressTotal {
		return order.AddressTotal{Address: address, Total: order.MustAmount("1"), Orders: 1, Currency: currency}
	}
	for _, c := range []struct {
		format Format
		values []order.AddressTotal
		want   string
	}{
		{CSV, []order.AddressTotal{osloInThreeCurrencies, in("Rome", "EUR")}, `address,total,orders,paid,refund,currency
Oslo,5,1,0,0,
Oslo,47.2,1,47.2,0,EUR
Oslo,115.1,2,0,0,USD
Rome,1,1,0,0,EUR
`},
		{JSONL, []order.AddressTotal{osloInThreeCurrencies}, `{"address":"Oslo","total":"5","orders":1,"paid":"0","refund":"0"}
{"address":"Oslo","total":"47.2","orders":1,"paid":"47.2","refund":"0","currency":"EUR"}
{"address":"Oslo","total":"115.1","orders":2,"paid":"0","refund":"0","currency":"USD"}
`},
		{Hadoop, []order.AddressTotal{osloInThreeCurrencies}, "Oslo\t\t 成交总金额：5.0\t 成交总单数：1\t 币种：\n" +
			"Oslo\t\t 成交总金额：47.2\t 成交总单数：1\t 币种：EUR\nOslo\t\t 成交总金额：115.1\t 成交总单数：2\t 币种：USD\n"},
		{
			Hadoop, []order.AddressTotal{in("Kyoto", "JPY"), in("Rome", "EUR")},
			"Kyoto\t\t 成交总金额：1.0\t 成交总单数：1\t 币种：JPY\nRome\t\t 成交总金额：1.0\t 成交总单数：1\t 币种：EUR\n",
		},
		{
			Hadoop, []order.AddressTotal{in("Paris", "EUR"), in("Rome", "EUR")},
			"Paris\t\t 成交总金额：1.0\t 成交总单数：1\nRome\t\t 成交总金额：1.0\t 成交总单数：1\n",
		},
	} {
		var got strings.Builder
		must(t, Export(t.Context(), &got, c.format, view.Result{Table: tally.AddressTotals, Values: rowsOf(c.values...)}))
		if got.String() != c.want {
			t.Errorf("%s holds\n%s\nwant\n%s", c.format, got.String(), c.want)
		}
	}
}

func TestAReleasesFileGainsItsColumnAtEqualOffsets(t *testing.T) {
	const released = "address,total,orders,paid,refund\na,30,2,0.1,0\n"
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "address-totals.csv"), []byte(released), 0o600))
	must(t, os.WriteFile(filepath.Join(dir, manifestName), fmt.Appendf(nil,
		`{"version":1,"pipeline":"p","format":"csv","offsets":{"costs":[1],"totals":[1]},
		"files":[{"name":"address-totals.csv","sha256":"%x","bytes":%d,"rows":1}]}`,
		sha256.Sum256([]byte(released)), len(released)), 0o600))
	must(t, Write(t.Context(), dir, CSV, labelled("a", []int64{1}, []int64{1})))
	if got := read(t, dir, "address-totals.csv"); got != "address,total,orders,paid,refund,currency\na,30,2,0.1,0,\n" {
		t.Errorf("the file holds %q", got)
	}
}

func TestAManifestCannotHaveFilesOutsideTheFolderRemoved(t *testing.T) {
	parent := t.TempDir()
	dir := filepath.Join(parent, "out")
	must(t, os.Mkdir(dir, 0o777))
	must(t, os.WriteFile(filepath.Join(parent, "mine.csv"), []byte("the user's"), 0o600))
	must(t, os.WriteFile(filepath.Join(dir, manifestName), []byte(`{"version":1,"format":"csv","files":[{"name":"../mine.csv"}]}`), 0o600))
	must(t, Write(t.Context(), dir, CSV, labelled("a", nil, nil)))
	read(t, parent, "mine.csv")
}

func TestOnlyOurOwnFileOfADroppedResultIsRemoved(t *testing.T) {
	with, without := withAndWithoutDays()
	with.Results[2] = view.Result{Table: declare(t, "shops"), Topic: "shops", Values: rowsOf[json.RawMessage]()}
	for format, name := range map[Format]string{CSV: "shops.csv", JSONL: "shops.jsonl", Hadoop: "shops"} {
		dir := t.TempDir()
		path := filepath.Join(dir, name)
		must(t, Write(t.Context(), dir, format, with))
		_, err := os.Stat(path)
		must(t, err)
		must(t, Write(t.Context(), dir, format, without))
		if _, err := os.Stat(path); err == nil {
			t.Fatalf("%s is left", name)
		}
		must(t, os.WriteFile(path, []byte("the user's"), 0o600))
		must(t, Write(t.Context(), dir, format, labelled("b", []int64{2}, []int64{2})))
		read(t, dir, name)
	}
}

func TestTheWorkbookHasADailySheetWhileThePipelineDoes(t *testing.T) {
	dir := t.TempDir()
	sheet := func(source Source) string {
		must(t, Write(t.Context(), dir, XLSX, source))
		book, err := excelize.OpenFile(filepath.Join(dir, WorkbookName))
		must(t, err)
		rows, _ := book.GetRows("daily-totals")
		return fmt.Sprint(rows)
	}
	with, without := withAndWithoutDays()
	if got := sheet(with) + sheet(without); got != "[[day currency address total orders paid refund] [2024-03-01  a 2.5 2 0 0]][]" {
		t.Errorf("the sheet holds %s", got)
	}
}

// withShops returns a source that also has a tally called shops, with one row. The built-in results never advance.
func withShops(t *testing.T, d tally.Declaration, offset int64, label string) Source {
	t.Helper()
	d.Name = "shops"
	tables, err := tally.TablesOf("", []tally.Declaration{d})
	must(t, err)
	row := json.RawMessage(fmt.Sprintf(`{%q:%q,"orders":1}`, d.By[0], label))
	source := labelled("a", []int64{1}, []int64{1})
	source.Results = append(source.Results, view.Result{Table: tables[len(tables)-1], Topic: "shops", Offsets: []int64{offset}, Values: rowsOf(row)})
	return source
}

// shopsIn returns the tally's file or sheet, which is blank if there is none.
func shopsIn(t *testing.T, dir string, format Format) string {
	t.Helper()
	if format != XLSX {
		content, _ := os.ReadFile(filepath.Join(dir, "shops"+layouts[format].suffix))
		return string(content)
	}
	book, err := excelize.OpenFile(filepath.Join(dir, WorkbookName))
	must(t, err)
	rows, _ := book.GetRows("shops")
	return strings.Trim(fmt.Sprint(rows), "[]")
}

func TestATallyHasAFileWhileItIsWhole(t *testing.T) {
	shop, till := []string{"shop"}, []string{"till"}
	for _, format := range []Format{CSV, JSONL, Hadoop, XLSX} {
		dir := t.TempDir()
		for i, step := range []struct {
			source Source
			want   string
		}{
			{withShops(t, tally.Declaration{ID: 32, By: shop, Filling: true}, 9, "first"), ""},
			{withShops(t, tally.Declaration{ID: 32, By: shop}, 9, "first"), "first"},
			{withShops(t, tally.Declaration{ID: 33, By: shop}, 9, "same offsets"), "same offsets"},
			{withShops(t, tally.Declaration{ID: 34, By: till}, 2, "lower offsets"), "lower offsets"},
			{withShops(t, tally.Declaration{ID: 35, By: shop, Filling: true}, 1, "partial"), ""},
			{withShops(t, tally.Declaration{ID: 35, By: shop}, 3, "last"), "last"},
			{labelled("a", []int64{1}, []int64{1}), ""},
		} {
			must(t, Write(t.Context(), dir, format, step.source))
			got, listed := shopsIn(t, dir, format), strings.Contains(read(t, dir, manifestName), "shops")
			if !strings.Contains(got, step.want) || (got == "") != (step.want == "") || listed != (got != "") {
				t.Errorf("%s, step %d: got %q, want %q; listed: %v", format, i, got, step.want, listed)
			}
		}
	}
}

func TestAWriterThatMissedAnAmendmentLeavesTheTallysFile(t *testing.T) {
	dir := t.TempDir()
	must(t, Write(t.Context(), dir, CSV, withShops(t, tally.Declaration{ID: 32, By: []string{"shop"}}, 1, "kept")))
	late := labelled("b", []int64{2}, []int64{2})
	late.Amended = func(context.Context) (bool, error) { return true, nil }
	if err := Write(t.Context(), dir, CSV, late); !errors.Is(err, ErrBehind) {
		t.Errorf("got %v", err)
	}
	read(t, dir, "shops.csv")
}

func TestALabelStaysText(t *testing.T) {
	const label = "=1+1,\t\"a\"\nb"
	for format, want := range map[Format]string{
		CSV:    "shop,currency,orders\n\"'=1+1,\t\"\"a\"\"\nb\",,1\n",
		JSONL:  `{"shop":"=1+1,\t\"a\"\nb","orders":1}` + "\n",
		Hadoop: `=1+1,\t"a"\nb` + "\t\t1\n",
		XLSX:   "shop currency orders] [" + label + "  1",
	} {
		dir := t.TempDir()
		must(t, Write(t.Context(), dir, format, withShops(t, tally.Declaration{ID: 32, By: []string{"shop"}}, 1, label)))
		if got := shopsIn(t, dir, format); got != want {
			t.Errorf("%s holds %q, want %q", format, got, want)
		}
	}
}
