package integration

import (
	"encoding/csv"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ordertally/ordertally/internal/testkit/binaries"
	"github.com/ordertally/ordertally/internal/testkit/checkout"
	"github.com/ordertally/ordertally/internal/testkit/oracle"
)

// tmallOrders reads the 28,010 real orders without the product's help.
func tmallOrders(t *testing.T) []oracle.Order {
	t.Helper()
	var orders []oracle.Order
	for _, row := range readCSV(t, checkout.Data(t, "in/tmall.csv"))[1:] {
		orders = append(orders, oracle.Order{ID: row[0], Total: row[1], Paid: row[2], Address: row[3], Refund: row[6]})
	}
	return orders
}

func goodsItems(t *testing.T) []oracle.Item {
	t.Helper()
	var items []oracle.Item
	for _, line := range strings.Split(readFile(t, checkout.Data(t, "in/goods.txt")), "\n")[1:] {
		if f := strings.Fields(line); len(f) > 0 {
			items = append(items, oracle.Item{OrderID: f[0], GoodsID: f[1], Cost: f[2]})
		}
	}
	return items
}

func readCSV(t *testing.T, path string) [][]string {
	t.Helper()
	rows, err := csv.NewReader(strings.NewReader(readFile(t, path))).ReadAll()
	if err != nil {
		t.Fatalf("%s: %v", path, err)
	}
	return rows
}

// expectReference compares a file in dir with a result that was computed outside this project, or with no rows if
// there is none.
func expectReference(t *testing.T, dir, file, reference string) {
	t.Helper()
	var got string
	rows := readCSV(t, filepath.Join(dir, file))
	for _, row := range rows {
		got += csvLine(row[:3]...) // the reference has no paid or refund
	}
	want := csvLine(rows[0][:3]...)
	if reference != "" {
		want = readFile(t, checkout.Data(t, "expected/"+reference+"."+file))
	}
	if err := diffText(got, want); err != nil {
		t.Errorf("%s: %v", file, err)
	}
}

func expectReferenceFiles(t *testing.T, dir string) {
	t.Helper()
	expectReference(t, dir, "address-totals.csv", "tmall")
	expectReference(t, dir, "max-cost.csv", "goods")
}

func TestReferenceFilesGiveTheExpectedResultsHoweverOftenIngested(t *testing.T) {
	t.Parallel()
	p := newPipeline(t)
	p.oracle.AddOrders(tmallOrders(t)...)
	p.oracle.AddItems(goodsItems(t)...)

	for range 2 {
		orders := p.ingest(checkout.Data(t, "in/tmall.csv")).Expect(exitDone)
		expectContains(t, "ingest's summary", orders.Stdout(), "28010 rows read: 28010 published, 0 rejected")
		p.ingest(checkout.Data(t, "in/goods.txt")).Expect(exitDone)
		p.catchUp().Expect(exitDone)

		expectReferenceFiles(t, p.path("out"))
		p.expectResults()
	}

	totals := p.Results(p.prefix).Totals
	if got := totals["上海"]; got.Total != "544907.63" || got.Orders != 3353 || len(totals) != 31 {
		t.Errorf("%d addresses, with %+v", len(totals), got)
	}
	if n := len(p.Ends(p.orders)); n != 12 {
		t.Errorf("the orders topic has %d partitions, want the default of 12", n)
	}
	records := p.Read(p.orders)
	if len(records) != 2*28010 {
		t.Errorf("the orders topic holds %d records, want each row twice", len(records))
	}
	if n := strays(records, 12); n > 0 {
		t.Errorf("ingest put %d records where murmur2 would not", n)
	}
	if letters := p.DeadLetters(p.prefix); len(letters) > 0 {
		t.Errorf("%d dead letters, the first with %v", len(letters), letters[0].Headers)
	}
}

func TestRunTalliesTheReferenceFilesOnItsOwn(t *testing.T) {
	t.Parallel()
	sh := binaries.NewShell(t)
	run := sh.Start("ordertally", "run", "--out", "out", checkout.Data(t, "in/tmall.csv"), checkout.Data(t, "in/goods-comma.txt"))
	run.Expect(exitDone)
	t.Logf("ordertally run took %v", run.Elapsed())

	expectReferenceFiles(t, filepath.Join(sh.Dir, "out"))
	ungrouped := strings.ReplaceAll(run.Stdout(), ",", "")
	expectContains(t, "the tables", ungrouped, "上海", "544907.63", "3353", "Order_0000002", "Pdt_03", "522.80")
}

func TestRealExportsGiveTheExpectedResults(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ file, flags, totals, costs, warning string }{
		{"tmall-excel.csv", "", "tmall", "", ""},
		{"tmall-repeated-ids.csv", "", "tmall-repeated-ids", "", "13 rows"},
		{"tmall-repeated-ids.csv", "--repeats keep", "tmall", "", ""},
		{"superstore.csv", "--column address=State", "superstore", "superstore", ""},
		{"online-retail.csv", "", "online-retail", "online-retail", ""},
		{"chipotle.tsv", "--column cost=item_price", "", "chipotle", "no known address"},
		{"shop-export.csv", "", "shop-export", "shop-export", ""},
	} {
		t.Run(c.file+c.flags, func(t *testing.T) {
			sh := binaries.NewShell(t)
			run := sh.Start("ordertally", append([]string{"run", "--partitions", "2", "--out", "out", checkout.Data(t, "in/"+c.file)}, strings.Fields(c.flags)...)...)
			if said := run.Expect(exitDone).Stderr(); !strings.Contains(said, c.warning) || c.warning == "" && said != "" {
				t.Errorf("it said %q", said)
			}
			expectReference(t, filepath.Join(sh.Dir, "out"), "address-totals.csv", c.totals)
			expectReference(t, filepath.Join(sh.Dir, "out"), "max-cost.csv", c.costs)
		})
	}
}

func TestRealExportsThatNeedAGuessAreRefused(t *testing.T) {
	t.Parallel()
	p := newPipeline(t)
	p.createInputs(1)
	expectContains(t, "the question", p.ingest(checkout.Data(t, "in/chipotle.tsv")).Expect(exitFailed).Stderr(),
		"--column cost=item_price", "--column unit-price=item_price")
	expectContains(t, "the refusal", p.ingest(checkout.Data(t, "in/superstore-broken.csv"), "--column", "address=State").Expect(exitFailed).Stderr(),
		"line 2", "decimal comma")
	if ends := p.Ends(p.orders)[0] + p.Ends(p.items)[0]; ends > 0 {
		t.Errorf("%d records were published", ends)
	}
}
