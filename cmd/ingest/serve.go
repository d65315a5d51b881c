package main

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/ordertally/ordertally/internal/cli"
	httpingest "github.com/ordertally/ordertally/internal/http/ingest"
	"github.com/ordertally/ordertally/internal/http/server"
	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/publish"
)

const probeTimeout = 2 * time.Second

type serveCommand struct {
	HTTP string `name:"http" default:"127.0.0.1:8081" placeholder:"ADDR" help:"Address to listen on (default: ${default})."`
	cli.Guard
}

func (s *serveCommand) Run(ctx context.Context, shared *commands, log *slog.Logger) error {
	client, err := shared.Client()
	if err != nil {
		return err
	}
	defer client.Close()
	// The address comes first, so that a wrong one waits for no broker and creates no topic.
	listener, err := s.Listen(s.HTTP, log)
	if err != nil {
		return err
	}
	defer listener.Close()
	publisher, err := publish.New(ctx, client, shared.Names.Names(), shared.Options())
	if ctx.Err() != nil {
		return nil // stopped before it had accepted anything
	}
	if err != nil {
		return err
	}
	publisher.Inputs().WarnOfSettings(ctx, client, shared.Options().Retention, log)
	mux, registry := http.NewServeMux(), prometheus.NewRegistry()
	httpingest.Register(mux, publisher, registry, log)
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	mux.Handle("GET /readyz", ready(client, log))
	fmt.Println(listener.URL())
	return listener.Serve(ctx, mux)
}

func ready(client *kafka.Client, log *slog.Logger) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), probeTimeout)
		defer cancel()
		if err := client.Ping(ctx); err != nil {
			// A probe needs no token, so the brokers' addresses go only to the log.
			log.Warn("not ready", "error", err)
			server.Error(w, http.StatusServiceUnavailable, "Kafka does not answer")
			return
		}
		server.JSON(w, http.StatusOK, server.Health{Status: "ok"})
	}
}
