package stream

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/ordertally/ordertally/internal/follow"
	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/tally"
	"github.com/ordertally/ordertally/pkg/order"
)

var (
	// ErrNoResults says that a result topic does not exist: no aggregator has run with this prefix yet, or the
	// pipeline has no such tally.
	ErrNoResults = follow.ErrNoTopic

	// ErrReset says that a result topic was deleted or created again, as a reset of the pipeline does, while it was
	// being read, or that it has lost its tail. Discard what was read, and read again.
	ErrReset = follow.ErrReset
)

// Change is a result's new value, or its removal.
type Change[T any] struct {
	// Key is the address of an [order.AddressTotal], the order id of an [order.MaxCost], or [order.DailyTotal.Key].
	// In a tally it stands for the group.
	Key string
	// Value is the whole new value, never an increment. It is zero if Deleted is set.
	Value T
	// Deleted says that the key has no result any more.
	Deleted bool
}

// AddressTotals returns the totals of every address, sorted by the address's bytes.
//
// It holds all that the aggregators had written when it was called, and so waits for their open transactions to end.
// It does not wait for input that they have yet to read. Each address is consistent; sums across addresses are exact
// only while the aggregators are caught up. Its errors include [ErrNoResults] and [ErrReset].
func (c *Client) AddressTotals(ctx context.Context) ([]order.AddressTotal, error) {
	return snapshot(ctx, c.kafka, c.names.Changelog(tally.AddressTotals), (*order.AddressTotal).UnmarshalJSON)
}

// MaxCosts is [Client.AddressTotals] for the dearest item of every order, sorted by the order id's bytes. All of
// them are held in memory.
func (c *Client) MaxCosts(ctx context.Context) ([]order.MaxCost, error) {
	return snapshot(ctx, c.kafka, c.names.Changelog(tally.MaxCost), (*order.MaxCost).UnmarshalJSON)
}

// DailyTotals is [Client.AddressTotals] for the totals by day, currency and address, sorted by the bytes of
// [order.DailyTotal.Key]. It fails with [ErrNoResults] unless the pipeline was created or reset with --daily.
func (c *Client) DailyTotals(ctx context.Context) ([]order.DailyTotal, error) {
	return snapshot(ctx, c.kafka, c.names.Changelog(tally.DailyTotals), (*order.DailyTotal).UnmarshalJSON)
}

// WatchAddressTotals calls visit with each value that [Client.AddressTotals] would return, and then with every change
// and deletion, in order for each key, on the caller's goroutine.
//
// It waits out broker outages, and never returns nil: it ends with the context's error, an error from visit,
// [ErrNoResults], [ErrReset], or a failure that no retry would mend. A watcher that falls further behind than the
// topic's delete.retention.ms, a day by default, can miss deletions. [Client.FollowAddressTotals] tells when that may
// have happened, can resume, and does not first gather the result in memory.
func (c *Client) WatchAddressTotals(ctx context.Context, visit func(Change[order.AddressTotal]) error) error {
	return watch(ctx, c.kafka, c.names.Changelog(tally.AddressTotals), (*order.AddressTotal).UnmarshalJSON, visit)
}

// WatchMaxCosts is [Client.WatchAddressTotals] for the dearest item of every order.
func (c *Client) WatchMaxCosts(ctx context.Context, visit func(Change[order.MaxCost]) error) error {
	return watch(ctx, c.kafka, c.names.Changelog(tally.MaxCost), (*order.MaxCost).UnmarshalJSON, visit)
}

// WatchDailyTotals is [Client.WatchAddressTotals] for the daily totals.
func (c *Client) WatchDailyTotals(ctx context.Context, visit func(Change[order.DailyTotal]) error) error {
	return watch(ctx, c.kafka, c.names.Changelog(tally.DailyTotals), (*order.DailyTotal).UnmarshalJSON, visit)
}

type decoder[T any] func(*T, []byte) error

func (decode decoder[T]) appendTo(changes *[]Change[T]) func(*kafka.Record) error {
	return func(record *kafka.Record) error {
		change, err := decode.change(record)
		*changes = append(*changes, change)
		return err
	}
}

func (decode decoder[T]) change(record *kafka.Record) (Change[T], error) {
	change, err := Change[T]{Key: string(record.Key), Deleted: record.Value == nil}, record.Fault
	if err == nil && !change.Deleted {
		err = decode(&change.Value, record.Value)
	}
	if err != nil {
		return change, fmt.Errorf("the record at offset %d of %s is not a result: %w", record.Offset, record.Partition, err)
	}
	return change, nil
}

// current reads a topic to its end, and passes each key's last value to visit, in the keys' order.
func current[T any](ctx context.Context, topic *follow.Topic, decode decoder[T], visit func(Change[T]) error) error {
	values := map[string]T{}
	unreadable := map[string]error{} // a later value or a tombstone mends a key
	for !topic.CaughtUp() {
		err := topic.Read(ctx, func(record *kafka.Record) error {
			change, err := decode.change(record)
			delete(unreadable, change.Key)
			if err == nil && change.Deleted {
				delete(values, change.Key)
			} else if values[change.Key] = change.Value; err != nil {
				unreadable[change.Key] = err
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	if len(unreadable) > 0 {
		return unreadable[slices.Min(slices.Collect(maps.Keys(unreadable)))]
	}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := visit(Change[T]{Key: key, Value: values[key]}); err != nil {
			return err
		}
	}
	return nil
}

func snapshot[T any](ctx context.Context, client *kafka.Client, name string, decode decoder[T]) ([]T, error) {
	topic, err := follow.Open(ctx, client, name, follow.TopicOptions{AllowGaps: true})
	if err != nil {
		return nil, err
	}
	defer topic.Close()
	var values []T
	err = current(ctx, topic, decode, func(change Change[T]) error {
		values = append(values, change.Value)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return values, nil
}

func watch[T any](ctx context.Context, client *kafka.Client, name string, decode decoder[T], visit func(Change[T]) error) error {
	topic, err := follow.Open(ctx, client, name, follow.TopicOptions{Patient: true, AllowGaps: true})
	if err != nil {
		return err
	}
	defer topic.Close()
	err = current(ctx, topic, decode, visit)
	for err == nil {
		err = topic.Read(ctx, func(record *kafka.Record) error {
			change, err := decode.change(record)
			if err != nil {
				return err
			}
			return visit(change)
		})
	}
	return err
}
