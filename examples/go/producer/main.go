// Command producer publishes two orders and their items, and then deletes one of the orders.
package main

import (
	"context"
	"log"
	"os"
	"strings"

	"github.com/ordertally/ordertally/pkg/order"
	"github.com/ordertally/ordertally/pkg/stream"
)

func main() {
	if err := produce(context.Background()); err != nil {
		log.Fatal(err) // a *stream.DeliveryError lists the ids that Kafka did not acknowledge
	}
}

func produce(ctx context.Context) error {
	client, err := stream.Connect(ctx, stream.Config{
		Brokers: strings.FieldsFunc(os.Getenv("ORDERTALLY_BROKERS"), func(r rune) bool { return r == ',' }),
		Prefix:  os.Getenv("ORDERTALLY_PREFIX"),
	})
	if err != nil {
		return err
	}
	defer client.Close()

	if err := client.PublishOrders(ctx,
		order.Order{ID: "go-1", Total: order.MustAmount("248.60"), Address: "上海"},
		order.Order{ID: "go-2", Total: order.MustAmount("15"), Address: "北京"},
	); err != nil {
		return err
	}
	if err := client.PublishItems(ctx,
		order.Item{OrderID: "go-1", GoodsID: "kettle", Cost: order.MustAmount("222.80")},
		order.Item{OrderID: "go-1", GoodsID: "tea", Cost: order.MustAmount("25.80")},
		order.Item{OrderID: "go-2", GoodsID: "cup", Cost: order.MustAmount("15")},
	); err != nil {
		return err
	}
	return client.Delete(ctx, "go-2")
}
