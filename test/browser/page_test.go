package browser

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ordertally/ordertally/internal/testkit/binaries"
	"github.com/ordertally/ordertally/internal/testkit/poll"
	"github.com/ordertally/ordertally/internal/testkit/witness"
)

func TestMain(m *testing.M) {
	status := m.Run()
	if err := binaries.Remove(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		status = 1
	}
	os.Exit(status)
}

func messages(values ...string) (all []witness.Message) {
	for _, value := range values {
		all = append(all, witness.Message{Value: []byte(value)})
	}
	return all
}

func TestPage(t *testing.T) {
	shell := binaries.NewShell(t)
	if err := os.WriteFile(filepath.Join(shell.Dir, "token"), []byte("sesame\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	serve := shell.Start("ordertally", "serve", "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0", "--http-token-file", "token", "--partitions", "4")
	var where []string
	poll.Until(t, "the addresses", func() error {
		serve.MustBeRunning()
		if where = regexp.MustCompile(`Kafka: (\S+)\nPage: (\S+)\n`).FindStringSubmatch(serve.Stdout()); where == nil {
			return errors.New("not printed")
		}
		return nil
	})
	w, page := witness.New(t, where[1]), open(t, where[2])

	page.see("#login", "token")
	page.expect(`document.activeElement.id`, "token")
	page.submit("#token", "错误")
	page.see("#notice", "wrong")
	page.picture("locked")
	page.submit("#token", "sesame")
	page.see("#empty", "No orders yet")
	page.see("#send-order", where[2]+"/v1/orders")
	page.see("#state", "Live")
	page.do(chromedp.Navigate(where[2])) // the tab keeps the token
	page.see("#empty", "No orders yet")
	page.picture("empty")

	const markup = `<script>console.error("ran")</script><img src=x onerror=console.error("ran")>`
	orders := messages(
		`{"orderId":"a","total":"12345678901234567.89","address":"上海"}`, `{"orderId":"b","total":"0.005","address":"上海"}`,
		fmt.Sprintf(`{"orderId":"c","total":"900","address":%q}`, markup), `{"orderId":"d","total":"<b>1</b>","address":"x"}`)
	for i := range 25 {
		orders = append(orders, messages(fmt.Sprintf(`{"orderId":%d,"total":%[1]d,"address":"区%02[1]d"}`, i))...)
	}
	w.Producer().Send("ordertally.orders", orders)
	w.Producer().Send("ordertally.items", messages(`{"orderId":"..","goodsId":"<i>壶</i>","cost":"1222.8"}`, `{"orderId":"#1/2%","goodsId":"cup","cost":3}`))
	page.see("#money", "12,345,678,901,235,767.895")
	page.see("#totals tbody tr", "上海\t12,345,678,901,234,567.895\t2")
	page.see("#totals tbody tr:nth-child(2)", markup)
	page.see("#letters", `total "<b>1</b>" is not an amount`)
	page.see("#shards tbody", "0 1 2 3")

	page.eval(`getSelection().selectAllChildren(document.querySelector("#totals tbody tr:nth-child(3) td"))`)
	page.see("#state", "Paused")
	w.Producer().Send("ordertally.orders", messages(
		`{"orderId":"e","total":"100","address":"区05","currency":"CNY"}`, `{"orderId":"f","total":"100","address":"区05","currency":"EUR"}`))
	page.awaitPollsAfter(`"total":"205"`)
	page.expect(`getSelection()`, "区24")
	page.eval(`getSelection().removeAllRanges()`)
	page.see("#totals tbody tr:nth-child(3)", "区05\t205.00")
	page.see("#warning", "EUR")

	page.do(chromedp.SendKeys(chromedp.CSS("#next"), "\r"))
	page.see("#range", "21–27 of 27")
	page.awaitPollsAfter("")
	page.expect(`document.activeElement.id`, "next")
	page.do(chromedp.Click(chromedp.CSS(`[data-sort="total"]`)))
	page.see("#totals tbody tr", "区00\t0.00")
	page.do(chromedp.Click(chromedp.CSS(`[data-sort="address"]`)))
	page.see("#totals tbody tr", markup)
	for id, want := range map[string]string{"..": "<i>壶</i>: 1,222.80", "#1/2%": "cup: 3.00", "nothing": "no items"} {
		page.submit("#order-id", id)
		page.see("#found", want)
	}

	downloads := t.TempDir()
	if _, err := chromedp.CallBrowser(page.ctx, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: downloads}); err != nil {
		t.Fatal(err)
	}
	page.do(chromedp.Click(chromedp.CSS(`[data-file="max-cost.csv"]`)))
	poll.Until(t, "the download", func() error {
		if got, _ := os.ReadFile(filepath.Join(downloads, "max-cost.csv")); string(got) != "order_id,goods_id,cost\n#1/2%,cup,3\n..,<i>壶</i>,1222.8\n" {
			return fmt.Errorf("it holds %q", got)
		}
		return nil
	})

	held := w.Producer(kgo.TransactionalID("held"))
	held.Begin()
	held.Send("ordertally.orders", slices.Repeat(messages("{}"), 500))
	page.see("#state", "Catching up")
	page.picture("catching-up")
	held.End(kgo.TryAbort)
	page.see("#state", "Live")

	const background = `getComputedStyle(document.body).backgroundColor`
	page.scheme("light")
	light := page.eval(background)
	page.picture("light")
	page.scheme("dark")
	if page.eval(background) == light {
		t.Error("dark looks the same as light")
	}
	page.do(chromedp.EmulateViewport(375, 700))
	page.picture("phone")
	if width := page.eval(`document.documentElement.scrollWidth <= 375`); width != "true" {
		t.Error("the page is wider than a phone")
	}

	serve.Terminate().Expect(0)
	page.do(chromedp.EmulateViewport(1200, 760))
	page.see("#state", "Disconnected")
	page.picture("disconnected")
}
