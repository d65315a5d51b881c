package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"

	"github.com/ordertally/ordertally/internal/cli"
	"github.com/ordertally/ordertally/internal/ingest"
	"github.com/ordertally/ordertally/internal/table"
	"github.com/ordertally/ordertally/internal/view"
)

type runCommand struct {
	localFlags
	Paths []string `arg:"" name:"file" help:"Files of orders or of items; - is standard input."`
}

func (r *runCommand) Run(ctx context.Context, log *slog.Logger) error {
	job, err := ingest.Open(ctx, r.readingFlags, r.Paths)
	if err != nil {
		return err
	}
	defer job.Close()
	return brokerFlags{}.withBroker(ctx, log, func(addr string) error {
		return r.withPipeline(ctx, addr, "", log, func(l local) error { return r.tally(ctx, job, l) })
	})
}

func (r *runCommand) tally(ctx context.Context, job *ingest.Job, l local) error {
	var summary ingest.Summary
	outcome, err := l.aggregator.RunBatch(ctx, func(ctx context.Context) (err error) {
		summary, err = job.Publish(ctx, l.publisher, os.Stderr)
		return err
	})
	if err != nil {
		return err
	}
	pointer := "add --out DIR to get them all as files"
	if r.Out != "" {
		pointer = "all are in " + r.Out
	}
	if err := l.aggregator.View.Read(func(s view.Snapshot) error { return table.Print(os.Stdout, s.Source(), pointer) }); err != nil {
		return err
	}
	fmt.Printf("\n%s\n%s\n", summary, outcome)
	if err := outcome.Verdict(os.Stderr); err != nil || summary.Rejected > 0 {
		return cli.ErrRejected
	}
	return nil
}
