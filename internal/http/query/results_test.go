package query

import (
	"testing"

	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/tally"
)

func TestADeclaredTallyHasItsRoutes(t *testing.T) {
	monthly := tally.Declaration{Name: "monthly", By: []string{"month", "address"}, Sum: []string{"total"}, Zone: "UTC"}
	r := prepareWith(t, pipeline.Options{Tallies: []tally.Declaration{monthly}}, false).run()
	r.send("p.orders",
		`{"orderId":1,"total":"1","address":"a|b","currency":"USD","createdAt":"2026-02-01T00:00:00Z"}`,
		`{"orderId":2,"total":"2","address":"a|b","currency":"USD","createdAt":"2026-03-01T00:00:00Z"}`,
		`{"orderId":3,"total":"4","address":"Oslo","currency":"USD","createdAt":"2026-03-01T00:00:00Z"}`,
		`{"orderId":4,"total":"800","address":"Oslo","currency":"JPY","createdAt":"2026-03-01T00:00:00Z"}`)
	const path = "/v1/results/monthly"
	r.await(path+"/currencies", 200, `{"currencies":[{"currency":"JPY","orders":1,"total":"800"},{"currency":"USD","orders":3,"total":"7"}]}`)
	r.expect("/v1/results", 200, `{"name":"monthly","columns":[{"name":"month","kind":"text"},{"name":"address","kind":"text"},`+
		`{"name":"currency","kind":"text"},{"name":"orders","kind":"count"},{"name":"total","kind":"amount"}],"by":["month","address"],"zone":"UTC"}`)
	for query, want := range map[string]string{
		"currency=usd&limit=1": `{"rows":[{"month":"2026-03","address":"Oslo","orders":1,"total":"4"}],` +
			`"count":3,"offset":0,"limit":1,"overall":{"orders":3,"total":"7"},"currency":"USD"}`,
		"currency=USD&by=month":              `[{"month":"2026-03","orders":2,"total":"6"},{"month":"2026-02","orders":1,"total":"1"}]`,
		"address=a%7Cb&by=address":           `[{"address":"a|b","orders":2,"total":"3"}]`,
		"where.month=2026-02":                `"overall":{"orders":1,"total":"1"},"currency":"USD"`,
		"to=2026-02":                         `"count":1,`,
		"currency=USD&from=2026-03&q=OSL":    `"overall":{"orders":1,"total":"4"}`,
		"currency=USD&sort=address&offset=2": `[{"address":"Oslo","month":"2026-03",`,
		"currency=EUR":                       `{"rows":[],"count":0,`,
	} {
		r.expect(path+"?"+query, 200, want)
	}
	for query, want := range map[string]string{
		"": "never added", "by=currency": "by must", "by=month,month": "by must", "town=x": "neither a parameter", "total=1": "neither a parameter",
		"from=2026-03-01": "such as 2026-03,", "by=month&sort=address": "sort must", "address=a&address=b": "only one value",
	} {
		r.expect(path+"?"+query, 400, want)
	}
	r.expect("/v1/results/address-totals?from=2026", 400, "goes by time")
	r.expect("/v1/results/max-cost", 404, "address-totals, monthly")
	r.expect("/v1/downloads/monthly.jsonl", 200, `"month":"2026-02"`)
}

func TestCurrenciesAreKeptApartWithoutDailyTotals(t *testing.T) {
	r := prepareWith(t, pipeline.Options{}, true).run()
	r.send("p.orders", `{"orderId":1,"total":"115.10","address":"a","currency":"USD"}`,
		`{"orderId":2,"total":"47.20","address":"a","currency":"EUR"}`, `{"orderId":3,"total":"30200","address":"a","currency":"JPY"}`)
	r.send("p.items", `{"orderId":1,"goodsId":"g","cost":2,"currency":"GBP"}`)
	r.await("/v1/addresses", 400, "3 currencies")
	r.expect("/v1/addresses?currency=eur", 200, `"overall":{"total":"47.2","orders":1,"paid":"0","refund":"0"},"currency":"EUR"}`)
	r.expect("/v1/addresses/a", 200, `{"address":"a","orders":3,"currencies":[`+sum("EUR", "47.2", 1))
	r.await("/v1/addresses/a/orders?currency=JPY", 200, `"overall":[`+sum("JPY", "30200", 1)+"]")
	r.await("/v1/orders/1", 200, `"currency":"USD","dearest":{"goodsId":"g","cost":"2","currency":"GBP"}`)
}
