package browser

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
)

const tallies = `
best-sellers: {from: lines, by: [goods-id], sum: [cost, quantity]}
by-hour: {by: [hour, payment], sum: [total, tax], timezone: Europe/Berlin}
by-week: {by: [week], timezone: UTC}
`

const markup = "<b>a&b=c|d</b>"

func ownTallies(t *testing.T, browser context.Context) {
	s := serve(t, browser, "--tallies", "tallies.yaml")
	orders := []string{`{"orderId":"old","total":"1","address":"Oslo","currency":"EUR","createdAt":"2020-12-31T00:00:00Z"}`}
	orders = append(orders, `{"orderId":"older","total":"1","address":"Oslo","currency":"EUR","createdAt":"2021-01-04T00:00:00Z"}`)
	for i := range 24 { // over the night when the clocks go back
		orders = append(orders, fmt.Sprintf(`{"orderId":"n%d","total":"%[1]d.01","address":"Köln","currency":"USD","createdAt":"2025-10-26T0%d:%02[1]d:00Z",`+
			`"labels":{"payment":%[3]q},"amounts":{"tax":"0.5"},"items":[{"goodsId":"tea","cost":"2","quantity":3},{"goodsId":"g%02[1]d","cost":%[1]d}]}`,
			i, i/6, []string{"card", markup}[i%2]))
	}
	s.send("orders", orders...)

	page := s.open(t, "/?currency=USD")
	page.see("#tallies", "Overview\nBest sellers\nBy hour\nBy week")
	page.press(`#tallies a[href*="best-sellers"]`)
	page.see("#totals tbody tr", "tea\t24\t48.00\t72\t2.00")
	page.see("#totals thead", "Cost per line")
	page.see("#top-rows li", "tea\n48.00")
	page.review("tally-of-lines")
	page.press(`[data-sort="goods-id"]`)
	page.submit("#search", "G1")
	page.see("#totals tfoot", "All matches\t10\t145.00\t0\t14.50")
	page.do(chromedp.Reload())
	page.see("#totals tbody tr", "g10")
	if csv := string(page.download(`#tally-files [value="csv"]`, "best-sellers.csv")); !strings.Contains(csv, "tea,USD,24,48,72") {
		t.Errorf("the download is %q", csv)
	}
	page.press("#top-rows a")
	page.see("#address-orders tbody tr", "n23\tKöln\t1\t2.00\t3")
	page.press("#address-orders .next")
	page.see("#address-orders .range", "21–24 of 24")

	page.press(`#tallies a[href*="by-hour"]`)
	page.see("#totals tbody tr:nth-child(2)", "2025-10-26T04:00+01:00\t"+markup+"\t3\t63.03\t1.50\t21.01")
	page.press("#as-table summary")
	page.see("#periods tbody", "2025-10-26T02:00+02:00\t6\t15.06\t3.00\n2025-10-26T02:00+01:00\t6\t51.06")
	const slots = `document.querySelector("#plot-total svg").getAttribute("viewBox")`
	page.expect(slots, "0 0 4 100")
	page.review("tally-by-hour")
	page.press("#totals tbody tr:nth-child(2) a")
	page.see("#title", markup)
	page.see("#address-orders tfoot", "63.03\t1.50")
	page.see("#address-orders tbody", "2025-10-26 04:23:00 +01:00")
	page.review("tally-row")
	page.press("#address-orders tbody a")
	page.see("#found", "Tax\n0.50\nPayment\n"+markup)

	page.do(chromedp.Navigate(s.url + "/?tally=by-week&currency=EUR"))
	page.see("#totals tbody", "2021-W01\t1\n2020-W53\t1")
	page.await(slots, "0 0 2 100")

	// A real fill of so few orders is over too soon to be seen.
	page.eval(`{ const real = fetch; window.fetch = async (path, options) => path !== "/v1/results" ? real(path, options) :
		new Response((await (await real(path, options)).text()).replace('"by":["week"]', '$&,"filling":true')) }`)
	page.see("#filling", "still being filled")
	page.see("#tallies", "By week (filling)")
	page.review("tally-filling")

	s.write(t, "fewer.yaml", tallies[:strings.Index(tallies, "by-week")])
	s.shell.Start("aggregator", "tallies", "fewer.yaml", "--yes", "--brokers", s.broker).Expect(0)
	page.see("#missing", "no such tally")
}
