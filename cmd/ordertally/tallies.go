package main

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"

	"github.com/ordertally/ordertally/internal/cli"
	"github.com/ordertally/ordertally/internal/cli/reading"
	"github.com/ordertally/ordertally/internal/files/records"
	"github.com/ordertally/ordertally/internal/ops/tallies"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/source"
	"github.com/ordertally/ordertally/internal/tally"
)

// declared returns the tallies of --tallies.
func (f *localFlags) declared() []tally.Declaration {
	if f.Tallies.Tallies == nil {
		return nil
	}
	return f.Tallies.List
}

// daily returns the zone of the daily totals that the flags ask for, if they do.
func (f *localFlags) daily() string { return cmp.Or(f.Daily, f.DailyIfNew).Name() }

// open surveys the files, and holds --by and --tallies to what they give.
func (f *localFlags) open(ctx context.Context, paths []string, checked bool) (reading.Job, error) {
	for _, column := range f.By {
		f.Mapping.Purpose.By = append(f.Mapping.Purpose.By, strings.TrimSpace(column))
	}
	if f.By != nil && slices.ContainsFunc(f.declared(), isBy) {
		return reading.Job{}, cli.Usagef("%s has a tally named %s, which is the name that --by gives its own", f.Tallies.Name, reading.ByName)
	}
	checked = checked && f.declared() != nil && len(paths) > 0 && !f.AllowUnseen
	f.Calendar, f.Surveyed = tally.CalendarOf(f.daily(), f.declared()), checked || f.By != nil
	f.Mapping.Purpose.NoLines = f.OnlyResults && f.By == nil && !(tally.Needs{}).With(f.declared()...).Lines
	job, err := reading.Open(ctx, f.readingFlags, paths, os.Stderr)
	if err != nil {
		return job, err
	}
	if checked {
		zone := f.daily()
		if f.ZoneLater { // the pipeline checks that it has one
			zone = "UTC"
		}
		// The files are better evidence than a sample of the topics, which do not have them yet.
		err, f.AllowUnseen = job.CheckTallies(f.Tallies.Tallies, zone), true
	}
	if err == nil && f.By != nil {
		f.by, err = job.By(f.Mapping.Purpose.By)
	}
	if err != nil {
		job.Close()
	}
	return job, err
}

func isBy(d tally.Declaration) bool { return d.Name == reading.ByName }

// declareBy adds the tally of --by to those of --tallies. It replaces that of another --by in the old pipeline, which may be nil.
func (f *localFlags) declareBy(ctx context.Context, old *pipeline.Pipeline, job reading.Job) error {
	if f.By == nil {
		return nil
	}
	by, daily := f.by.Declaration, f.daily()
	if old != nil {
		daily = old.Daily
	}
	if by.Timed() {
		by.Zone = cmp.Or(daily, job.Timezone(), f.Calendar.Zone, "UTC")
	}
	file := source.Tallies{Name: "--by"}
	if old != nil && slices.ContainsFunc(old.Tallies, isBy) {
		was := old.Tallies[slices.IndexFunc(old.Tallies, isBy)]
		// With no files, nothing shows whose the columns are, and the earlier start has seen that.
		if job.Empty() && slices.EqualFunc(was.By, f.Mapping.Purpose.By, func(name, column string) bool {
			return name == records.LabelName(column) || strings.EqualFold(name, column)
		}) {
			by = was
		}
		if !was.Same(&by) {
			change := tallies.Change{Add: []tally.Declaration{by}, Drop: []tally.Declaration{was}}
			if err := change.Check(ctx, old, &file); err != nil {
				return err
			} else if _, err := change.Apply(ctx, old); err != nil {
				return err
			}
		}
	}
	if f.Tallies.Tallies != nil {
		file = *f.Tallies.Tallies
	}
	file.List = append(slices.Clone(file.List), by)
	f.Tallies.Tallies, f.AllowUnseen = &file, true
	return nil
}
