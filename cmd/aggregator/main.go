// Command aggregator tallies a pipeline's orders and items into its result topics and files.
package main

import (
	"context"
	"log/slog"

	"github.com/ordertally/ordertally/internal/cli"
	"github.com/ordertally/ordertally/internal/cli/aggregating"
	"github.com/ordertally/ordertally/internal/ops/deadletters"
	"github.com/ordertally/ordertally/internal/ops/status"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/results/view"
)

type commands struct {
	cli.Kafka
	cli.Names

	Run     runCommand     `cmd:"" default:"withargs" help:"Tally the input. This is the default command."`
	Export  exportCommand  `cmd:"" help:"Write the result files from the result topics, once."`
	Inspect inspectCommand `cmd:"" help:"Print a source file for a topic, or for all of a shop's tables. With --source, show how they would be read."`
	Tallies talliesCommand `cmd:"" help:"List the pipeline's own tallies, or add and drop them while it runs."`
	Sink    sinkCommand    `cmd:"" help:"Keep a PostgreSQL table for each result."`

	Status      statusCommand      `cmd:"" help:"Show each shard's owner, position and lag, and what became of the records."`
	Orders      ordersCommand      `cmd:"" help:"Write the orders that count now: all, or those of an address, a period or an id."`
	Verify      verifyCommand      `cmd:"" help:"Compute the results again from the input, by a separate path, and compare. With --against, compare the orders with an export."`
	DeadLetters deadLettersCommand `cmd:"" help:"List the dead letters, or write them out to be corrected and sent again."`
	Backup      backupCommand      `cmd:"" help:"Save all that is needed to go on without the input so far. The aggregators may be running."`
	Reset       resetCommand       `cmd:"" help:"Empty the results, so that the next aggregator rebuilds them from the input, or from a backup and the input since."`
	Upgrade     upgradeCommand     `cmd:"" help:"Bring a pipeline of an earlier release to this release's format. Stop its aggregators first."`
}

// open calls use with the existing pipeline.
func (c *commands) open(ctx context.Context, use func(*pipeline.Pipeline) error) error {
	client, err := c.Client()
	if err != nil {
		return err
	}
	defer client.Close()
	p, err := pipeline.Open(ctx, client, c.Names.Names())
	if err != nil {
		return err
	}
	return use(p)
}

type exportCommand struct{ aggregating.FileFlags }

func (e *exportCommand) Run(ctx context.Context, shared *commands, log *slog.Logger) error {
	if e.Out == "" {
		return cli.Usagef("export needs --out DIR")
	}
	return shared.open(ctx, func(p *pipeline.Pipeline) error {
		p, err := p.AwaitRebuilt(ctx, log)
		if err != nil {
			return err
		}
		for _, d := range p.Tallies {
			if d.Filling {
				log.Warn("a tally is being filled, and has no file until it is whole", "result", d.Name)
			}
		}
		folder, letters := e.Files(), deadletters.IndexOf(p)
		defer letters.Close()
		folder.Status = status.NewWatcher(p, letters.Open, p.Client.Timeout())
		return view.Temporary(ctx, p, log, folder.Flush)
	})
}

func main() {
	cli.Main("aggregator", `Tally orders and items from Kafka, exactly once, into result topics and files.

Examples:

  aggregator --out results --http :8080
  aggregator --brokers kafka:9092 --out results --until-caught-up
  aggregator export --out results --format jsonl
  aggregator inspect 'shop.*' > source.yaml
  aggregator --source source.yaml
  aggregator tallies tallies.yaml
  aggregator status
  aggregator orders --address 上海 --from 2020-02-01 --to 2020-02-29
  aggregator verify --against export.csv
  aggregator dead-letters --out rejected`, new(commands))
}
