// Package reading holds the flags, the progress bar and the summary of the commands that read files.
package reading

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"golang.org/x/term"

	"github.com/ordertally/ordertally/internal/cli"
	"github.com/ordertally/ordertally/internal/cli/table"
	"github.com/ordertally/ordertally/internal/files/ingest"
	"github.com/ordertally/ordertally/internal/files/mapping"
	"github.com/ordertally/ordertally/internal/files/records"
	"github.com/ordertally/ordertally/internal/publish"
	"github.com/ordertally/ordertally/internal/tally"
)

// previewed is how many records of each file a dry run shows.
const previewed = 5

// Flags holds the flags that say how files are read, and whether they are published.
type Flags struct {
	Mapping      MappingFlags `embed:"" group:"Reading files:"`
	MappingFiles MappingFiles `embed:"" group:"Reading files:"`
	DryRun       bool         `group:"Reading files:" help:"Show the mapping, the first records and the counts. Publish nothing, and need no broker."`
	Strict       bool         `group:"Reading files:" help:"Publish nothing if any row is bad."`

	// Calendar gives the default of --timezone. ZoneLater says that the pipeline, which is asked later, may have another.
	Calendar  tally.Calendar `kong:"-"`
	ZoneLater bool           `kong:"-"`
	// OnlyResults says that the broker ends with the command.
	OnlyResults bool `kong:"-"`
	// Surveyed says that By or CheckTallies will be called.
	Surveyed bool `kong:"-"`
}

// Job is files that have been surveyed. It must be closed.
type Job struct {
	*ingest.Job
	screen   *progress
	timezone string // as the flag gave it
	noFiles  bool
}

// Timezone returns the zone that the flags give for times that name none. It may be blank.
func (j Job) Timezone() string { return j.timezone }

// Empty reports whether no file was named.
func (j Job) Empty() bool { return j.noFiles }

// Open surveys the files, with progress and bad rows on stderr.
func Open(ctx context.Context, flags Flags, paths []string, stderr io.Writer) (Job, error) {
	screen := newProgress(stderr)
	options, err := flags.MappingFiles.options(flags.Mapping)
	if err != nil {
		return Job{}, cli.Usagef("%w", err)
	}
	timezone := options.Timezone
	options.Strict, options.Screen, options.OnlyResults = flags.Strict && !flags.DryRun, screen, flags.OnlyResults
	options.Timezone, options.ZoneLater = cmp.Or(options.Timezone, flags.Calendar.Zone), flags.ZoneLater && !flags.DryRun
	options.NoStreams, options.Purpose.Calendar, options.GivenZone = flags.Surveyed, flags.Calendar, timezone
	if err := records.Check(options.Options); err != nil {
		return Job{}, cli.Usagef("%w", err)
	}
	if screen.terminal && term.IsTerminal(int(os.Stdin.Fd())) && !slices.Contains(paths, "-") {
		options.Asker = &prompter{ctx: ctx, out: stderr, saveTo: &flags.MappingFiles.Save}
	}
	job, err := ingest.Open(ctx, options, paths)
	if err == nil {
		timezone = mapping.Options{Timezone: timezone}.With(job.Answers()).Timezone
	} else if err = explain(err); flags.MappingFiles.Saved != "" {
		err = fmt.Errorf("with --mapping %s: %w", flags.MappingFiles.Saved, err)
	}
	return Job{job, screen, timezone, len(paths) == 0}, err
}

// readFor has the files read by a pipeline's calendar, whose zone is the default of --timezone.
func (j Job) readFor(publisher *publish.Publisher) error {
	calendar := publisher.Inputs().Admission().Calendar
	return explain(j.SetCalendar(calendar, cmp.Or(j.timezone, calendar.Zone)))
}

// Publish publishes the files.
func (j Job) Publish(ctx context.Context, publisher *publish.Publisher) (Summary, error) {
	if err := j.readFor(publisher); err != nil {
		return Summary{}, err
	}
	summary, err := j.Job.Publish(ctx, publisher)
	return Summary{summary, "published"}, err
}

// Preview prints the first records of each file and the summary, and returns its verdict.
func (j Job) Preview(stdout io.Writer) error {
	shown := map[string]int{}
	show := func(row *records.Row, record []byte) {
		if shown[row.File]++; shown[row.File] <= previewed {
			j.screen.Clear()
			fmt.Fprintln(stdout, table.Harmless(fmt.Sprintf("%s:%d: %s", row.File, row.Line, record)))
		}
	}
	counted, err := j.Rehearse(func(row *records.Row) {
		if shown[row.File] < previewed {
			for _, o := range row.Orders {
				show(row, o.AppendJSON(nil))
			}
			for _, item := range row.Items {
				show(row, item.AppendJSON(nil))
			}
		}
	})
	if err != nil {
		return err
	}
	summary := Summary{counted, "accepted"}
	fmt.Fprintf(stdout, "%s (a dry run: nothing was published)\n", summary)
	return summary.Verdict()
}

// Summary is the last lines of a run.
type Summary struct {
	ingest.Summary
	outcome string // what became of the accepted rows
}

func (s Summary) String() string {
	read, rows := s.Accepted+s.Rejected+s.Skipped, "rows"
	if read == 1 {
		rows = "row"
	}
	var out strings.Builder
	for _, line := range s.Mappings {
		fmt.Fprintln(&out, table.Harmless(line))
	}
	fmt.Fprintf(&out, "%d %s read: %d %s, %d rejected, %d skipped", read, rows, s.Accepted, s.outcome, s.Rejected, s.Skipped)
	return out.String()
}

// Verdict returns cli.ErrRejected if a row was rejected.
func (s Summary) Verdict() error {
	if s.Rejected > 0 {
		return cli.ErrRejected
	}
	return nil
}
