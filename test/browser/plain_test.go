package browser

import (
	"archive/zip"
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/ordertally/ordertally/internal/testkit/binaries"
	"github.com/ordertally/ordertally/internal/testkit/poll"
)

func (s server) signedIn(t *testing.T) tab {
	page := s.open(t, "/")
	page.submit("#token", token)
	page.see("#state", "Live")
	return page
}

func (s server) signInAndOut(t *testing.T) {
	page := s.open(t, "/?q=kept")
	page.see("#login", "token")
	page.expect(`document.activeElement.id`, "token")
	for _, wrong := range []string{"错误", `ses\x01ame`} {
		page.eval(fmt.Sprintf(`refused.textContent = ""; token.value = "%s"; login.requestSubmit()`, wrong))
		page.see("#refused", "Wrong token")
	}
	page.review("sign-in")
	page.submit("#token", token)
	page.see("#state", "Live")
	page.expect(`location.search`, "?q=kept")
	page.press("#sign-out")
	page.see("#login", "token")
	page.expect(`sessionStorage.length + refused.textContent`, "0")
}

// paste runs what elements show in a shell.
func (s server) paste(page tab, selectors ...string) {
	var script string
	for _, selector := range selectors {
		script += page.eval(text(selector)) + "\n"
	}
	s.shell.Vars = []string{"TOKEN=" + token, "no_proxy=*", "PATH=" + binaries.Dir(page.t) + ":" + os.Getenv("PATH")}
	s.shell.StartFrom("/bin", "sh", "-ec", script).Expect(0)
}

func (s server) firstSteps(t *testing.T) {
	page := s.signedIn(t)
	page.see("#title", "No orders yet")
	page.see("#send-order", "curl "+s.url+"/v1/orders")
	page.review("empty")
	page.eval(`getSelection().selectAllChildren(document.getElementById("send-order"))`)
	s.paste(page, "#send-order")
	page.see("#totals tbody", "上海\t21.00")
	page.press("#to-pipeline")
	page.see("#counts", "a newer version had already come")
	page.see("#counts", "were passed on")
	page.see("#shards tbody", "0 1")
}

func (s server) besideAnAggregator(t *testing.T) {
	kafka := s.Command
	s.Command = s.shell.Start("aggregator", "--brokers", s.broker, "--prefix", "shop", "--partitions", "1", "--http", "127.0.0.1:0")
	s.url = s.printed(t, `(http://\S+)\n`)
	page := s.open(t, "/")
	page.see("#send-file", "ingest --brokers "+s.broker+" --prefix shop orders.csv")
	s.write(t, "orders.csv", "order_id,total,address,goods_id,cost\n2,4,Évry,cup,4\n")
	s.paste(page, "#send-file", "#send-order")
	page.see("#money", "25.00")
	page.see("#no-daily", "aggregator reset --yes --daily ZONE")

	s.mendByCommand(page)

	page.press("#totals tbody a")
	page.see("#no-index", "--index-orders")
	page.see("#money", "21.00")
	page.submit("#order-id", "2")
	page.see("#found", "cup: 4.00")
	page.see("#order-note", "--index-orders")

	kafka.Freeze()
	page.see("#notice", "Kafka is away") // so the next page never gets a status
	page.do(chromedp.Navigate(s.url))
	page.see("#money", "25.00")
	page.see("#notice", "Kafka is away")
	page.review("kafka-away")
	kafka.Thaw()
	page.see("#state", "Live")
	s.Terminate().Expect(0)
	page.see("#state", "Out of date")
}

