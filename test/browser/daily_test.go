package browser

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ordertally/ordertally/internal/testkit/witness"
)

// stock sends orders for 41 addresses in CNY, which total 2,995,760.61, and one order in USD.
func (s server) stock() {
	orders := []string{
		`{"orderId":"big","total":"2994000.11","paid":"2000000","refund":"123456.78","address":"上海","currency":"CNY","createdAt":"2026-02-28T16:00:00Z"}`,
		`{"orderId":"early","total":"900","address":"上海","currency":"CNY","createdAt":"2026-02-10T00:00:00Z"}`,
		`{"orderId":"undated","total":"40.5","address":"上海","currency":"CNY"}`,
		`{"orderId":"dollars","total":"7","address":"上海","currency":"USD","createdAt":"2026-03-05T00:00:00Z"}`,
	}
	for i := 1; i <= 40; i++ {
		orders = append(orders, fmt.Sprintf(`{"orderId":%d,"total":%[1]d,"address":"Street %02[1]d","currency":"CNY","createdAt":"2026-03-%02[2]dT00:00:00Z"}`, i, 1+i%20))
	}
	s.send("orders", orders...)
}

func (s server) search(t *testing.T) {
	page := s.open(t, "/")
	page.see("#addresses .range", "1–20 of 41")
	page.see("#money", "2,995,760.61")
	page.see("#paid", "2,000,000.00")
	page.see("#refund", "123,456.78")
	page.review("overview")
	page.expectPlainWords()

	page.eval(`document.body.dispatchEvent(new KeyboardEvent("keydown", {key: "/", bubbles: true}))`)
	page.do(chromedp.KeyEvent("STREET"))
	page.see("#addresses .range", "1–20 of 40")
	page.see("#totals tfoot", "820.00\t40")
	page.press(`[data-sort="address"]`)
	page.see("#totals tbody tr", "Street 01")
	page.press("#addresses .next")
	page.see("#totals tbody tr", "Street 21")
	page.expect(`document.activeElement.className`, "next")

	page.do(chromedp.Reload())
	page.see("#totals tbody tr", "Street 21")
	page.expect(`search.value`, "STREET")
	page.review("search")
	for _, first := range []string{"Street 01", "Street 40", "上海"} {
		page.eval(`history.back()`)
		page.see("#totals tbody tr", first)
	}
	page.expect(`search.value`, "")
	page.submit("#search", "nowhere")
	page.see("#addresses .nothing", "“nowhere”")

	page.submit("#search", "strèet 07")
	page.see("#totals tbody tr", "Street 07")
	page.press("#totals tbody a")
	page.see("#address-orders tbody", "7.00")
	page.press("#address-orders tbody a")
	page.press("#back")
	page.see("#addresses .range", "1–1 of 1")
	page.expect(`search.value`, "strèet 07")
}

func (s server) periods(t *testing.T) {
	page := s.open(t, "/")
	page.see("#figures", "Total CNY")
	page.see("#chart-notes", "no period: 1, for 40.50")
	page.expect(text("#warning"), notShown)
	page.press("#as-table summary")
	page.see("#periods tbody", "2026-02-10\t900.00\t1\t0.00\t0.00\n2026-03-01\t2,994,060.11\t3")
	page.expect(`document.querySelector("#plot-total path").getAttribute("d").split("M").length - 1`, "21")
	page.press(`[data-by="month"]`)
	page.see("#periods tbody", "2026-02\t900.00\t1\t0.00\t0.00\n2026-03\t2,994,820.11\t41")

	page.choose("period", "2026-03-01/2026-03-31")
	page.see("#money", "2,994,820.11")
	page.choose("from", "2026-03-02")
	page.see("#money", "760.00")
	page.see("#addresses .range", "of 38")
	page.review("period")
	page.choose("currency", "USD")
	page.see("#money", "7.00")
	page.do(chromedp.Reload())
	page.see("#totals tbody", "上海\t7.00")
	page.expect(`[period.selectedOptions[0].text, from.value, to.value, currency.value]`, "Custom,2026-03-02,2026-03-31,USD")
	page.eval(`to.focus()`)
	page.do(chromedp.KeyEvent("0330202"))
	page.expect(`[to.value, new URLSearchParams(location.search).get("to")]`, "0202-03-30,2026-03-30")
	page.do(chromedp.KeyEvent("7"))
	page.await(`location.search`, "to=2027-03-30")
	page.choose("from", "2027-04-01")
	page.see("#addresses .note", "from must be no later than to")
	page.expect(text("#money"), notShown)
}

