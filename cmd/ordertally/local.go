package main

import (
	"context"
	"errors"

	"github.com/ordertally/ordertally/internal/aggregator"
	"github.com/ordertally/ordertally/internal/cli"
	"github.com/ordertally/ordertally/internal/cli/aggregating"
	"github.com/ordertally/ordertally/internal/cli/reading"
	"github.com/ordertally/ordertally/internal/dev/broker"
	"github.com/ordertally/ordertally/internal/ops/upgrade"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/publish"
	"github.com/ordertally/ordertally/internal/tally"
)

type readingFlags = reading.Flags

// localFlags holds what run and serve share.
type localFlags struct {
	cli.Names
	cli.Topics
	aggregating.Flags
	readingFlags
	By []string `placeholder:"COLUMN" help:"Tally by these columns, or by hour, day, week, month or year. A column that differs within an order tallies lines."`

	by reading.By // from the files
}

// AfterApply is called by kong. It allows for a pipeline in --data, whose zone is known only once the broker is up.
func (s *serveCommand) AfterApply() error {
	s.ZoneLater = s.Data != "" && s.Daily == ""
	return nil
}

// local is a pipeline whose parts are all in this process.
type local struct {
	aggregator *aggregator.Aggregator
	publisher  *publish.Publisher
	names      pipeline.Names
}

// withPipeline calls use with a pipeline on the broker.
func (f localFlags) withPipeline(
	ctx context.Context, b broker.Endpoint, job reading.Job, upstream aggregating.Upstream, options aggregator.Options, use func(local) error,
) error {
	client := connect(b)
	defer client.Close()
	names, err := upstream.Names(f.Names)
	if err != nil {
		return err
	}
	topics := f.Topics.Options()
	if topics.Retention > 0 {
		options.Log.Warn("--retention expires nothing on the embedded broker, which needs all the input to rebuild the results after a kill")
	}
	// This process alone runs the broker, so no older aggregator can be at work.
	if old, err := pipeline.OpenInAnyFormat(ctx, client, names); err == nil && old.Format < tally.Format {
		if _, err := upgrade.Alone(ctx, old, nil); err != nil {
			return err
		}
	}
	shape := upstream.Options(f.Shape(f.Topics), client, options.Log)
	if err := changeDays(ctx, client, names, shape, options.Log); err != nil {
		return err
	}
	old, err := pipeline.OpenInAnyFormat(ctx, client, names)
	if err != nil { // there is none, or Ensure says what is wrong
		old = nil
	}
	if err := f.declareBy(ctx, old, job); err != nil {
		return err
	}
	p, err := f.Ensure(ctx, client, names, shape)
	if err != nil {
		return err
	}
	publisher, err := publish.New(ctx, client, names, topics)
	if err != nil {
		return err
	}
	options.View, options.Registry = true, upstream.Registry
	a, err := aggregator.New(p, options)
	if err != nil {
		return err
	}
	err = use(local{a, publisher, names})
	if closeErr := a.Close(); closeErr != nil {
		return errors.Join(err, closeErr)
	}
	return err
}