func (s server) textAndAmounts(t *testing.T) {
	const markup = `<script>console.error("ran")</script><img src=x onerror=console.error("ran")>`
	s.send("orders", `{"orderId":"a","total":"12345678901234567.89","address":"上海"}`, `{"orderId":"b","total":"0.005","address":"上海"}`,
		fmt.Sprintf(`{"orderId":"c","total":"900","address":%q,"currency":"CNY"}`, markup), `{"orderId":"#1/2%","total":"3","address":"..","currency":"EUR"}`)
	s.send("items", `{"orderId":"..","goodsId":"<i>壶</i>","cost":"1222.8"}`, `{"orderId":"#1/2%","goodsId":"cup","cost":3,"currency":"GBP"}`)
	page := s.signedIn(t)
	page.see("#money", "12,345,678,901,234,588.895") // most orders name no currency
	page.expect(text("#warning"), notShown)
	page.expect(text("#period"), notShown)
	page.review("plain")
	page.choose("currency", "CNY")
	page.see("#totals tbody tr", markup)
	page.see("#figures", "Total CNY\n900.00")

	page.choose("currency", "EUR")
	page.see("#totals tbody tr", "..\t3.00")
	page.press("#totals tbody a")
	page.see("#address-orders tbody", "#1/2%\t3.00")
	page.see("#money", "3.00")
	page.press("#address-orders tbody a")
	page.see("#found", "cup: 3.00 GBP")
	page.submit("#order-id", "..")
	page.see("#found", "<i>壶</i>: 1,222.80")
	page.see("#order-note", "Only its items")

	if got := string(page.download(`[data-path$="max-cost.csv"]`, "max-cost.csv")); got != "order_id,goods_id,cost\n#1/2%,cup,3\n..,<i>壶</i>,1222.8\n" {
		t.Errorf("the CSV holds %q", got)
	}
	if !strings.Contains(unzip(t, page.download(`[data-path$=".xlsx"]`, "results.xlsx")), "上海") {
		t.Error("the workbook lacks an address")
	}

	const background = `getComputedStyle(document.body).backgroundColor`
	page.scheme("light")
	light := page.eval(background)
	if page.scheme("dark"); page.eval(background) == light {
		t.Error("dark looks the same as light")
	}
}

func (s server) threeCurrencies(t *testing.T) {
	s.send("orders", `{"orderId":1,"total":"115","address":"Oslo","currency":"USD"}`, `{"orderId":2,"total":"0.10","address":"Oslo","currency":"USD"}`,
		`{"orderId":3,"total":"47.20","address":"Oslo","currency":"EUR"}`, `{"orderId":4,"total":"30200","address":"Oslo","currency":"JPY"}`,
		`{"orderId":5,"total":"1","address":"Oslo"}`, `{"orderId":6,"total":"0.5","address":"Oslo","currency":"KWD"}`)
	s.send("items", `{"orderId":6,"goodsId":"fan","cost":"250.5","currency":"JPY"}`)
	poll.Until(t, "all the orders", func() error {
		response, err := http.Get(s.url + "/v1/addresses/Oslo")
		if err != nil {
			return err
		}
		defer func() { _ = response.Body.Close() }()
		if body, err := io.ReadAll(response.Body); !bytes.Contains(body, []byte(`"orders":6`)) {
			return fmt.Errorf("got %s and %w", body, err)
		}
		return nil
	})
	page := s.open(t, "/")
	page.see("#figures", "Total USD\n115.10") // it has the most orders
	page.see("#totals tbody", "Oslo\t115.10\t2")
	page.review("currencies")
	page.press("#totals tbody a")
	page.see("#address-orders .range", "of 2")
	page.choose("currency", "JPY")
	page.see("#figures", "Total JPY\n30,200\n")
	page.see("#address-orders tbody", "4\t30,200\t0\t")
	page.submit("#order-id", "6")
	page.see("#found", "See this address in KWD\nTotal\n0.500 KWD")
	page.see("#found", "fan: 250.5 JPY")
	page.expect(`[...document.links].filter((a) => a.checkVisibility() && !a.search.includes("currency=JPY")).map((a) => a.text)`, "See this address in KWD")
}

