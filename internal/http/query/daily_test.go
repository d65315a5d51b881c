package query

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ordertally/ordertally/internal/pipeline"
)

// shop has orders in Shanghai's days, where 16:00 in UTC is midnight.
func shop(t *testing.T) rig {
	t.Helper()
	r := prepareWith(t, pipeline.Options{Daily: new("Asia/Shanghai")}, true).run()
	r.send("p.orders",
		`{"orderId":1,"total":"1","address":"Évry","currency":"USD","createdAt":"2026-02-28T15:59:59Z"}`,
		`{"orderId":2,"total":"2.5","paid":"2","refund":"0.5","address":"Évry","currency":"USD","createdAt":"2026-02-28T16:00:00Z","updatedAt":"2026-03-02T08:00:00+08:00"}`,
		`{"orderId":3,"total":"4","address":"a|b","currency":"USD","createdAt":"2026-03-31T15:59:59Z"}`,
		`{"orderId":4,"total":"800","address":"Évry","currency":"JPY","createdAt":"2026-03-05T00:00:00Z"}`,
		`{"orderId":5,"total":"16","address":"Évry","currency":"USD"}`,
		`{"orderId":6,"total":"32","address":"Évry 2","createdAt":"2026-04-01T00:00:00Z"}`)
	r.send("p.items", `{"orderId":2,"goodsId":"g","cost":2}`)
	r.await("/v1/results/address-totals/currencies", 200, sum("", "32", 1)+","+sum("JPY", "800", 1)+`,{"currency":"USD","total":"23.5","orders":4,`)
	r.await("/v1/daily", 200, `"overall":[`+sum("", "32", 1)+","+sum("JPY", "800", 1)+`,{"currency":"USD","total":"7.5","orders":3,"paid":"2","refund":"0.5"}],"undated":[`+sum("USD", "16", 1))
	return r
}

func sum(currency, total string, orders int) string {
	return fmt.Sprintf(`{"currency":%q,"total":%q,"orders":%d,"paid":"0","refund":"0"}`, currency, total, orders)
}

type points struct {
	Series []struct{ Period, Currency, Total string }
}

func TestASeriesKeepsCurrenciesApart(t *testing.T) {
	r := shop(t)
	for query, want := range map[string]string{
		"by=month":                        "2026-02 USD 1;2026-03 JPY 800;2026-03 USD 6.5;2026-04  32;",
		"from=2026-03-01&to=2026-03-31":   "2026-03-01 USD 2.5;2026-03-05 JPY 800;2026-03-31 USD 4;",
		"to=2026-02-28":                   "2026-02-28 USD 1;",
		"currency=usd&address=E%CC%81vry": "2026-02-28 USD 1;2026-03-01 USD 2.5;",
		"address=a%7Cb&by=month":          "2026-03 USD 4;",
		"currency=":                       "2026-04-01  32;",
		"address=a":                       "",
	} {
		answer, got := decode[points](r, "/v1/daily?"+query), ""
		for _, p := range answer.Series {
			got += fmt.Sprintf("%s %s %s;", p.Period, p.Currency, p.Total)
		}
		if got != want {
			t.Errorf("%q gave %s, want %s", query, got, want)
		}
		r.expect("/v1/daily?"+query, 200, `"zone":"Asia/Shanghai","currencies":["","JPY","USD"],"first":"2026-02-28","last":"2026-04-01"`)
	}
	r.expect("/v1/downloads/daily-totals.csv", 200, "day,currency,address,total,orders,paid,refund\n(none),USD,Évry,16,1,0,0\n")
	for path, text := range map[string]string{
		"/v1/daily?by=week": "by must be", "/v1/daily?from=2026-02-30": "from must be a date", "/v1/daily?address=%FF": "UTF-8",
		"/v1/addresses?to=2026-3-1": "to must be a date", "/v1/addresses?from=2026-03-02&to=2026-03-01": "no later than",
		"/v1/addresses?from=2026-03-01": "choose one with currency=", "/v1/addresses?q=%FF": "q must be", "/v1/addresses?currency=%FF": "UTF-8",
	} {
		r.expect(path, 400, text)
	}
}

