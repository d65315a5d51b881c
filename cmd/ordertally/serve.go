package main

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/ordertally/ordertally/internal/cli"
	"github.com/ordertally/ordertally/internal/cli/aggregating"
	"github.com/ordertally/ordertally/internal/cli/reading"
	"github.com/ordertally/ordertally/internal/dev/broker"
	"github.com/ordertally/ordertally/internal/files/mapping"
	httpingest "github.com/ordertally/ordertally/internal/http/ingest"
	"github.com/ordertally/ordertally/internal/http/load"
	"github.com/ordertally/ordertally/internal/http/query"
	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/publish"
)

const trimInterval = 5 * time.Second

type serveCommand struct {
	brokerFlags
	localFlags
	aggregating.SourceFlags
	aggregating.LifecycleFlags
	HTTP   string    `name:"http" default:"127.0.0.1:8080" placeholder:"HOST:PORT" help:"Address of the page and of the routes that take and give records (default: ${default})."`
	Guard  cli.Guard `embed:""`
	Reload bool      `group:"Reading files:" help:"Load the files even if --data has had them before, which undoes later changes to their orders."`
	Paths  []string  `arg:"" optional:"" name:"file" help:"Files to load at the start."`
}

func (s *serveCommand) Run(ctx context.Context, log *slog.Logger) error {
	upstream, err := s.Upstream()
	if upstream.OwnBroker, upstream.LifecycleFlags = true, s.LifecycleFlags; err != nil {
		return err
	}
	s.Mapping.Purpose.Lasting = s.Data != "" && s.By != nil
	job, err := s.open(ctx, s.Paths, upstream.Spec == nil)
	if err != nil {
		return err
	}
	defer job.Close()
	if s.DryRun {
		return job.Preview(os.Stdout)
	}
	listener, err := s.Guard.Listen(s.HTTP, log)
	if err != nil {
		return err
	}
	defer listener.Close()
	var state string
	if s.Data != "" {
		state = filepath.Join(s.Data, "state")
	}
	options := s.Flags.Options(state, log)
	options.IndexOrders = true
	embedded, kept := s.options(log), ""
	embedded.NoPort = s.Listen == "" && listener.HasToken() // the port has no login, and would let anyone past the token
	embedded.Keep = func(dir string) {
		kept = dir
		log.Info("there is no --data, so what clients send is kept in a temporary folder", "data", dir)
	}
	err = withBroker(ctx, embedded, func(ctx context.Context, b *broker.Broker) error {
		if state != "" {
			if err := broker.PrivateFolder(state); err != nil {
				return err
			}
		}
		return s.withPipeline(ctx, b, job, upstream, options, func(l local) error {
			client := kafka.NewClient(kafka.Options{Brokers: []string{b.Addr()}, Dial: b.DialForClients, ClientID: cli.ClientID()})
			defer client.Close()
			publisher, err := publish.New(ctx, client, l.names, s.Topics.Options())
			if err != nil {
				return err
			}
			brokers, reached := []string{b.Addr()}, b.Addr()
			if embedded.NoPort {
				brokers, reached = nil, "closed, since a token is set; --listen "+defaultListen+" opens it, with no login"
			}
			mux := http.NewServeMux()
			query.Register(mux, l.aggregator, query.Options{Version: cli.Version(), Brokers: brokers, Ingest: true, Scratch: state}, log)
			httpingest.Register(mux, publisher, l.aggregator.Metrics().Registry, log)
			// Another file may have other columns, but the tallies need the same labels of it.
			own := job.Options()
			base := mapping.Options{Label: own.Label, Amount: own.Amount, Timezone: job.Timezone(), Purpose: mapping.Purpose{By: own.Purpose.By, Lasting: own.Purpose.Lasting}}
			load.Register(mux, publisher, l.aggregator.DeadLetters, base, log)
			fmt.Printf("Kafka: %s\nPage: %s\n", reached, listener.URL())
			return listener.ServeDuring(ctx, mux, func(ctx context.Context) error {
				return l.aggregator.Run(ctx, func(ctx context.Context) error { return s.loadAndStay(ctx, job, b, l, log) })
			})
		})
	})
	if kept != "" {
		fmt.Printf("The orders are kept in %s, a temporary folder: move it to keep them for long.\n"+
			"To open them again, add this to the same flags and leave out the files: --data %[1]s\n", kept)
	}
	return err
}

func (s *serveCommand) loadAndStay(ctx context.Context, job reading.Job, b *broker.Broker, l local, log *slog.Logger) error {
	if len(s.Paths) > 0 {
		if err := s.load(ctx, job, b, l); err != nil {
			return err
		}
	}
	b.Trim(ctx, l.aggregator.Pipeline, trimInterval, log)
	return nil
}

func (s *serveCommand) load(ctx context.Context, job reading.Job, b *broker.Broker, l local) error {
	if s.Data != "" {
		ledger := reading.Ledger{Folder: s.Data, Reload: s.Reload, Sync: b.Sync}
		return job.PublishOnce(ctx, l.publisher, l.aggregator.Pipeline, ledger, os.Stdout)
	}
	summary, err := job.Publish(ctx, l.publisher)
	if err == nil {
		fmt.Println(summary)
	}
	return err
}
