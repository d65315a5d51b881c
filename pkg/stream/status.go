package stream

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/ordertally/ordertally/internal/ops/status"
	"github.com/ordertally/ordertally/internal/pipeline"
)

// Pipeline describes a pipeline. Only its tallies can change without a reset.
type Pipeline struct {
	// ID changes with every reset.
	ID string
	// Daily is the zone of the daily totals, and Currency the only one that counts. Each is empty if there is none.
	Daily, Currency string
	// Results names its results, such as "address-totals".
	Results []string
}

// Status is how far a pipeline has come, as `aggregator status` shows it.
type Status struct {
	Pipeline
	// Lag is how many offsets the aggregators have yet to read; 0 once they are caught up.
	Lag int64
	// Counts says what became of the input.
	Counts Counts
	// Currencies are the first few that orders name.
	Currencies []string
	// Warning is what a reader of the results should know, or empty.
	Warning string
	// CatchingUp says that the results are being rebuilt, as after a reset, and are partial until that ends.
	CatchingUp bool
	// Stopped says that no aggregator runs, or that none works on some shard.
	Stopped bool
	// WholeUpTo is a time such that all input sent before it is in the results. It is zero while there is a lag.
	WholeUpTo time.Time
	// Shards has each shard, by its number.
	Shards []ShardStatus
}

// Counts says what became of the input since the pipeline was created or reset.
type Counts struct {
	// Orders and Items are the messages read from each topic.
	Orders, Items int64
	// Replaced orders took the place of an earlier version, and Deleted ones were taken out.
	Replaced, Deleted int64
	// Stale records were ignored for an old UpdatedAt, and Dead ones became dead letters.
	Stale, Dead int64
}

// ShardStatus is how far one shard has come.
type ShardStatus struct {
	// Owner is the aggregator that holds it, or empty.
	Owner string
	// Lag is its part of [Status.Lag].
	Lag int64
	// Cause says in a word why it is held up, such as "no-owner", and Detail in a sentence. Both are empty if it is not.
	Cause, Detail string
	// Stalled is how long it has been held up.
	Stalled time.Duration
}

// Describe returns what the pipeline is now. It fails with [ErrNoResults] if there is none, and also while it is being
// reset.
func (c *Client) Describe(ctx context.Context) (Pipeline, error) {
	p, err := c.open(ctx)
	if err != nil {
		return Pipeline{}, err
	}
	return describe(p), nil
}

// Status asks Kafka how far the pipeline has come, so no aggregator need be running. It fails as [Client.Describe] does.
func (c *Client) Status(ctx context.Context) (Status, error) {
	p, err := c.open(ctx)
	if err != nil {
		return Status{}, err
	}
	read, err := status.Read(ctx, p)
	if err != nil {
		return Status{}, err
	}
	n := read.Counts
	s := Status{
		Pipeline: describe(p), Lag: read.Lag, Currencies: read.Currencies, Warning: read.Warning,
		CatchingUp: read.CatchingUp, Stopped: read.Stopped, WholeUpTo: read.WholeUpTo,
		Counts: Counts{Orders: n.Orders, Items: n.Items, Replaced: n.Replaced, Deleted: n.Deleted, Stale: n.Stale, Dead: n.Dead},
	}
	for _, shard := range read.Shards {
		s.Shards = append(s.Shards, ShardStatus{shard.Owner, shard.Lag, string(shard.Cause), shard.Detail, time.Duration(shard.Stalled) * time.Second})
	}
	return s, nil
}

// WaitCaughtUp returns once all that was published before the call, by anyone, has reached the results or the dead
// letters. A snapshot that is taken after it holds the caller's own writes, as does a later follow once it has caught up.
//
// While no aggregator runs it waits until the context ends. It fails as [Client.Describe] does.
func (c *Client) WaitCaughtUp(ctx context.Context) error {
	p, err := c.open(ctx)
	if err != nil {
		return err
	}
	ends, err := p.InputEnds(ctx)
	if err == nil {
		_, err = p.AwaitCaughtUp(ctx, ends, slog.New(slog.DiscardHandler))
	}
	return err
}

func (c *Client) open(ctx context.Context) (*pipeline.Pipeline, error) {
	p, err := pipeline.OpenInAnyFormat(ctx, c.kafka, c.names)
	if errors.Is(err, pipeline.ErrNotCreated) {
		return nil, fmt.Errorf("there is no pipeline with prefix %s: %w", c.names.Prefix, ErrNoResults)
	}
	return p, err
}

func describe(p *pipeline.Pipeline) Pipeline {
	described := Pipeline{ID: p.ID, Daily: p.Daily, Currency: p.Currency}
	for _, table := range p.Results {
		described.Results = append(described.Results, table.Name)
	}
	return described
}