func daysForAFolder(t *testing.T, browser context.Context) {
	data := t.TempDir()
	s := serve(t, browser, "--data", data)
	s.send("orders", `{"orderId":1,"total":"5","address":"Oslo","createdAt":"2026-02-28T20:00:00Z"}`,
		`{"orderId":2,"total":"7","address":"Oslo","createdAt":"2026-02-01T00:00:00Z"}`)
	const march = "/?from=2026-03-01"
	page := s.open(t, march)
	page.see("#money", "12.00")
	page.see("#all-time", "These figures are for all time")
	page.see("#no-daily", "start it again with --daily ZONE")
	page.review("no-days")
	s.Terminate().Expect(0)

	page = serve(t, browser, "--data", data, "--daily", "+08:00").open(t, march)
	page.see("#money", "5.00")
	page.expect(text("#all-time"), notShown)
	page.submit("#order-id", "1")
	page.see("#found", "2026-03-01 04:00:00 +08:00")
}

// unzip joins the contents of an archive's files.
func unzip(t *testing.T, content []byte) string {
	archive, err := zip.NewReader(bytes.NewReader(content), int64(len(content)))
	if err != nil {
		t.Fatal(err)
	}
	var all strings.Builder
	for _, file := range archive.File {
		r, err := file.Open()
		if err == nil {
			_, err = io.Copy(&all, r)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return all.String()
}

func (s server) deadLetters(t *testing.T) {
	page := s.signedIn(t)
	ingest := func(name, rows string) {
		s.write(t, name, "order_id,total,address\ngood,1,Évry\n"+rows)
		s.shell.Start("ingest", "--brokers", s.broker, name).Expect(3)
	}
	var rows string
	for i := range 7 {
		rows += fmt.Sprintf("bad%d,<b>%[1]d</b>,Évry\n", i)
	}
	ingest("seven.csv", rows)
	page.see("#all-letters", "all 7 ")
	page.press("#all-letters")
	page.see("#letters .range", "1–7 of 7")
	page.expect(`document.querySelectorAll("#letter-list li").length`, "7")
	page.see("#letter-list", `"<b>6</b>"`)

	ingest("same.csv", "x,first,Évry\n")
	ingest("same.csv", "y,second,Évry\n")
	page.see("#letters .range", "1–9 of 9")
	page.see("#letter-list", `"first"`)
	page.see("#letter-list", `"second"`)
	page.review("dead-letters")

	for i := range 21 {
		s.send("orders", fmt.Sprintf(`{"orderId":"n%d","total":"1"`, i))
	}
	page.see("#causes li", "30")
	page.see("#causes li:nth-child(2)", "21")
	page.press("#causes li:nth-child(2) a")
	page.see("#letters .range", "1–20 of 21")
	page.press("#letters .next")
	page.see("#letters .range", "21–21 of 21")
	page.do(chromedp.Reload())
	page.see("#letters .range", "21–21 of 21")
	files := unzip(t, page.download("#repair", "dead-letters.zip"))
	for _, want := range []string{"<b>0</b>", "x,first", "y,second", "n20"} {
		if !strings.Contains(files, want) {
			t.Errorf("the files for repair lack %q:\n%s", want, files)
		}
	}
}

func (s server) failingCard(t *testing.T) {
	page := s.signedIn(t)
	page.see("#dead", "None is open")
	page.eval(`{ const plain = fetch; fetch = (path, options) =>
		path.startsWith("/v1/dead-letters") ? Promise.resolve(Response.json({error: "it broke"}, {status: 500})) : plain(path, options) }`)
	page.see("#dead .note", "Could not be updated: it broke")
	page.expect(text("#no-letters"), notShown)
	page.eval(`document.getElementById("all-letters").click()`)
	page.see("#letters .note", "Could not be loaded: it broke")
	page.expect(text("#letters .body"), notShown)
	page.eval(`repair.click()`)
	page.see("#letters .failure", "The download failed: it broke")
	page.download(`[data-path$="max-cost.csv"]`, "max-cost.csv")
	page.expect(`document.querySelector("#letters .failure").textContent`, "")
	page.see("#state", "Live")
}
