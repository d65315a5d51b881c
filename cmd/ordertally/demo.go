package main

import (
	"context"
	"fmt"
	"os"

	"github.com/ordertally/ordertally/internal/cli"
	"github.com/ordertally/ordertally/internal/dev/demo"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/pkg/stream"
)

const maxDemoRate = 100_000

type demoCommand struct {
	Brokers []string `default:"localhost:9092" placeholder:"HOST:PORT" help:"Kafka brokers to start from (default: ${default})."`
	Prefix  string   `default:"demo" help:"Prefix of a pipeline that holds no real orders."`
	Rate    int      `default:"20" help:"New orders, updates and deletes a second; 0 publishes the samples and exits."`
}

func (d *demoCommand) Run(ctx context.Context) error {
	// A blank prefix would mean the default one to the client.
	if d.Prefix == pipeline.DefaultPrefix || d.Prefix == "" {
		return cli.Usagef("--prefix %q would mix invented orders with real ones: choose another, such as demo", d.Prefix)
	}
	if d.Rate < 0 || d.Rate > maxDemoRate {
		return cli.Usagef("--rate must be from 0 to %d", maxDemoRate)
	}
	client, err := stream.Connect(ctx, stream.Config{Brokers: d.Brokers, Prefix: d.Prefix})
	if err != nil {
		return err
	}
	defer client.Close()
	if err := client.EnsureTopics(ctx); err != nil {
		return fmt.Errorf("publish the samples: %w", err)
	}
	return demo.Run(ctx, client, client.Topics().Orders, d.Rate, os.Stdout)
}
