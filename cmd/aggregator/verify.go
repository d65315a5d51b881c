package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/ordertally/ordertally/internal/cell"
	"github.com/ordertally/ordertally/internal/cli/aggregating"
	"github.com/ordertally/ordertally/internal/cli/reading"
	"github.com/ordertally/ordertally/internal/cli/report"
	"github.com/ordertally/ordertally/internal/files/ingest"
	"github.com/ordertally/ordertally/internal/files/records"
	"github.com/ordertally/ordertally/internal/ops/backup"
	"github.com/ordertally/ordertally/internal/ops/orders"
	"github.com/ordertally/ordertally/internal/ops/verify"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/results/files"
	"github.com/ordertally/ordertally/internal/results/view"
	"github.com/ordertally/ordertally/pkg/order"
)

type verifyCommand struct {
	Out string `env:"-" placeholder:"DIR" help:"Also compare the result files in that folder with the result topics."`
	fromFlag
	aggregating.SourceFlags
	Against  bool                 `env:"-" help:"Compare the pipeline's orders with those of the files, which are read as ingest reads them."`
	FirstDay string               `env:"-" placeholder:"DAY" help:"With --against: the export begins with that day, such as 2020-02-01, so it may lack earlier orders."`
	LastDay  string               `env:"-" placeholder:"DAY" help:"With --against: the export ends with that day, so it may lack later orders."`
	Mapping  reading.MappingFlags `embed:"" group:"Reading files:"`
	Files    reading.MappingFiles `embed:"" group:"Reading files:"`
	Paths    []string             `arg:"" optional:"" name:"file" help:"The source system's exports, with --against."`
}

// Validate is called by kong.
func (v *verifyCommand) Validate() error {
	if v.Against != (len(v.Paths) > 0) || v.Against && (v.Out != "" || v.Mapping.Delete) {
		return errors.New("--against needs files, files need --against, and it goes with neither --out nor --delete")
	}
	if !v.Against && v.FirstDay+v.LastDay != "" {
		return errors.New("--first-day and --last-day need --against")
	}
	_, err := v.period(time.UTC)
	return err
}

// period returns the time from the start of --first-day to the end of --last-day.
func (v *verifyCommand) period(zone *time.Location) (period orders.Period, err error) {
	if v.FirstDay != "" {
		if period.Start, err = startOfDay(v.FirstDay, 0, zone); err != nil {
			return period, fmt.Errorf("--first-day: %w", err)
		}
	}
	if v.LastDay != "" {
		if period.End, err = startOfDay(v.LastDay, 1, zone); err != nil {
			return period, fmt.Errorf("--last-day: %w", err)
		} else if v.FirstDay > v.LastDay {
			return period, fmt.Errorf("--first-day %s is after --last-day %s", v.FirstDay, v.LastDay)
		}
	}
	return period, nil
}

// startOfDay returns the first moment of the day that is some days after the one written.
func startOfDay(text string, later int, zone *time.Location) (time.Time, error) {
	day, err := time.Parse(time.DateOnly, text)
	if err != nil {
		return day, fmt.Errorf("%q is not a day such as 2020-02-01", text)
	}
	day = day.AddDate(0, 0, later)
	start := time.Date(day.Year(), day.Month(), day.Day(), 0, 0, 0, 0, zone)
	if start.Day() != day.Day() { // the clocks skip this midnight
		_, start = start.ZoneBounds()
	}
	return start, nil
}

func (v *verifyCommand) Run(ctx context.Context, shared *commands, log *slog.Logger) error {
	upstream, err := v.Upstream()
	if err != nil {
		return err
	}
	return shared.open(ctx, func(p *pipeline.Pipeline) error {
		if err := p.Agrees(upstream.Options(pipeline.Options{}, p.Client, log)); err != nil {
			return err
		}
		progress := report.NewProgress()
		if v.Against {
			return v.reconcile(ctx, p, progress)
		}
		options := verify.Options{Registry: upstream.Registry, Progress: progress.Show, Log: log}
		if v.From != "" {
			if options.From, err = backup.Open(ctx, v.From, progress.Show); err != nil {
				return err
			}
			defer options.From.Close()
		}
		comparisons, err := verify.Run(ctx, p, options)
		progress.Clear()
		if different := report.Comparisons(os.Stdout, comparisons); different > 0 {
			return fmt.Errorf("%d results differ from the input: stop every aggregator and rebuild them with `aggregator reset --yes`", different)
		}
		if err != nil || v.Out == "" {
			return err
		}
		return v.checkFolder(ctx, p, log)
	})
}

func (v *verifyCommand) reconcile(ctx context.Context, p *pipeline.Pipeline, progress *report.Progress) error {
	flags := reading.Flags{Mapping: v.Mapping, MappingFiles: v.Files, Calendar: p.Calendar()}
	job, err := reading.Open(ctx, flags, v.Paths, os.Stderr)
	if err != nil {
		return err
	}
	defer job.Close()
	zone, err := cell.Zone(cmp.Or(p.Daily, v.Mapping.Timezone, "UTC"))
	if err != nil {
		return err
	}
	period, err := v.period(zone)
	if err != nil {
		return err
	}
	var read ingest.Summary
	found, err := orders.Reconcile(ctx, p, period, progress.Show, func(add func(*order.Order)) (err error) {
		read, err = job.Rehearse(func(row *records.Row) {
			for i := range row.Orders {
				add(&row.Orders[i])
			}
		})
		return err
	})
	if progress.Clear(); err != nil {
		return err
	}
	if report.Reconciliation(os.Stdout, found); found.Faults > 0 {
		var advice string
		if len(found.Examples[orders.Extra]) > 0 && period == (orders.Period{}) {
			advice = ": if the export is of a period, name it with --first-day and --last-day"
		}
		return fmt.Errorf("%d orders are missing, extra or different%s", found.Faults, advice)
	}
	return reading.Summary{Summary: read}.Verdict()
}

func (v *verifyCommand) checkFolder(ctx context.Context, p *pipeline.Pipeline, log *slog.Logger) error {
	members, err := p.Client.Members(ctx, p.Names.Group())
	if err != nil {
		return err
	}
	patience := time.Duration(min(len(members), 1)) * p.Client.Timeout()
	return view.Temporary(ctx, p, log, func(ctx context.Context, results *view.View) error {
		findings, err := files.Check(ctx, v.Out, results, patience)
		if different := report.Findings(os.Stdout, v.Out, findings); err == nil && different > 0 {
			return fmt.Errorf("%d files differ from the result topics: write them again with `aggregator export`", different)
		}
		return err
	})
}