func TestAddressesOfAPeriodACurrencyOrAName(t *testing.T) {
	r := shop(t)
	for query, want := range map[string]string{
		"from=2026-03-01&to=2026-03-31&currency=USD": "a|b 4;Évry 2.5;6.5 USD",
		"currency=usd":                    "Évry 19.5;a|b 4;23.5 USD", // with the order that has no day
		"currency=USD&to=2030-01-01&q=VR": "Évry 3.5;3.5 USD",
		"to=2026-03-01":                   "Évry 3.5;3.5 USD",
		"currency=":                       "Évry 2 32;32 ",
		"from=2030-01-01":                 "0 ",
		"q=+e%CC%81V&currency=JPY":        "Évry 800;800 JPY",
	} {
		page, got := decode[addressAnswer](r, "/v1/addresses?"+query), ""
		for _, row := range page.Addresses {
			got += fmt.Sprintf("%s %s;", row.Address, row.Total)
		}
		if got += page.Overall.Total + " " + *page.Currency; got != want {
			t.Errorf("%q gave %s, want %s", query, got, want)
		}
	}
	r.send("p.orders", `{"orderId":2,"total":"9","address":"a|b","currency":"EUR","createdAt":"2026-01-01T00:00:00Z","updatedAt":"2026-03-03T00:00:00Z"}`)
	r.await("/v1/addresses?to=2026-03-01", 400, "2 currencies")
}

func TestWhatAPipelineCannotAnswerNamesTheFlag(t *testing.T) {
	r := prepare(t).run()
	for _, path := range []string{"/v1/daily", "/v1/addresses?from=2030-01-01", "/v1/addresses?to=2030-01-01"} {
		r.expect(path, 400, "--daily")
	}
	for _, path := range []string{"/v1/addresses/a", "/v1/results/address-totals/currencies", "/v1/downloads/address-totals.csv"} {
		r.expect(path+"?from=2030-01-01", 400, "answers for all time")
	}
	r.expect("/v1/downloads/daily-totals.csv", 404, "--daily")
	r.expect("/v1/addresses?q=a&from=", 200, `"count":0`)
	r.expect("/v1/orders/1", 501, "--index-orders")
	r.expect("/v1/addresses/a/orders", 501, "--index-orders")
	r.expect("/v1/status", 200, `"orderIndex":"off"`)
}

func TestTheOrdersBehindAnAddress(t *testing.T) {
	r := shop(t)
	const evry = "/v1/addresses/%C3%89vry/orders?"
	r.await("/v1/orders/2", 200, `{"orderId":"2","address":"Évry","total":"2.5","paid":"2","refund":"0.5","currency":"USD",`+
		`"createdAt":"2026-02-28T16:00:00Z","updatedAt":"2026-03-02T00:00:00Z","day":"2026-03-01","dearest":{"goodsId":"g","cost":"2"}}`)
	r.await(evry, 200, `"count":4,"offset":0,"limit":100,"overall":[`+sum("JPY", "800", 1)+`,{"currency":"USD","total":"19.5","orders":3,`)
	r.await("/v1/status", 200, `"orderIndex":"ready"`)
	for query, want := range map[string]string{
		"": "4215", "offset=1&limit=2": "21", "offset=4": "", "currency=usd": "215", "from=2026-03-01": "42", "to=2026-03-01": "21", "from=2026-02-28&to=2026-02-28": "1",
	} {
		got := ""
		for _, o := range decode[struct{ Orders []orderAnswer }](r, evry+query).Orders {
			got += o.ID
		}
		if got != want {
			t.Errorf("%q gave orders %s, want %s", query, got, want)
		}
	}
	r.send("p.orders", `{"orderId":4,"deleted":true}`, `{"orderId":"5","total":"7","address":"/"}`, `{"orderId":"/","total":"1","address":"a/orders"}`)
	r.await(evry, 200, `"count":2`)
	r.await("/v1/addresses/%2F/orders", 200, `"overall":[`+sum("", "7", 1))
	r.await("/v1/addresses/a%2Forders/orders", 200, `"orderId":"/"`)
	r.await("/v1/addresses/a%2Forders", 200, `{"address":"a/orders"`)
	r.expect("/v1/orders/%2F", 200, `"day":"(none)"}`)
	r.expect("/v1/orders/4", 404, "no order")
	r.expect("/v1/orders/"+strings.Repeat("x", 300), 400, "longer")
}
