package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/ordertally/ordertally/internal/cli"
	"github.com/ordertally/ordertally/internal/cli/aggregating"
	"github.com/ordertally/ordertally/internal/cli/report"
	"github.com/ordertally/ordertally/internal/ops/tallies"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/tally"
)

type talliesCommand struct {
	File aggregating.TallyFile `arg:"" optional:"" help:"The tallies that the pipeline is to have. Without it, list those that it has."`
	Yes  bool                  `env:"-" help:"Drop the tallies that the file leaves out or changes, without asking."`
	aggregating.UnseenFlag
}

func (c *talliesCommand) Run(ctx context.Context, shared *commands) error {
	return shared.open(ctx, func(p *pipeline.Pipeline) (err error) {
		if c.File.Tallies != nil {
			if p, err = c.change(ctx, p); err != nil {
				return err
			}
		}
		checkpoints, err := p.Checkpoints(ctx)
		if err == nil {
			report.Tallies(os.Stdout, p, checkpoints)
		}
		return err
	})
}

func (c *talliesCommand) change(ctx context.Context, p *pipeline.Pipeline) (*pipeline.Pipeline, error) {
	change, err := aggregating.TallyFlags{Tallies: c.File, UnseenFlag: c.UnseenFlag}.Plan(ctx, p)
	if err == nil && len(change.Drop) > 0 && !c.Yes {
		err = confirmDrop(change.Drop)
	}
	if err == nil {
		p, err = change.Apply(ctx, p)
	}
	if err != nil {
		return nil, err
	}
	progress := report.NewProgress()
	err = tallies.AwaitFilled(ctx, p, progress.Show)
	if progress.Clear(); errors.Is(err, tallies.ErrNoAggregator) {
		fmt.Println("No aggregator is running. The next one will fill the new tallies.")
	} else if err != nil {
		return nil, fmt.Errorf("the aggregators go on filling the new tallies, but this command stops waiting: %w", err)
	}
	return p.Refresh(ctx)
}

func confirmDrop(dropped []tally.Declaration) error {
	var names []string
	for _, d := range dropped {
		names = append(names, d.Name)
	}
	question := "The file leaves out or changes " + strings.Join(names, ", ") + ". Dropping a tally deletes its topic, its files and its table"
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		return cli.Usagef("%s: add --yes to do so. Nothing was changed", question)
	}
	fmt.Fprint(os.Stderr, question, ". Go on? [y/N] ")
	var answer string
	if _, _ = fmt.Scanln(&answer); !strings.EqualFold(answer, "y") && !strings.EqualFold(answer, "yes") { // no answer is a no
		return errors.New("nothing was changed")
	}
	return nil
}
