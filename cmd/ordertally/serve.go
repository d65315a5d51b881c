package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/ordertally/ordertally/internal/ingest"
)

type serveCommand struct {
	brokerFlags
	localFlags
	Paths []string `arg:"" optional:"" name:"file" help:"Files to load at the start."`
}

func (s *serveCommand) Run(ctx context.Context, log *slog.Logger) error {
	job, err := ingest.Open(ctx, s.readingFlags, s.Paths)
	if err != nil {
		return err
	}
	defer job.Close()
	var state string
	if s.Data != "" {
		state = filepath.Join(s.Data, "state")
	}
	return s.withBroker(ctx, log, func(addr string) error {
		return s.withPipeline(ctx, addr, state, log, func(l local) error {
			fmt.Println("Kafka:", addr)
			return l.aggregator.Run(ctx, func(ctx context.Context) error {
				if len(s.Paths) > 0 {
					summary, err := job.Publish(ctx, l.publisher, os.Stderr)
					if err != nil {
						return err
					}
					fmt.Println(summary)
				}
				<-ctx.Done()
				return nil
			})
		})
	})
}
