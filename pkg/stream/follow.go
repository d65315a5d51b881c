package stream

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/ordertally/ordertally/internal/follow"
	"github.com/ordertally/ordertally/internal/tally"
	"github.com/ordertally/ordertally/pkg/order"
)

// ErrCannotResume says that the changes after a position would not lead to the right results: the pipeline was reset,
// a log has lost its tail, or compaction may have removed deletions that were never read. The error's text says which,
// and in the first two cases it matches [ErrReset] too. Discard what was read, and follow from the zero [Position].
var ErrCannotResume = follow.ErrCannotResume

// Batch is the next changes of a result that is followed.
type Batch[T any] struct {
	// Changes are in order for each key. A key may come several times, and a deletion may be of a key that never
	// came. The caller may keep them.
	Changes []Change[T]
	// Position is where to resume once these changes are applied.
	Position Position
	// CaughtUp says that, with this batch, all that the aggregators had written when the call began has been passed
	// on. It then stays set. Until then a copy may lack keys, or hold old values.
	CaughtUp bool
	// Lag is how many offsets are known to be left to read. Commit markers take offsets too.
	Lag int64
	// AsOf is a time by which all that was committed has been passed on. It stands still while Kafka is away, and
	// may be zero at first.
	AsOf time.Time
}

// FollowAddressTotals calls visit with the changes after a position, in batches, on the caller's goroutine. From the
// zero [Position] they add up to the whole result. It holds one batch in memory, of about 8 MiB of records at most.
// While nothing changes, an empty batch comes about once a second.
//
// It waits out broker outages, and never returns nil: it ends with the context's error, an error from visit,
// [ErrNoResults], [ErrCannotResume], or a failure that no retry would mend.
func (c *Client) FollowAddressTotals(ctx context.Context, from Position, visit func(Batch[order.AddressTotal]) error) error {
	return followTable(ctx, c, tally.AddressTotals, from, (*order.AddressTotal).UnmarshalJSON, visit)
}

// FollowMaxCosts is [Client.FollowAddressTotals] for the dearest item of every order.
func (c *Client) FollowMaxCosts(ctx context.Context, from Position, visit func(Batch[order.MaxCost]) error) error {
	return followTable(ctx, c, tally.MaxCost, from, (*order.MaxCost).UnmarshalJSON, visit)
}

// FollowDailyTotals is [Client.FollowAddressTotals] for the daily totals.
func (c *Client) FollowDailyTotals(ctx context.Context, from Position, visit func(Batch[order.DailyTotal]) error) error {
	return followTable(ctx, c, tally.DailyTotals, from, (*order.DailyTotal).UnmarshalJSON, visit)
}

// FollowJSON is [Client.FollowAddressTotals] for any of [Pipeline.Results], with each value as its topic holds it.
func (c *Client) FollowJSON(ctx context.Context, result string, from Position, visit func(Batch[json.RawMessage]) error) error {
	table, err := c.resultCalled(ctx, result)
	if err != nil {
		return err
	}
	return followTable(ctx, c, table, from, func(value *json.RawMessage, data []byte) error {
		*value = bytes.Clone(data)
		return nil
	}, visit)
}

// resultCalled opens the pipeline only for a result that has no function of its own here, since a user who reads one
// of those may be allowed to see nothing but its topic.
func (c *Client) resultCalled(ctx context.Context, name string) (*tally.Table, error) {
	called := func(table *tally.Table) bool { return table.Name == name }
	results := []*tally.Table{tally.MaxCost, tally.AddressTotals, tally.DailyTotals}
	if !slices.ContainsFunc(results, called) {
		p, err := c.open(ctx)
		if err != nil {
			return nil, fmt.Errorf("cannot find a result called %q: %w", name, err)
		}
		results = p.Results
	}
	if i := slices.IndexFunc(results, called); i >= 0 {
		return results[i], nil
	}
	return nil, fmt.Errorf("there is no result called %q", name)
}

func followTable[T any](ctx context.Context, c *Client, table *tally.Table, from Position, decode decoder[T], visit func(Batch[T]) error) error {
	topic, err := follow.Open(ctx, c.kafka, c.names.Changelog(table), follow.TopicOptions{From: from.bookmark, Patient: true})
	if err != nil {
		return err
	}
	defer topic.Close()
	for {
		var changes []Change[T]
		if err := topic.Read(ctx, decode.appendTo(&changes)); err != nil {
			return err
		}
		if err := visit(Batch[T]{changes, Position{topic.Bookmark()}, topic.CaughtUp(), topic.Lag(), topic.AsOf()}); err != nil {
			return err
		}
	}
}
