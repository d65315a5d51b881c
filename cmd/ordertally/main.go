// Command ordertally runs a whole pipeline in one process, on the embedded broker.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/ordertally/ordertally/internal/cli"
	"github.com/ordertally/ordertally/internal/dev/broker"
	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/ops/reset"
)

type commands struct {
	Run    runCommand    `cmd:"" help:"Tally files, print the results and exit."`
	Serve  serveCommand  `cmd:"" help:"Run a broker and an aggregator, and stay up."`
	Broker brokerCommand `cmd:"" help:"Run the embedded broker alone."`
	Demo   demoCommand   `cmd:"" help:"Send invented orders to a pipeline of their own."`
	Probe  probeCommand  `cmd:"" help:"Exit with 0 if a URL answers with success, for health checks."`
}

const defaultListen = "127.0.0.1:9092"

type brokerFlags struct {
	Listen string `placeholder:"HOST:PORT" help:"Address of the Kafka listener, which has no login (default: 127.0.0.1:9092, but none in serve with an HTTP token)."`
	Data   string `placeholder:"DIR" help:"Folder that keeps the topics between runs (default: a temporary one)."`
}

func (f brokerFlags) options(log *slog.Logger) broker.Options {
	return broker.Options{Listen: cmp.Or(f.Listen, defaultListen), Data: f.Data, Temporary: f.Data == "", Log: log, Recover: rebuild}
}

// withBroker calls use while the embedded broker runs, and ends its context if the broker fails.
func withBroker(ctx context.Context, options broker.Options, use func(context.Context, *broker.Broker) error) error {
	b, err := broker.Start(ctx, options)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	defer context.AfterFunc(b.Failed(), stop)()
	if err = use(ctx, b); b.Failed().Err() != nil {
		return b.Close() // whatever use has to say follows from that
	}
	if closeErr := b.Close(); closeErr != nil {
		return errors.Join(err, closeErr)
	}
	return err
}

// rebuild has every pipeline compute its results again from its input, which is all that survives a kill for sure.
func rebuild(ctx context.Context, b broker.Endpoint) error {
	client := connect(b)
	defer client.Close()
	return reset.All(ctx, client)
}

func connect(b broker.Endpoint) *kafka.Client {
	return kafka.NewClient(kafka.Options{Brokers: []string{b.Addr()}, Dial: b.Dial, ClientID: cli.ClientID()})
}

type brokerCommand struct{ brokerFlags }

func (b *brokerCommand) Run(ctx context.Context, log *slog.Logger) error {
	return withBroker(ctx, b.options(log), func(ctx context.Context, running *broker.Broker) error {
		fmt.Println(running.Addr())
		<-ctx.Done()
		return nil
	})
}

func main() {
	cli.Main("ordertally", `Find the dearest item of each order, and the money and orders of each address, on an embedded Kafka broker.

Examples:

  ordertally run orders.csv items.txt
  ordertally run --out results --format hadoop orders.csv
  ordertally run --daily Asia/Shanghai orders.csv
  ordertally run --by month,Channel orders.csv
  ordertally serve --data data orders.csv`, new(commands))
}
