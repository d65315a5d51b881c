package sink

import (
	"testing"

	"github.com/ordertally/ordertally/internal/kafka"
	product "github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/tally"
)

// These tests need PostgreSQL only for their last part, so `make test` runs the rest.

var ordersInThreeCurrencies = []string{
	`{"orderId":"1","address":"Oslo","total":"100","currency":"USD","createdAt":"2024-03-01T12:00:00Z"}`,
	`{"orderId":"2","address":"Oslo","total":"15.10","currency":"USD","createdAt":"2024-03-31T12:00:00Z"}`,
	`{"orderId":"3","address":"Oslo","total":"47.20","currency":"EUR","createdAt":"2024-03-02T12:00:00Z"}`,
	`{"orderId":"4","address":"Oslo","total":"30200","currency":"JPY","createdAt":"2024-04-01T12:00:00Z"}`,
}

const osloRows = "Oslo,47.2,1,0,0,EUR\nOslo,30200,1,0,0,JPY\nOslo,115.1,2,0,0,USD\n"

// inDatabase runs the sink into a new database, and compares what a query then gives.
func (p *pipeline) inDatabase(query, want string) {
	p.t.Run("PostgreSQL", func(t *testing.T) {
		p.db = database(t)
		p.sinkOnce().Expect(exitDone)
		expectEqual(t, "the table", p.sql(query), want)
	})
}

func TestLiveADeclaredTallyReachesEveryOutput(t *testing.T) {
	t.Parallel()
	monthly := tally.Declaration{Name: "monthly", By: []string{"month"}, Sum: []string{"total"}, Zone: "UTC"}

	p := newPipeline(t, nil)
	client := kafka.NewClient(kafka.Options{Brokers: []string{p.broker}})
	defer client.Close()
	options := product.Options{Tallies: []tally.Declaration{monthly}}
	options.Partitions = 3
	_, err := product.Ensure(t.Context(), client, product.Names{Prefix: p.prefix}, options)
	must(t, err)
	p.send(ordersInThreeCurrencies...)
	p.tally("--out", "out")

	const rows = "2024-03,EUR,1,47.2\n2024-03,USD,2,115.1\n2024-04,JPY,1,30200\n"
	expectEqual(t, "the topic", p.latest("tally.monthly", "2024-04"), `{"month":"2024-04","currency":"JPY","orders":1,"total":"30200"}`)
	expectEqual(t, "the file", p.file("out/monthly.csv"), "month,currency,orders,total\n"+rows)

	server := p.listen()
	server.await("/v1/results/monthly?currency=JPY", `"total":"30200"`)
	server.await("/v1/downloads/monthly.csv", rows)
	server.Terminate().Expect(exitDone)

	verified := p.Start("aggregator", "verify", "--out", "out").Expect(exitDone).Stdout()
	expectText(t, verified, "monthly: 2 equal, 0 different")
	expectText(t, verified, "monthly.csv: equal")

	p.inDatabase("select * from monthly order by 1, 2", rows)
}

func TestLiveCurrenciesAtOneAddressAreNeverAdded(t *testing.T) {
	t.Parallel()
	p := newPipeline(t, nil)
	p.tally()
	p.send(ordersInThreeCurrencies...)
	p.tally("--out", "out")

	expectEqual(t, "the topic", p.latest("address-totals", "Oslo"), `{"address":"Oslo","orders":4,"currencies":[`+
		`{"currency":"EUR","total":"47.2","orders":1,"paid":"0","refund":"0"},`+
		`{"currency":"JPY","total":"30200","orders":1,"paid":"0","refund":"0"},`+
		`{"currency":"USD","total":"115.1","orders":2,"paid":"0","refund":"0"}]}`)
	expectEqual(t, "the file", p.file("out/address-totals.csv"), "address,total,orders,paid,refund,currency\n"+osloRows)

	p.inDatabase("select * from address_totals order by currency", osloRows)
}
