package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/ordertally/ordertally/internal/cli"
	"github.com/ordertally/ordertally/internal/cli/aggregating"
	"github.com/ordertally/ordertally/internal/cli/report"
	"github.com/ordertally/ordertally/internal/ops/backup"
	"github.com/ordertally/ordertally/internal/ops/deadletters"
	"github.com/ordertally/ordertally/internal/ops/reset"
	"github.com/ordertally/ordertally/internal/ops/status"
	"github.com/ordertally/ordertally/internal/ops/upgrade"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/tally"
)

type statusCommand struct {
	JSON bool `name:"json" help:"Print JSON."`
}

func (s *statusCommand) Run(ctx context.Context, shared *commands) error {
	return shared.open(ctx, func(p *pipeline.Pipeline) error {
		letters := deadletters.IndexOf(p)
		defer letters.Close()
		now, err := status.NewWatcher(p, letters.Open, p.Client.Timeout()).Read(ctx)
		if err != nil {
			return err
		}
		if s.JSON {
			return json.NewEncoder(os.Stdout).Encode(now)
		}
		return report.Status(os.Stdout, now)
	})
}

type fromFlag struct {
	From string `env:"-" placeholder:"FILE" help:"Start from that backup, and read the input from where it ends."`
}

type backupCommand struct {
	Path  string `arg:"" name:"file" help:"The file to write. If it exists, it must be a backup of this pipeline."`
	Keep  int    `env:"-" default:"1" placeholder:"N" help:"Keep that many backups, the older ones as FILE.1, FILE.2 and so on (default: 1)."`
	Force bool   `env:"-" help:"Go on though the file is from before a reset, and may hold orders that the pipeline has lost."`
}

// Validate is called by kong.
func (b *backupCommand) Validate() error {
	if b.Keep < 1 {
		return errors.New("--keep must be at least 1")
	}
	return nil
}

func (b *backupCommand) Run(ctx context.Context, shared *commands, log *slog.Logger) error {
	return shared.open(ctx, func(p *pipeline.Pipeline) error {
		progress := report.NewProgress()
		saved, err := backup.Write(ctx, p, b.Path, backup.Options{Keep: b.Keep, Force: b.Force, Progress: progress.Show}, log)
		if progress.Clear(); err == nil {
			fmt.Printf("%s holds %d orders and remembered deletes. It needs only the input from %s on.\n",
				b.Path, saved.Orders, saved.Time.Format(time.RFC3339))
		}
		return err
	})
}

type resetCommand struct {
	Yes   bool `env:"-" help:"Really do it."`
	Force bool `env:"-" help:"Rebuild even though some of the input is gone."`
	fromFlag
	cli.Topics
	aggregating.ShapeFlags
	aggregating.SourceFlags
	aggregating.LifecycleFlags
}

func (r *resetCommand) Run(ctx context.Context, shared *commands, log *slog.Logger) error {
	if !r.Yes {
		return cli.Usagef("reset deletes the result topics of pipeline %s, to be rebuilt from the input: add --yes to do so", shared.Prefix)
	}
	upstream, err := r.Upstream()
	if err != nil {
		return err
	}
	upstream.LifecycleFlags, upstream.FromBackup = r.LifecycleFlags, r.From != ""
	upstream.AcceptExpired = r.AcceptExpired || r.Force
	names, err := upstream.Names(shared.Names)
	if err != nil {
		return err
	}
	client, err := shared.Client()
	if err != nil {
		return err
	}
	defer client.Close()
	options := reset.Options{Options: r.WithTallies(upstream.Options(r.Shape(r.Topics), client, log), client), Force: r.Force}
	progress := report.NewProgress()
	defer progress.Clear()
	if r.From != "" {
		if options.From, err = backup.Open(ctx, r.From, progress.Show); err != nil {
			return err
		}
		defer options.From.Close()
	}
	if err := reset.Run(ctx, client, names, options); err != nil {
		return err
	}
	progress.Clear()
	fmt.Printf("Pipeline %s is reset. Start an aggregator to rebuild the results.\n", shared.Prefix)
	return nil
}

type upgradeCommand struct{}

func (upgradeCommand) Run(ctx context.Context, shared *commands) error {
	client, err := shared.Client()
	if err != nil {
		return err
	}
	defer client.Close()
	progress := report.NewProgress()
	outcome, err := upgrade.Run(ctx, client, shared.Names.Names(), progress.Show)
	if progress.Clear(); err != nil {
		return err
	}
	if outcome.Raised {
		fmt.Printf("Pipeline %s is now in format %d. Start its aggregators.\n", shared.Prefix, tally.Format)
	} else {
		fmt.Printf("Pipeline %s is already in format %d.\n", shared.Prefix, tally.Format)
	}
	for _, notice := range outcome.Notices {
		fmt.Fprintln(os.Stderr, "warning:", notice)
	}
	return nil
}
