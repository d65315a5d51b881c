package stream_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ordertally/ordertally/pkg/order"
	"github.com/ordertally/ordertally/pkg/stream"
)

// exampleCluster starts an in-process broker that holds one result, as an aggregator would have written it.
func exampleCluster() (brokers []string, stop func()) {
	cluster := kfake.MustCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "ordertally.address-totals"))
	producer, err := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...))
	if err != nil {
		log.Fatal(err)
	}
	defer producer.Close()
	result := order.AddressTotal{Address: "上海", Total: order.MustAmount("199.8"), Orders: 2}
	record := &kgo.Record{Topic: "ordertally.address-totals", Key: []byte(result.Address), Value: result.AppendJSON(nil)}
	if err := producer.ProduceSync(context.Background(), record).FirstErr(); err != nil {
		log.Fatal(err)
	}
	return cluster.ListenAddrs(), cluster.Close
}

func ExampleClient_PublishOrders() {
	brokers, stop := exampleCluster()
	defer stop()

	ctx := context.Background()
	client, err := stream.Connect(ctx, stream.Config{Brokers: brokers})
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()

	orders := []order.Order{
		{ID: "1", Total: order.MustAmount("178.8"), Address: "上海"},
		{ID: "", Total: order.MustAmount("21"), Address: "上海"},
	}
	if invalid, ok := errors.AsType[*stream.InvalidError](client.PublishOrders(ctx, orders...)); ok {
		fmt.Println(invalid)
		orders[invalid.Index].ID = "2"
	}
	if err := client.PublishOrders(ctx, orders...); err != nil {
		log.Fatal(err)
	}
	fmt.Println("published to", client.Topics().Orders)
	// Output:
	// the record at index 1 is invalid: orderId is blank
	// published to ordertally.orders
}

func ExampleClient_AddressTotals() {
	brokers, stop := exampleCluster()
	defer stop()

	ctx := context.Background()
	client, err := stream.Connect(ctx, stream.Config{Brokers: brokers})
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()

	totals, err := client.AddressTotals(ctx)
	if err != nil {
		log.Fatal(err)
	}
	for _, t := range totals {
		fmt.Println(t.Address, t.Total, t.Orders)
	}
	// Output: 上海 199.8 2
}

func ExampleClient_WatchAddressTotals() {
	brokers, stop := exampleCluster()
	defer stop()

	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	client, err := stream.Connect(ctx, stream.Config{Brokers: brokers})
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()

	err = client.WatchAddressTotals(ctx, func(change stream.Change[order.AddressTotal]) error {
		if change.Deleted {
			fmt.Println(change.Key, "has no orders")
		} else {
			fmt.Println(change.Key, "stands at", change.Value.Total)
		}
		cancel() // a service would go on watching
		return nil
	})
	fmt.Println(err)
	// Output:
	// 上海 stands at 199.8
	// context canceled
}
