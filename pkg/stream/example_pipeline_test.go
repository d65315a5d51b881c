package stream_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/ordertally/ordertally/internal/aggregator"
	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/tally"
	"github.com/ordertally/ordertally/pkg/order"
	"github.com/ordertally/ordertally/pkg/stream"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// examplePipeline starts an in-process broker and an aggregator with daily totals and some tallies, and connects to them.
func examplePipeline(tallies ...tally.Declaration) (client *stream.Client, stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	cluster := kfake.MustCluster(kfake.NumBrokers(1))
	own := kafka.NewClient(kafka.Options{Brokers: cluster.ListenAddrs()})
	shape := pipeline.Options{TopicOptions: pipeline.TopicOptions{Partitions: 1}, DailyIfNew: "UTC", Tallies: tallies}
	p := must(pipeline.Ensure(ctx, own, pipeline.Names{Prefix: pipeline.DefaultPrefix}, shape))
	a := must(aggregator.New(p, aggregator.Options{SessionTimeout: 10 * time.Second, StuckAfter: time.Minute, Log: slog.New(slog.DiscardHandler)}))
	var running sync.WaitGroup
	running.Go(func() { must(0, errors.Join(a.Run(ctx, nil), a.Close())) })
	client = must(stream.Connect(ctx, stream.Config{Brokers: cluster.ListenAddrs()}))
	return client, func() {
		client.Close()
		cancel()
		running.Wait()
		own.Close()
		cluster.Close()
	}
}

// sell publishes an order of 21 February 2020, and waits until it counts.
func sell(ctx context.Context, client *stream.Client, id, total string) {
	o := order.Order{ID: id, Total: order.MustAmount(total), Currency: "CNY", Address: "上海", CreatedAt: time.Date(2020, 2, 21, 9, 0, 0, 0, time.UTC)}
	must(0, errors.Join(client.PublishOrders(ctx, o), client.WaitCaughtUp(ctx)))
}

func ExampleClient_WaitCaughtUp() {
	client, stop := examplePipeline()
	defer stop()
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute) // in case no aggregator runs
	defer cancel()

	if err := client.PublishOrders(ctx, order.Order{ID: "1", Total: order.MustAmount("21"), Address: "上海"}); err != nil {
		log.Fatal(err)
	}
	if err := client.WaitCaughtUp(ctx); err != nil {
		log.Fatal(err)
	}
	for _, address := range must(client.AddressTotals(ctx)) {
		for _, t := range address.ByCurrency() {
			fmt.Println(t.Address, t.Orders, t.Total)
		}
	}
	// Output: 上海 1 21
}

func ExampleClient_DailyTotals() {
	client, stop := examplePipeline()
	defer stop()
	ctx := context.Background()
	sell(ctx, client, "1", "178.8")
	sell(ctx, client, "2", "21")

	for _, t := range must(client.DailyTotals(ctx)) {
		fmt.Println(t.Day, t.Currency, t.Address, t.Total, t.Orders)
	}
	// Output: 2020-02-21 CNY 上海 199.8 2
}

func ExampleClient_WatchDailyTotals() {
	client, stop := examplePipeline()
	defer stop()
	ctx := context.Background()
	sell(ctx, client, "1", "178.8")

	fmt.Println(client.WatchDailyTotals(ctx, func(change stream.Change[order.DailyTotal]) error {
		return fmt.Errorf("stopping at %s, with %s", change.Key, change.Value.Total)
	}))
	// Output: stopping at 2020-02-21|CNY|上海, with 178.8
}

func ExampleClient_FollowDailyTotals() {
	client, stop := examplePipeline()
	defer stop()
	ctx, done := context.Background(), errors.New("done")

	// A service keeps these two in its database, and changes them in one transaction.
	totals, position := map[string]order.Amount{}, stream.Position{}
	apply := func(batch stream.Batch[order.DailyTotal]) error {
		for _, change := range batch.Changes {
			fmt.Println(change.Key, change.Value.Total)
			if totals[change.Key] = change.Value.Total; change.Deleted {
				delete(totals, change.Key)
			}
		}
		if position = batch.Position; batch.CaughtUp {
			return done // a service would go on
		}
		return nil
	}
	for _, id := range []string{"1", "2"} {
		sell(ctx, client, id, "10.5")
		err := client.FollowDailyTotals(ctx, position, apply)
		for errors.Is(err, stream.ErrCannotResume) {
			totals, position = map[string]order.Amount{}, stream.Position{}
			err = client.FollowDailyTotals(ctx, position, apply)
		}
		fmt.Println(err)
	}
	// Output:
	// 2020-02-21|CNY|上海 10.5
	// done
	// 2020-02-21|CNY|上海 21
	// done
}

