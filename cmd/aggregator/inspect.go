package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/ordertally/ordertally/internal/cli"
	"github.com/ordertally/ordertally/internal/cli/aggregating"
	"github.com/ordertally/ordertally/internal/cli/report"
	"github.com/ordertally/ordertally/internal/cli/table"
	"github.com/ordertally/ordertally/internal/ops/inspect"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/source"
)

type inspectCommand struct {
	Topic string `arg:"" help:"The topic to sample."`
	aggregating.SourceFlags
}

func (c *inspectCommand) Run(ctx context.Context, shared *commands) error {
	upstream, err := c.Upstream()
	if err != nil {
		return err
	}
	rules, err := source.RulesOf(pipeline.Names{Orders: c.Topic, Items: c.Topic}, pipeline.Features{}, upstream.Registry)
	if rules.Spec = upstream.Spec; err != nil {
		return err
	}
	client, err := shared.Client()
	if err != nil {
		return err
	}
	defer client.Close()
	sample, err := inspect.Take(ctx, client, c.Topic)
	switch {
	case err != nil:
		return err
	case sample.Topic.Partitions == 0:
		return fmt.Errorf("there is no topic %s", c.Topic)
	case len(sample.Messages) == 0:
		return fmt.Errorf("topic %s has no messages to look at", c.Topic)
	case rules.Spec != nil:
		return c.try(ctx, sample, rules, shared.Names)
	}
	shape, err := inspect.ShapeOf(ctx, sample, rules.Registry)
	if err != nil {
		return err
	}
	if report.Shape(os.Stdout, sample, shape); len(shape.Encodings) == 0 {
		return shape.FirstProblem
	}
	return nil
}

// try goes by the section that the flags give the topic, or else by the one that fits it better.
func (c *inspectCommand) try(ctx context.Context, sample inspect.Sample, rules source.Rules, names cli.Names) error {
	var best *inspect.Trial
	var section string
	for i, otherTopic := range []string{names.ItemsTopic, names.OrdersTopic} {
		if rules.Spec.Section(i == 1) == nil || otherTopic == c.Topic {
			continue
		}
		trial, err := inspect.Try(ctx, sample, rules, i == 1)
		if err != nil {
			return err
		}
		if best == nil || cmp.Or(cmp.Compare(trial.Rejected, best.Rejected), cmp.Compare(len(trial.Faults), len(best.Faults))) < 0 {
			best, section = trial, []string{"orders", "items"}[i]
		}
	}
	if best == nil {
		return cli.Usagef("%s has no section for topic %s", c.Source, c.Topic)
	}
	fmt.Printf("%s, read as %s:\n", c.Topic, section)
	switch report.Trial(os.Stdout, sample, best); {
	case len(best.Faults) > 0:
		return errors.New(table.Harmless(best.Faults[0]))
	case best.Rejected > 0:
		return cli.ErrRejected
	}
	return nil
}