func (s server) onAPhone(t *testing.T) {
	page := s.open(t, "/")
	page.do(chromedp.EmulateViewport(phone, 700))
	page.see("#money", "2,995,760.61")
	page.expect(`{ const r = new Range(); r.selectNodeContents(money); [r.getClientRects().length, money.scrollWidth <= money.clientWidth] }`, "1,true")

	page.do(chromedp.EmulateViewport(390, 700))
	page.see("#totals tbody", "上海")
	page.do(chromedp.Click(chromedp.CSS(`[data-sort="refund"]`)))
	page.see("[aria-sort]", "Refund")
	page.expect(`{ const name = document.querySelector("#totals tbody a"), r = name.getBoundingClientRect();
		[totals.parentElement.scrollLeft > 0, document.elementFromPoint(r.x + 2, r.y + r.height / 2) === name] }`, "true,true")

	// The first column is made to cover the first digits of the largest total, and none of a small one.
	page.do(chromedp.EmulateViewport(375, 700))
	page.see("#totals tbody tr", "123,456.78")
	page.eval(`totals.parentElement.scrollLeft = 30`)
	page.await(`[0, 1].map((i) => getComputedStyle(totals.tBodies[0].rows[i].cells[0], "::after").content)`, `"…",none`)
	page.tap("#plot-total svg", .01)
	page.see("#readout", "10 Feb 2026: 900.00 · 1 order")
	page.review("phone")
	page.press("#only-period")
	page.await(`money.innerText + location.search`, "900.00?sort=refund&dir=desc&from=2026-02-10&to=2026-02-10")
}

func (s server) pages(t *testing.T) {
	const bar = `getComputedStyle(document.querySelector("#totals tbody td")).backgroundSize`
	page := s.open(t, "/?sort=orders")
	page.see("#totals tbody tr", "上海")
	page.see("#orders", "43")
	page.await(bar, "100%")
	page.press("#addresses .next")
	page.see("#addresses .range", "21–40 of 41")
	page.await(bar, "33.3") // one order, beside the three on the first page
	page.press("#addresses .previous")
	page.see("#addresses .range", "1–20 of 41")

	page.do(chromedp.EmulateViewport(desktop, 400))
	page.eval(`{ getSelection().selectAllChildren(document.querySelector("#totals tbody a"));
		const next = document.querySelector("#addresses .next"); next.scrollIntoView(); next.click(); next.click() }`)
	page.expect(`[addresses.getBoundingClientRect().top > -1, getSelection()]`, "true,")
	page.see("#addresses .range", "41–41 of 41")
	page.doubleClick("#addresses nav", .5, .5)
	s.remove("40")
	page.see("#addresses .range", "21–40 of 40")
	page.await(`location.search`, "page=2")

	// Only text that is selected in a table holds that table still, and nothing else.
	page.eval(`getSelection().selectAllChildren(document.querySelector("#totals tbody a"))`)
	page.see("#addresses .note", "Paused")
	s.remove("1")
	page.see("#orders", "41")
	page.see("#state", "Live")
	page.expect(`getSelection()`, "Street 20")
	page.eval(`getSelection().removeAllRanges()`)
	page.see("#totals tbody tr", "Street 21")
}

