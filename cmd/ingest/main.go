// Command ingest publishes orders and items, from files or over HTTP, to an ordertally pipeline.
package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"

	"github.com/ordertally/ordertally/internal/cli"
	"github.com/ordertally/ordertally/internal/cli/reading"
	"github.com/ordertally/ordertally/internal/publish"
)

type commands struct {
	cli.Kafka
	cli.Names
	cli.Topics

	Files filesCommand `cmd:"" default:"withargs" help:"Publish files. This is the default command: ingest FILE..."`
	Serve serveCommand `cmd:"" help:"Accept orders, items and deletes over HTTP."`
}

type filesCommand struct {
	reading.Flags
	Paths []string `arg:"" name:"file" help:"Files or folders of orders and items; - is standard input."`
}

func (f *filesCommand) Run(ctx context.Context, shared *commands, log *slog.Logger) error {
	client, err := shared.Client()
	if err != nil {
		return err
	}
	defer client.Close()
	// The files come first, so that a mistyped name waits for no broker and creates no topic.
	f.ZoneLater = true
	job, err := reading.Open(ctx, f.Flags, f.Paths, os.Stderr)
	if err != nil {
		return err
	}
	defer job.Close()
	if f.DryRun {
		return job.Preview(os.Stdout)
	}
	publisher, err := publish.New(ctx, client, shared.Names.Names(), shared.Options())
	if err != nil {
		return err
	}
	publisher.Inputs().WarnOfSettings(ctx, client, shared.Options().Retention, log)
	summary, err := job.Publish(ctx, publisher)
	if err != nil {
		return err
	}
	fmt.Println(summary)
	return summary.Verdict()
}

const description = `Publish orders and items to Kafka, from files or over HTTP, for the aggregator to tally.

Examples:

  ingest orders.csv items.txt
  ingest --dry-run --column address=State export.xlsx
  ingest --brokers kafka:9092 --prefix shop - < orders.jsonl
  ingest serve --http 127.0.0.1:8081
  curl localhost:8081/v1/orders -d '{"orderId":"2","total":"21","address":"上海"}'`

func main() {
	cli.Main("ingest", description, new(commands))
}
