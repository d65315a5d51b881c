package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"runtime/debug"

	"github.com/ordertally/ordertally/internal/aggregator"
	"github.com/ordertally/ordertally/internal/cli"
	"github.com/ordertally/ordertally/internal/cli/aggregating"
	"github.com/ordertally/ordertally/internal/http/query"
)

type runCommand struct {
	cli.Topics
	aggregating.Flags
	aggregating.SourceFlags
	aggregating.LifecycleFlags
	State         string    `placeholder:"DIR" help:"Folder for local state, a cache of what Kafka holds (default: in the user's cache folder)."`
	UntilCaughtUp bool      `help:"Exit once all that was in the input topics at the start has reached the results."`
	HTTP          string    `name:"http" placeholder:"HOST:PORT" help:"Serve the page, the results and the metrics there."`
	IndexOrders   bool      `help:"Keep every order in the state folder too, so that --http can show an order, and an address's orders."`
	Guard         cli.Guard `embed:""`
}

func (r *runCommand) Run(ctx context.Context, shared *commands, log *slog.Logger) (err error) {
	// Most of the heap is buffers and filters, which cost the collector nothing, so it can afford to run early.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(30)
	}
	if r.HTTP == "" {
		if r.IndexOrders {
			return errors.New("--index-orders serves orders over HTTP: give --http too, or leave it out")
		}
		return r.withAggregator(ctx, shared, log, r.tally)
	}
	listener, err := r.Guard.Listen(r.HTTP, log)
	if err != nil {
		return err
	}
	defer listener.Close()
	return r.withAggregator(ctx, shared, log, func(ctx context.Context, a *aggregator.Aggregator) error {
		mux := http.NewServeMux()
		query.Register(mux, a, query.Options{Version: cli.Version(), Brokers: shared.Brokers, Scratch: r.State}, log)
		fmt.Println("Page:", listener.URL())
		return listener.ServeDuring(ctx, mux, func(ctx context.Context) error { return r.tally(ctx, a) })
	})
}

func (r *runCommand) withAggregator(ctx context.Context, shared *commands, log *slog.Logger, use func(context.Context, *aggregator.Aggregator) error) (err error) {
	if r.State == "" {
		if r.State, err = aggregating.DefaultState(shared.Prefix); err != nil {
			return err
		}
	}
	upstream, err := r.Upstream()
	if err != nil {
		return err
	}
	upstream.LifecycleFlags = r.LifecycleFlags
	names, err := upstream.Names(shared.Names)
	if err != nil {
		return err
	}
	client, err := shared.Client()
	if err != nil {
		return err
	}
	defer client.Close()
	shape := upstream.Options(r.Shape(r.Topics), client, log)
	p, err := r.Ensure(ctx, client, names, shape)
	if ctx.Err() != nil && !r.UntilCaughtUp {
		return nil
	} else if err != nil {
		return err
	}
	p.WarnOfTopics(ctx, shape.Retention, log)
	options := r.Flags.Options(r.State, log)
	options.View, options.IndexOrders, options.Registry = r.HTTP != "", r.IndexOrders, upstream.Registry
	a, err := aggregator.New(p, options)
	if err != nil {
		return err
	}
	err = use(ctx, a)
	if closeErr := a.Close(); closeErr != nil {
		return errors.Join(err, closeErr)
	}
	return err
}

func (r *runCommand) tally(ctx context.Context, a *aggregator.Aggregator) error {
	if !r.UntilCaughtUp {
		return a.Run(ctx, nil)
	}
	outcome, err := a.RunBatch(ctx, nil)
	if err != nil {
		return err
	}
	return aggregating.Report(outcome, os.Stdout, os.Stderr)
}
