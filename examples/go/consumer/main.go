// Command consumer prints the totals of every address, a line for each currency. With -follow it then prints each change.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/ordertally/ordertally/pkg/order"
	"github.com/ordertally/ordertally/pkg/stream"
)

func main() {
	follow := flag.Bool("follow", false, "keep printing changes")
	flag.Parse()
	if err := consume(context.Background(), *follow); err != nil {
		log.Fatal(err)
	}
}

func consume(ctx context.Context, follow bool) error {
	client, err := stream.Connect(ctx, stream.Config{
		Brokers: strings.FieldsFunc(os.Getenv("ORDERTALLY_BROKERS"), func(r rune) bool { return r == ',' }),
		Prefix:  os.Getenv("ORDERTALLY_PREFIX"),
	})
	if err != nil {
		return err
	}
	defer client.Close()

	if follow {
		return client.WatchAddressTotals(ctx, func(change stream.Change[order.AddressTotal]) error {
			show(change.Key, change.Value) // zeros when deleted
			return nil
		})
	}
	totals, err := client.AddressTotals(ctx)
	for _, t := range totals {
		show(t.Address, t)
	}
	return err
}

func show(address string, total order.AddressTotal) {
	for _, t := range total.ByCurrency() { // currencies are never added
		fmt.Printf("%s\t%s\t%d\t%s\n", address, t.Total, t.Orders, t.Currency)
	}
}
