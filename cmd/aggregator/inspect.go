package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/ordertally/ordertally/internal/cli"
	"github.com/ordertally/ordertally/internal/cli/aggregating"
	"github.com/ordertally/ordertally/internal/cli/report"
	"github.com/ordertally/ordertally/internal/cli/table"
	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/ops/inspect"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/source"
	"github.com/ordertally/ordertally/internal/source/plain"
)

type inspectCommand struct {
	Topics []string `arg:"" optional:"" name:"topic" help:"The topics to sample, or a pattern such as 'shop.*'. With --source, by default those that the file names."`
	aggregating.SourceFlags
}

func (c *inspectCommand) Run(ctx context.Context, shared *commands) error {
	upstream, err := c.Upstream()
	if err != nil {
		return err
	}
	client, err := shared.Client()
	if err != nil {
		return err
	}
	defer client.Close()
	if upstream.Spec != nil {
		return c.try(ctx, client, upstream, shared.Names)
	} else if len(c.Topics) == 0 {
		return cli.Usagef("inspect needs a topic, or --source FILE")
	}
	rules, err := source.RulesOf(pipeline.Names{}, pipeline.Features{}, upstream.Registry)
	if err != nil {
		return err
	}
	topics, err := inspect.Matching(ctx, client, c.Topics)
	if err != nil {
		return err
	} else if len(topics) == 1 && !inspect.IsPattern(c.Topics[0]) {
		return describe(ctx, client, topics[0], rules.Registry)
	}
	database := inspect.Database{Topics: topics, Shape: func(topic string) (*inspect.Shape, error) {
		sample, err := inspect.Take(ctx, client, topic)
		if err != nil {
			return nil, err
		}
		return inspect.ShapeOf(ctx, sample, rules.Registry)
	}}
	draft, err := database.Draft()
	if err == nil {
		report.Draft(os.Stdout, draft)
	}
	return err
}

func describe(ctx context.Context, client *kafka.Client, topic string, registry *plain.Registry) error {
	sample, err := inspect.Take(ctx, client, topic)
	if err != nil {
		return err
	} else if len(sample.Messages) == 0 {
		return fmt.Errorf("topic %s has no messages to look at", topic)
	}
	shape, err := inspect.ShapeOf(ctx, sample, registry)
	if err != nil {
		return err
	}
	if report.Shape(os.Stdout, sample, shape); len(shape.Encodings) == 0 {
		return shape.FirstProblem
	}
	return nil
}

// try shows how a source file reads each of its topics, and then puts some orders together.
func (c *inspectCommand) try(ctx context.Context, client *kafka.Client, upstream aggregating.Upstream, flags cli.Names) error {
	names, err := upstream.Names(flags)
	if err != nil {
		return err
	}
	rules, err := upstream.Rules(names)
	if err != nil {
		return err
	}
	topics := slices.DeleteFunc(slices.Clone(rules.Topics), func(topic string) bool { return rules.TablesOf(slices.Index(rules.Topics, topic)) == nil })
	if len(c.Topics) > 0 {
		if topics, err = inspect.Matching(ctx, client, c.Topics); err != nil {
			return err
		}
	}
	var verdict error
	tried := 0
	for _, topic := range topics {
		inputs := inputsFor(topic, names, rules)
		if inputs == nil {
			continue
		}
		if tried++; tried > 1 {
			fmt.Println()
		}
		if err := tryTopic(ctx, client, topic, rules, inputs); errors.Is(err, cli.ErrRejected) {
			verdict = err
		} else if err != nil {
			return err
		}
	}
	if tried == 0 {
		return cli.Usagef("%s has no section for topic %s", c.Source, topics[0])
	} else if len(rules.Spec.Joins) == 0 || !slices.Contains(topics, rules.Topics[source.OrdersInput]) {
		return verdict
	}
	return cmp.Or(showAssembled(ctx, client, rules), verdict)
}

// inputsFor returns the input that a topic is, or else those for which neither the file nor a flag names a topic.
func inputsFor(topic string, names pipeline.Names, rules source.Rules) (inputs []int) {
	if input := slices.Index(rules.Topics, topic); input >= 0 && rules.TablesOf(input) != nil {
		return []int{input}
	}
	for input, named := range []string{names.Orders, names.Items} {
		if named == "" && rules.TablesOf(input) != nil {
			inputs = append(inputs, input)
		}
	}
	return inputs
}

// tryTopic reads a topic as whichever of some inputs fits it best.
func tryTopic(ctx context.Context, client *kafka.Client, topic string, rules source.Rules, inputs []int) error {
	sample, err := inspect.Take(ctx, client, topic)
	if err != nil {
		return err
	} else if sample.Topic.Partitions == 0 {
		return inspect.MissingTopic(rules.Spec, rules.TablesOf(inputs[0])[0], topic)
	}
	var best *inspect.Trial
	var tables []source.Table
	for _, input := range inputs {
		trial, err := inspect.Try(ctx, sample, rules, input)
		if err != nil {
			return err
		}
		if best == nil || cmp.Or(cmp.Compare(trial.Rejected, best.Rejected), cmp.Compare(len(trial.Faults), len(best.Faults))) < 0 {
			best, tables = trial, rules.TablesOf(input)
		}
	}
	switch report.Trial(os.Stdout, sample, tables, best); {
	case len(best.Faults) > 0:
		return errors.New(table.Harmless(best.Faults[0]))
	case best.Rejected > 0:
		return cli.ErrRejected
	}
	return nil
}

func showAssembled(ctx context.Context, client *kafka.Client, rules source.Rules) error {
	sample, err := inspect.Take(ctx, client, rules.Topics[source.OrdersInput])
	if err != nil {
		return err
	}
	progress := report.NewProgress()
	assembly, err := inspect.Assemble(ctx, client, sample, rules, progress.Show)
	if progress.Clear(); err == nil {
		fmt.Println()
		report.Assembly(os.Stdout, rules.Spec.Setting().Joins, assembly)
	}
	return err
}
