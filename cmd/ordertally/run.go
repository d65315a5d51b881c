package main

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"

	"github.com/ordertally/ordertally/internal/cli/aggregating"
	"github.com/ordertally/ordertally/internal/cli/reading"
	"github.com/ordertally/ordertally/internal/cli/report"
	"github.com/ordertally/ordertally/internal/dev/broker"
	"github.com/ordertally/ordertally/internal/results/files"
	"github.com/ordertally/ordertally/internal/results/view"
)

type runCommand struct {
	localFlags
	Paths []string `arg:"" name:"file" help:"Files or folders of orders and items; - is standard input."`
}

func (r *runCommand) Run(ctx context.Context, log *slog.Logger) error {
	r.OnlyResults = true
	job, err := r.open(ctx, r.Paths, true)
	if err != nil {
		return err
	}
	defer job.Close()
	if r.DryRun {
		return job.Preview(os.Stdout)
	}
	// The files are written once, at the end, so that a run that fails leaves no partial totals.
	options := r.Flags.Options("", log)
	options.Files = files.Folder{}
	if r.Out != "" {
		if err := os.MkdirAll(r.Out, 0o777); err != nil {
			return fmt.Errorf("--out: %w", err)
		}
	}
	return withBroker(ctx, broker.Options{NoPort: true, Temporary: true, Log: log}, func(ctx context.Context, b *broker.Broker) error {
		return r.withPipeline(ctx, b, job, aggregating.Upstream{}, options, func(l local) error { return r.tally(ctx, job, l) })
	})
}

func (r *runCommand) tally(ctx context.Context, job reading.Job, l local) error {
	job.OnlyFor(l.aggregator.Pipeline.Tallies)
	var summary reading.Summary
	outcome, err := l.aggregator.RunBatch(ctx, func(ctx context.Context) (err error) {
		summary, err = job.Publish(ctx, l.publisher)
		return err
	})
	if err != nil {
		return err
	}
	pointer := "add --out DIR to get them all as files"
	if r.Out != "" {
		folder := r.Files()
		folder.Status, folder.Headers = l.aggregator.Status, map[string][]string{}
		for _, name := range r.by.By {
			folder.Headers[reading.ByName] = append(folder.Headers[reading.ByName], r.by.Headers[name])
		}
		if err := folder.Write(ctx, l.aggregator.View); err != nil {
			return err
		}
		pointer = "all are in " + r.Out
	}
	if err := l.aggregator.View.Read(func(s view.Snapshot) error {
		p := l.aggregator.Pipeline
		results := report.Results{Source: s, Tables: p.Results, Keys: outcome.Keys, Zone: p.Daily, Pointer: pointer, Headers: r.by.Headers}
		if r.By != nil { // the user has asked for one table, so the built-in ones would only push it off the screen
			results.Tables = p.Results[len(p.Results)-len(p.Tallies):]
		}
		return results.Print(ctx, os.Stdout)
	}); err != nil {
		return err
	}
	fmt.Printf("\n%s\n", summary)
	return cmp.Or(aggregating.Report(outcome, os.Stdout, os.Stderr), summary.Verdict())
}