func ExampleClient_FollowJSON() {
	client, stop := examplePipeline()
	defer stop()
	ctx := context.Background()
	sell(ctx, client, "1", "21")

	fmt.Println(must(client.Describe(ctx)).Results)
	fmt.Println(client.FollowJSON(ctx, "address-totals", stream.Position{}, func(batch stream.Batch[json.RawMessage]) error {
		if len(batch.Changes) == 0 {
			return nil
		}
		return fmt.Errorf("stopping at %s", batch.Changes[0].Value)
	}))
	// Output:
	// [max-cost address-totals daily-totals]
	// stopping at {"address":"上海","total":"21","orders":1,"paid":"0","refund":"0","currency":"CNY"}
}

func ExampleClient_Status() {
	client, stop := examplePipeline()
	defer stop()
	ctx := context.Background()
	sell(ctx, client, "1", "21")
	sell(ctx, client, "1", "25")

	status := must(client.Status(ctx))
	fmt.Println("lag:", status.Lag, "days in:", status.Daily, "read:", status.Counts.Orders, "replaced:", status.Counts.Replaced)
	// Output: lag: 0 days in: UTC read: 2 replaced: 1
}

func ExampleRetriable() {
	brokers, stop := exampleCluster()
	ctx := context.Background()
	client := must(stream.Connect(ctx, stream.Config{Brokers: brokers, Timeout: time.Second}))
	defer client.Close()
	stop()

	switch _, err := client.AddressTotals(ctx); {
	case stream.Denied(err):
		fmt.Println("check the login and the ACLs")
	case stream.Retriable(err):
		fmt.Println("try again later")
	}
	// Output: try again later
}

// These are the tallies of a file that is given to --tallies.
var (
	byPayment   = tally.Declaration{Name: "by-payment", By: []string{"payment"}, Sum: []string{"total", "tax"}}
	bestSellers = tally.Declaration{Name: "best-sellers", From: "lines", By: []string{"goods-id"}, Sum: []string{"cost", "quantity"}}
)

func ExampleClient_Tallies() {
	client, stop := examplePipeline(byPayment)
	defer stop()

	for _, t := range must(client.Tallies(context.Background())) {
		fmt.Println(t.Name, t.By, t.Sum)
	}
	// Output:
	// address-totals [address] [total paid refund]
	// daily-totals [day address] [total paid refund]
	// by-payment [payment] [total tax]
}

func ExampleClient_ReadTally() {
	client, stop := examplePipeline(byPayment)
	defer stop()
	ctx := context.Background()

	card, tax := map[string]string{"payment": "card"}, map[string]order.Amount{"tax": order.MustAmount("1.90")}
	must(0, client.PublishOrders(ctx,
		order.Order{ID: "1", Total: order.MustAmount("11.90"), Currency: "EUR", Labels: card, Amounts: tax},
		order.Order{ID: "2", Total: order.MustAmount("20"), Currency: "USD", Labels: card},
		order.Order{ID: "3", Total: order.MustAmount("5"), Currency: "EUR"}))
	must(0, client.WaitCaughtUp(ctx))

	t, rows, err := client.ReadTally(ctx, "by-payment")
	if err != nil || t.Filling {
		log.Fatal("the tally is not whole: ", err)
	}
	for _, row := range rows {
		fmt.Println(row.By["payment"], row.Currency, row.Count, row.Sums["total"], row.Sums["tax"])
	}
	// Output:
	// (none) EUR 1 5 0
	// card EUR 1 11.9 1.9
	// card USD 1 20 0
}

func ExampleClient_FollowTally() {
	client, stop := examplePipeline(bestSellers)
	defer stop()
	ctx := context.Background()

	// An item that is sent again has the same LineID, and counts once.
	pens := order.Item{OrderID: "1", LineID: "1", GoodsID: "pen", Cost: order.MustAmount("7.50"), Quantity: order.MustAmount("3")}
	must(0, errors.Join(client.PublishItems(ctx, pens, pens), client.WaitCaughtUp(ctx)))

	groups, whole := map[string][]stream.TallyRow{}, errors.New("the copy is whole")
	err := client.FollowTally(ctx, "best-sellers", stream.Position{}, func(batch stream.TallyBatch) error {
		for _, change := range batch.Changes {
			if groups[change.Key] = change.Value; change.Deleted {
				delete(groups, change.Key)
			}
		}
		if batch.CaughtUp && !batch.Tally.Filling {
			return whole
		}
		return nil
	})
	for _, row := range groups["pen"] {
		fmt.Println(row.By["goods-id"], row.Count, row.Sums["cost"], row.Sums["quantity"])
	}
	fmt.Println(err)
	// Output:
	// pen 1 7.5 3
	// the copy is whole
}
