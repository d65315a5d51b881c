package query

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/url"
	"reflect"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/ordertally/ordertally/internal/ops/tallies"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/tally"
	"github.com/ordertally/ordertally/internal/testkit/poll"
)

var goods = tally.Declaration{Name: "goods", From: "lines", By: []string{"goods-id", "pay"}, Sum: []string{"cost", "quantity"}}

// declare gives the pipeline just these tallies.
func (r rig) declare(wanted ...tally.Declaration) {
	r.t.Helper()
	p, err := r.aggregator.Pipeline.Refresh(r.t.Context())
	if err == nil {
		_, err = tallies.Compare(p, wanted).Apply(r.t.Context(), p)
	}
	if err != nil {
		r.t.Fatal(err)
	}
}

// expectOrdersMakeRows waits until the shares of the orders behind each of a tally's rows add up to that row.
func (r rig) expectOrdersMakeRows(d tally.Declaration, currency string) {
	r.t.Helper()
	path := "/v1/results/" + d.Name
	read := func(path string, into any) error {
		response, body := r.get(path)
		if response.StatusCode != 200 {
			return fmt.Errorf("%s gave %s", path, body)
		}
		return json.Unmarshal([]byte(body), into)
	}
	poll.Until(r.t, "the orders of "+d.Name, func() error {
		var page struct{ Rows []map[string]any }
		if err := read(path+"?currency="+currency, &page); err != nil || len(page.Rows) == 0 {
			return fmt.Errorf("no rows: %w", err)
		}
		for _, row := range page.Rows {
			filters := url.Values{"currency": {currency}}
			for _, name := range d.By {
				filters.Set(name, fmt.Sprint(row[name]))
				delete(row, name)
			}
			row["currency"] = currency
			var behind struct{ Overall []map[string]any }
			if err := read(path+"/orders?"+filters.Encode(), &behind); err != nil {
				return err
			} else if !reflect.DeepEqual(behind.Overall, []map[string]any{row}) {
				return fmt.Errorf("the orders of %v make %v, and the row is %v", filters, behind.Overall, row)
			}
		}
		return nil
	})
}

func TestTheOrdersBehindEachRowAddUpToIt(t *testing.T) {
	hourly := tally.Declaration{Name: "hourly", By: []string{"pay", "hour", "address"}, Sum: []string{"tax", "total"}, Zone: "Europe/Berlin"}
	r := prepareWith(t, pipeline.Options{Tallies: []tally.Declaration{goods, hourly}}, true).run()
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	var orders, items []string
	for id := range 30 {
		own := ""
		if id%3 == 0 {
			own = `,"items":[{"goodsId":"g0","cost":"2","quantity":"0.5"},{"goodsId":"g0","cost":"3","labels":{"pay":"gift"}}]`
		}
		orders = append(orders, fmt.Sprintf(
			`{"orderId":%d,"total":%[1]d,"address":%q,"currency":%q,"createdAt":"2025-10-26T0%d:%02[1]d:00Z","labels":{"pay":%[5]q},"amounts":{"tax":"0.1"}%s}`,
			id, pick("a", "a|b"), []string{"EUR", "USD"}[id%2], id/15, pick("card", `"x|`, ""), own))
		for line := range []int{0, 2, 20}[id%3] { // twenty are stored apart
			items = append(items, fmt.Sprintf(`{"orderId":%d,"lineId":"%d","goodsId":%q,"cost":"1.5","quantity":2}`, id, line, pick("g0", "g1")))
		}
	}
	r.send("p.orders", orders...)
	r.send("p.items", items...)
	r.await("/v1/results/goods/currencies", 200, `"currency":"EUR","lines":120,`)
	r.await("/v1/results/goods/currencies", 200, `"currency":"USD","lines":120,`)
	r.expectOrdersMakeRows(goods, "EUR")
	r.expectOrdersMakeRows(hourly, "USD")

	const secondHour = "/v1/results/hourly/orders?hour=2025-10-26T02:00%2B01:00&limit=1"
	r.expect(secondHour, 200, `{"orders":[{"orderId":"29",`)
	r.expect(secondHour+"&offset=14", 200, `{"orders":[{"orderId":"15",`)
	r.expect(secondHour+"&offset=15", 200, `{"orders":[],"count":15,`)
	r.expect("/v1/results/goods/orders?pay=gift&limit=1", 200, `"amounts":{"tax":"0.1"},"shares":[{"currency":"USD","lines":1,"cost":"3","quantity":"0"}]}]`)
	r.expect("/v1/results/address-totals/orders?currency=USD", 200, `"overall":[{"currency":"USD","total":"225","orders":15,`)
	r.expect("/v1/results/goods/orders?offset=100001", 400, "offset must")

	// Without a tally of lines the index passes over the lines of a large order, and has to fetch them for the next one.
	r.declare(hourly)
	r.await("/v1/results/goods", 404, "no tally")
	r.expect("/v1/downloads/goods.csv", 404, "the downloads are")
	r.send("p.items", `{"orderId":2,"lineId":"new","goodsId":"late","cost":"7"}`)
	r.send("p.orders", `{"orderId":2,"total":"1","address":"moved","currency":"EUR"}`)
	r.await("/v1/orders/2", 200, `"address":"moved"`)
	r.await("/v1/orders/2", 200, `"goodsId":"late"`)
	again := tally.Declaration{Name: "goods", From: "lines", By: []string{"goods-id"}, Sum: []string{"cost"}}
	r.declare(hourly, again)
	r.await("/v1/results/goods?goods-id=late", 200, `"rows":[{"goods-id":"late","lines":1,"cost":"7"}]`)
	r.expectOrdersMakeRows(again, "EUR")
}

// Only the view runs at first, so nothing fills the tally.
func TestATallyThatIsFillingSaysSo(t *testing.T) {
	r := prepare(t)
	ctx, stop := context.WithCancel(t.Context())
	followed := make(chan error)
	go func() { followed <- r.aggregator.View.Follow(ctx) }()
	name := strings.Repeat("long-", 9) + "one"
	r.declare(tally.Declaration{Name: name, By: []string{"pay"}})
	r.await("/v1/results", 200, `"by":["pay"],"filling":true}`)
	r.await("/v1/results/"+name, 200, `"filling":true`)
	r.expect("/v1/results/"+name+"/currencies", 200, `"filling":true`)
	r.expect("/v1/downloads/"+name+".csv", 503, "still being filled")
	if sheets := r.sheets(); sheets != 2 {
		t.Errorf("the workbook has %d sheets while the tally fills", sheets)
	}
	stop()
	if err := <-followed; err != nil {
		t.Fatal(err)
	}

	r.run().send("p.orders", `{"orderId":1,"total":"1","address":"a","labels":{"pay":"card"}}`)
	r.await("/v1/results/"+name, 200, `"overall":{"orders":1},"currency":""}`)
	r.expect("/v1/downloads/"+name+".csv", 200, "card,,1")
	r.expect("/v1/downloads/"+name+".xlsx", 200, "xl/workbook.xml")
	if sheets := r.sheets(); sheets != 3 {
		t.Errorf("the workbook has %d sheets once the tally is whole", sheets)
	}
}

func (r rig) sheets() int {
	r.t.Helper()
	_, body := r.get("/v1/downloads/results.xlsx")
	workbook, err := excelize.OpenReader(strings.NewReader(body))
	if err != nil {
		r.t.Fatal(err, body)
	}
	return len(workbook.GetSheetList())
}