func (s server) addressAndOrder(t *testing.T) {
	s.send("items", `{"orderId":"big","goodsId":"cup","cost":"3"}`)
	page := s.open(t, "/")
	page.see("#totals tbody tr", "上海")
	page.press("#totals tbody a")
	page.expect(`document.activeElement.textContent`, "上海")
	page.see("#money", "2,994,940.61") // with the undated order, and without the dollars
	page.see("#address-orders .range", "1–3 of 3")
	page.press("#as-table summary")
	page.see("#periods tbody", "2026-03-01\t2,994,000.11\t1")
	page.review("address")

	page.press("#address-orders tbody a")
	page.see("#found", "上海\nTotal\n2,994,000.11 CNY")
	page.see("#found", "cup: 3.00")
	page.see("#found", "Counts on\n2026-03-01\nCreated\n2026-03-01 00:00:00 +08:00")
	page.review("order")
	s.send("items", `{"orderId":"big","goodsId":"pot","cost":"30"}`)
	page.see("#found", "pot: 30.00")
	s.remove("big")
	page.see("#order-note", "no order with this id counts")
	if found := page.eval(text("#found")); strings.Contains(found, "上海") {
		t.Errorf("a deleted order shows %q", found)
	}
}

func (s server) focus(t *testing.T) {
	page := s.open(t, "/")
	page.see("#totals tbody tr:nth-child(3)", "Street 38")
	page.eval(`totals.tBodies[0].rows[2].querySelector("a").focus()`)
	const focused = `[document.activeElement.textContent, document.activeElement.closest("tr")?.sectionRowIndex]`
	for _, step := range []struct{ total, want string }{{"5000", "Street 38,0"}, {"30.5", "Street 38,9"}} {
		s.send("orders", `{"orderId":38,"total":`+step.total+`,"address":"Street 38","currency":"CNY"}`)
		page.await(focused, step.want)
	}
	s.remove("38")
	page.await(`document.activeElement.tagName`, "TBODY")
}

func (s server) heldUp(t *testing.T) {
	page := s.open(t, "/")
	page.see("#state", "Live")
	upstream := witness.New(t, s.broker).Producer(kgo.TransactionalID("held"), witness.RoundRobin())
	upstream.Begin()
	upstream.Send("ordertally.orders", messages("{}", "{}"))
	s.send("orders", slices.Repeat([]string{`{"orderId":"late","total":"1","address":"Late","currency":"CNY"}`}, 30)...)
	page.see("#state", "Held up")
	page.see("#notice", "a sender has not finished")
	page.expectPlainWords()
	page.review("held-up")
	page.press("#to-pipeline")
	page.see("#trouble", "a transaction is open")
	page.review("pipeline")
	upstream.End(kgo.TryAbort)
	page.see("#state", "Live")
	page.see("#whole", "Whole up to")

	// The server's status is changed on its way, since the other views need this pipeline whole and running.
	page.eval(`{ const real = fetch; window.fetch = async (path, options) => { const response = await real(path, options);
		return path === "/v1/status" ? Response.json({ ...await response.json(), ...window.standing }) : response }; "" }`)
	page.eval(`window.standing = { catchingUp: true }; ""`)
	page.see("#state", "Catching up")
	page.see("#notice", "these figures are partial")
	page.eval(`window.standing = { stopped: true }; ""`)
	page.see("#state", "Stopped")
}

func (s server) frozen(t *testing.T) {
	page := s.open(t, "/?order=early")
	page.see("#found", "900.00")
	// The page's clock stops five seconds after its last answer, so it must speak by then, however busy the machine.
	page.eval(`{ const real = performance.now.bind(performance); let last = real();
		addEventListener("answer", () => { last = real() }); performance.now = () => Math.min(real(), last + 5000) }`)
	s.Freeze()
	page.see("#state", "Out of date")
	page.await(`/These figures are \d+ s old/.test(notice.innerText)`, "true")
	page.eval(`delete performance.now`)
	page.review("stale")

	page.submit("#order-id", "undated")
	page.see("#title", "Order undated")
	page.see("#order .note", "Loading")
	page.expect(text("#found"), notShown)
	s.Thaw()
	page.see("#found", "40.50")
	page.see("#state", "Live")
}
