// Package demo feeds a pipeline with invented orders.
package demo

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/ordertally/ordertally/pkg/order"
)

// sampleEvents is the size of the first batch, which fills the page at once.
const sampleEvents = 1000

const ticksPerSecond = 5

// Publisher is the part of the public client that the demo uses.
type Publisher interface {
	PublishOrders(context.Context, ...order.Order) error
	PublishItems(context.Context, ...order.Item) error
	Delete(ctx context.Context, orderIDs ...string) error
}

// Run publishes the samples, then rate events a second until the context ends. With a rate of 0 it stops after the samples.
// The topic is named in its messages as the one that takes the orders.
func Run(ctx context.Context, client Publisher, topic string, rate int, out io.Writer) error {
	s := newShop(time.Now())
	if err := publish(ctx, client, s.next(sampleEvents)); err != nil {
		return fmt.Errorf("publish the samples: %w", err)
	}
	fmt.Fprintf(out, "Published %d sample orders to %s.\n", s.placed, topic)
	if rate == 0 {
		return nil
	}
	fmt.Fprintf(out, "Sending %d events a second until stopped.\n", rate)

	ticker := time.NewTicker(time.Second / ticksPerSecond)
	defer ticker.Stop()
	for owed := rate; ; owed = owed%ticksPerSecond + rate {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
		if err := publish(ctx, client, s.next(owed/ticksPerSecond)); err != nil && ctx.Err() == nil {
			return fmt.Errorf("publish live traffic: %w", err)
		}
	}
}

func publish(ctx context.Context, client Publisher, b batch) error {
	if err := client.Delete(ctx, b.deletes...); err != nil {
		return err
	}
	if err := client.PublishOrders(ctx, b.orders...); err != nil {
		return err
	}
	return client.PublishItems(ctx, b.items...)
}
