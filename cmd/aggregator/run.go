package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/ordertally/ordertally/internal/aggregator"
	"github.com/ordertally/ordertally/internal/cli"
	"github.com/ordertally/ordertally/internal/pipeline"
)

type runCommand struct {
	cli.Topics
	aggregator.Flags
	State         string `placeholder:"DIR" help:"Folder for local state, a cache of what Kafka holds (default: in the user's cache folder)."`
	UntilCaughtUp bool   `help:"Exit once all that was in the input topics at the start has reached the results."`
}

func (r *runCommand) Run(ctx context.Context, shared *commands, log *slog.Logger) (err error) {
	if r.State == "" {
		if r.State, err = aggregator.DefaultState(shared.Prefix); err != nil {
			return err
		}
	}
	client, err := shared.Client()
	if err != nil {
		return err
	}
	defer client.Close()
	p, err := pipeline.Ensure(ctx, client, shared.Names.Names(), pipeline.Options{TopicOptions: r.Topics.Options(), Currency: string(r.Currency)})
	if ctx.Err() != nil && !r.UntilCaughtUp {
		return nil
	} else if err != nil {
		return err
	}
	a, err := aggregator.New(p, r.Flags.Options(r.State, log))
	if err != nil {
		return err
	}
	defer func() {
		if closeErr := a.Close(); closeErr != nil {
			err = errors.Join(err, closeErr)
		}
	}()
	if !r.UntilCaughtUp {
		return a.Run(ctx, nil)
	}
	outcome, err := a.RunBatch(ctx, nil)
	if err != nil {
		return err
	}
	fmt.Println(outcome)
	return outcome.Verdict(os.Stderr)
}
