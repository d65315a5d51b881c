package main

import (
	"cmp"
	"context"
	"os"
	"time"

	"golang.org/x/term"

	"github.com/ordertally/ordertally/internal/cli"
	"github.com/ordertally/ordertally/internal/cli/report"
	"github.com/ordertally/ordertally/internal/ops/orders"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/tally"
	"github.com/ordertally/ordertally/pkg/order"
)

// No flag has a variable: one that is set for the aggregators must not narrow the list unseen.
type ordersCommand struct {
	ID       string `env:"-" name:"id" placeholder:"ID" help:"Only that order. With joins, standard error shows the rows that it is made from."`
	Address  string `env:"-" placeholder:"TEXT" help:"Only that address's orders."`
	Currency string `env:"-" placeholder:"CODE" help:"Only orders in that currency."`
	From     string `env:"-" placeholder:"DAY" help:"Only orders of that day or later, such as 2020-02-01. Needs a pipeline with --daily."`
	To       string `env:"-" placeholder:"DAY" help:"Only orders of that day or earlier."`
	Format   string `env:"-" default:"csv" enum:"csv,jsonl" help:"Format: ${enum}."`
}

func (o *ordersCommand) filter() (f orders.Filter, err error) {
	day := func(text string) (string, error) {
		_, err := time.Parse(time.DateOnly, text)
		return text, err
	}
	for _, flag := range []struct {
		name, given string
		into        *string
		normalize   func(string) (string, error)
	}{
		{"id", o.ID, &f.ID, order.NormalizeID}, {"address", o.Address, &f.Address, order.NormalizeAddress},
		{"currency", o.Currency, &f.Currency, order.NormalizeCurrency}, {"from", o.From, &f.From, day}, {"to", o.To, &f.To, day},
	} {
		if flag.given == "" {
			continue
		}
		if *flag.into, err = flag.normalize(flag.given); err != nil {
			return f, cli.Usagef("--%s: %w", flag.name, err)
		}
	}
	if f.From > cmp.Or(f.To, f.From) {
		return f, cli.Usagef("--from %s is after --to %s", f.From, f.To)
	}
	return f, nil
}

func (o *ordersCommand) Run(ctx context.Context, shared *commands) error {
	filter, err := o.filter()
	if err != nil {
		return err
	}
	progress, onScreen := report.NewProgress(), term.IsTerminal(int(os.Stdout.Fd()))
	defer progress.Clear()
	show := progress.Show
	if onScreen { // it would cut into the rows
		show = nil
	}
	return shared.open(ctx, func(p *pipeline.Pipeline) error {
		var makings []orders.Making
		if filter.ID != "" && len(p.Source.Joins) > 0 {
			filter.Explained = &makings
		}
		err := report.Orders(os.Stdout, o.Format == "csv", func(visit func(*tally.Current) error) error { return orders.Each(ctx, p, filter, show, visit) })
		progress.Clear()
		report.Makings(os.Stderr, makings)
		return err
	})
}
