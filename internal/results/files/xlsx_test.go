package files

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/ordertally/ordertally/internal/results/view"
	"github.com/ordertally/ordertally/internal/tally"
	"github.com/ordertally/ordertally/pkg/order"
)

// twoRowSheets returns the workbook of the results, with two rows on a sheet, and its sheets as text.
func twoRowSheets(t *testing.T, results []view.Result) (book *excelize.File, sheets string) {
	t.Helper()
	var content bytes.Buffer
	_, err := workbook(results, 2).encode(t.Context(), &content)
	must(t, err)
	book, err = excelize.OpenReader(&content, excelize.Options{RawCellValue: true})
	must(t, err)
	for _, sheet := range book.GetSheetList() {
		rows, _ := book.GetRows(sheet)
		sheets += fmt.Sprintln(sheet, rows)
	}
	return book, sheets
}

func TestWorkbookKeepsTextAndDigitsAndGoesOnToMoreSheets(t *testing.T) {
	book, got := twoRowSheets(t, []view.Result{
		{Table: tally.MaxCost, Topic: "m", Offsets: []int64{3}, Values: rowsOf(
			order.MaxCost{OrderID: "001", GoodsID: "=1+1", Cost: order.MustAmount("222.8")},
			order.MaxCost{OrderID: "2", GoodsID: "a", Cost: order.MustAmount("12345678901234567.89")},
			order.MaxCost{OrderID: "3", GoodsID: "b", Cost: order.MustAmount("-1")},
		)},
		{Table: tally.AddressTotals, Topic: "a", Offsets: []int64{0}, Values: rowsOf(osloInThreeCurrencies)},
	})
	if want := `address-totals [[address total orders paid refund currency] [Oslo 5 1 0 0] [Oslo 47.2 1 47.2 0 EUR]]
address-totals 2 [[address total orders paid refund currency] [Oslo 115.1 2 0 0 USD]]
max-cost [[order_id goods_id cost] [001 =1+1 222.8] [2 a 12345678901234567.89]]
max-cost 2 [[order_id goods_id cost] [3 b -1]]
`; got != want {
		t.Errorf("the workbook holds\n%s", got)
	}
	for place, want := range map[string]excelize.CellType{"A2": excelize.CellTypeInlineString, "B2": excelize.CellTypeInlineString, "C2": excelize.CellTypeUnset} {
		if kind, err := book.GetCellType("max-cost", place); err != nil || kind != want {
			t.Errorf("%s is of type %v, want %v (%v)", place, kind, want, err)
		}
	}
}

func TestAWorkbookLeavesWhileItsRowsAreRead(t *testing.T) {
	const most = 100_000
	var book bytes.Buffer
	rows := 0
	must(t, ExportWorkbook(t.Context(), &book, []view.Result{{Table: tally.MaxCost, Values: func(yield func([]byte, error) bool) {
		for book.Len() == 0 && rows < most && yield(fmt.Appendf(nil, `{"orderId":"%d","goodsId":"g","cost":"1"}`, rows), nil) {
			rows++
		}
	}}}))
	if rows == most {
		t.Errorf("nothing was written after %d rows", rows)
	}
}

func TestAWorkbookKeepsTextThatLooksLikeMarkup(t *testing.T) {
	const text = "</t>&_x0041_x0042_"
	_, got := twoRowSheets(t, []view.Result{{Table: tally.MaxCost, Values: rowsOf(order.MaxCost{OrderID: "1", GoodsID: text})}})
	if !strings.Contains(got, "[1 "+text+" 0]") {
		t.Errorf("the workbook holds %s", got)
	}
}

func TestTheSameResultsMakeTheSameWorkbook(t *testing.T) {
	source, _ := withAndWithoutDays()
	seen := map[string]bool{}
	for range 30 {
		var book strings.Builder
		must(t, ExportWorkbook(t.Context(), &book, source.Results))
		seen[book.String()] = true
	}
	if len(seen) != 1 {
		t.Errorf("%d different workbooks", len(seen))
	}
}

func TestEveryTallyHasSheetsOfItsOwnWithNamesThatExcelTakes(t *testing.T) {
	const long = "a-name-that-fills-a-sheets-name"
	row := json.RawMessage(`{"shop":"a","orders":1}`)
	var results []view.Result
	for _, name := range []string{long, long + "-and-more", "history"} {
		results = append(results, view.Result{Table: declare(t, name), Values: rowsOf(row, row, row)})
	}
	book, _ := twoRowSheets(t, results)
	want := []string{
		long, "a-name-that-fills-a-sheets-~1 2",
		"a-name-that-fills-a-sheets-na~1", "a-name-that-fills-a-sheets-~2 2",
		"history~1", "history 2",
	}
	if got := book.GetSheetList(); !slices.Equal(got, want) {
		t.Errorf("the sheets are %q", got)
	}
}
