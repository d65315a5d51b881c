// Package ingest publishes the rows of order files, and reports and keeps those that it cannot.
package ingest

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ordertally/ordertally/internal/files/mapping"
	"github.com/ordertally/ordertally/internal/files/records"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/publish"
	"github.com/ordertally/ordertally/internal/source"
	"github.com/ordertally/ordertally/internal/tally"
)

// Options says how files are read.
type Options struct {
	mapping.Options
	Strict bool // refuse the files if any row is bad
	Screen Screen
	Source *source.Spec // maps JSON files; may be nil
	// Surveyed, if set, is called once the files are found readable, and may refuse them.
	Surveyed func(batch *records.Batch, answers []mapping.Flag) error
	// Asker answers questions. If it is nil they are errors.
	Asker Asker
	// ZoneLater promises a call of SetCalendar before the files are read, so that one which needs a zone can wait for it.
	ZoneLater bool
	// OnlyResults says that nobody will read the input topics, so the times that no result needs are not sent.
	OnlyResults bool
	// NoStreams has a pipe read to its end and surveyed, so that Contents knows it.
	NoStreams bool
}

// Screen is told how the reading goes. Its methods are called from several goroutines.
type Screen interface {
	// Show says how much of a file has been read. The size of a pipe is -1.
	Show(name string, position, size int64)
	// Clear says that a pass has ended.
	Clear()
	// Println reports a bad row or a warning.
	Println(text string)
}

// Summary counts rows. The header and empty lines are not rows, and each item of a line with several is one.
type Summary struct {
	Accepted int64    `json:"accepted"`
	Rejected int64    `json:"rejected"`
	Skipped  int64    `json:"skipped"`
	Mappings []string `json:"mappings"`
}

func (s *Summary) add(row *records.Row) {
	switch {
	case row.Err != nil:
		s.Rejected++
	case row.Skipped != "":
		s.Skipped++
	default:
		s.Accepted++
	}
}

// Job is files that have been surveyed and can be read.
type Job struct {
	batch      *records.Batch
	sources    *sources
	inputs     []records.Input
	options    mapping.Options
	strict     bool
	untimed    bool
	omitsLines bool
	surveyed   func(*records.Batch, []mapping.Flag) error
	asker      Asker
	answers    []mapping.Flag
	zoneLater  bool
	omitted    map[int]bool // by place among the inputs
}

// Open surveys the files; "-" is standard input. The context governs their reading until Close.
func Open(ctx context.Context, options Options, paths []string) (*Job, error) {
	// A mapping needs a sample.
	mapped := options.NoStreams || options.Source != nil || len(paths) == 1 && len(options.Column)+len(options.Skip)+len(options.Only)+len(options.Label)+len(options.Amount)+len(options.Decimal)+len(options.DateOrder) > 0
	j := &Job{options: options.Options, strict: options.Strict, untimed: options.OnlyResults, surveyed: options.Surveyed, asker: options.Asker, zoneLater: options.ZoneLater, sources: &sources{
		ctx: ctx, screen: options.Screen, encoding: options.Encoding, mayStream: !options.Strict && options.Repeats != "keep" && !mapped,
	}}
	inputs, err := j.sources.list(paths)
	for i := range inputs {
		inputs[i].JSON = records.JSONRules{Source: options.Source, Alone: len(inputs) == 1}
	}
	if j.inputs = inputs; err == nil {
		err = j.survey()
	}
	if j.sources.screen.Clear(); err != nil && (!options.ZoneLater || !errors.Is(err, records.ErrNoZone)) {
		j.Close()
		return nil, err
	}
	return j, nil
}

func (j *Job) survey() (err error) {
	if err = j.converse(); err == nil && j.strict {
		err = j.checkStrictly()
	}
	if err == nil && j.surveyed != nil {
		err = j.surveyed(j.batch, j.answers)
	}
	return err
}

// SetCalendar gives the pipeline's calendar, and the zone of times that name none. It surveys the files again if they
// would be read differently.
func (j *Job) SetCalendar(calendar tally.Calendar, zone string) error {
	was := tally.Calendar{Timed: j.options.Purpose.Calendar.Timed, Zone: j.options.Timezone}
	j.options.Purpose.Calendar, j.options.Timezone, j.zoneLater = calendar, zone, false
	same := was == tally.Calendar{Timed: calendar.Timed, Zone: zone}
	if j.batch != nil && (same || !j.strict && j.batch.Adopt(j.options)) {
		return nil
	}
	defer j.sources.screen.Clear()
	return j.survey()
}

// Contents says what the files give a tally. That depends on no zone, so files that wait for one are surveyed in UTC.
func (j *Job) Contents() (records.Contents, error) {
	if j.batch == nil {
		if err := j.SetCalendar(j.options.Purpose.Calendar, "UTC"); err != nil {
			return records.Contents{}, err
		}
	}
	return j.batch.Contents(), nil
}

// OnlyFor names the own tallies of a pipeline that has OnlyResults, so that what they need is sent, and no more.
func (j *Job) OnlyFor(tallies []tally.Declaration) {
	if !(tally.Needs{}).With(tallies...).Lines {
		j.omitsLines = true
	}
}

func (j *Job) checkStrictly() error {
	summary, _, err := j.count(func(*records.Row) error { return nil })
	if err == nil && summary.Rejected > 0 {
		err = fmt.Errorf("--strict: nothing was published, because of the bad rows above (%d)", summary.Rejected)
	}
	return err
}

// Close removes what was spooled.
func (j *Job) Close() { j.sources.close() }

// count passes every row to visit, and reports the bad ones.
func (j *Job) count(visit func(*records.Row) error) (s Summary, notes []string, err error) {
	screen := j.sources.screen
	defer screen.Clear()
	wanted := j.wanted()
	notes, err = j.batch.Read(func(row *records.Row) error {
		if !wanted(row) {
			return nil
		} else if s.add(row); row.Err != nil {
			screen.Println(fmt.Sprintf("%s:%d: %v", row.File, row.Line, row.Err))
		}
		return visit(row)
	})
	return s, notes, err
}

// read is count, and then the warnings.
func (j *Job) read(visit func(*records.Row) error) (Summary, error) {
	summary, notes, err := j.count(visit)
	for _, note := range notes {
		j.sources.screen.Println(note)
	}
	summary.Mappings = j.batch.Mappings()
	return summary, err
}

// Rehearse passes the files' rows to visit, and publishes nothing.
func (j *Job) Rehearse(visit func(*records.Row)) (Summary, error) {
	return j.read(func(row *records.Row) error { visit(row); return nil })
}

// Publish publishes the files' rows in order. A bad row is no error: it is counted, reported and sent to the dead
// letters.
func (j *Job) Publish(ctx context.Context, publisher *publish.Publisher) (Summary, error) {
	inputs := publisher.Inputs()
	foreignOrders, foreignItems := publisher.Foreign(inputs)
	if orders, items := j.batch.Yields(); orders && foreignOrders != nil {
		return Summary{}, foreignOrders
	} else if items && foreignItems != nil {
		return Summary{}, foreignItems
	}
	if j.omitsLines {
		j.batch.OmitLines()
	}
	writer, err := publisher.NewWriter(ctx)
	if err != nil {
		return Summary{}, err
	}
	defer writer.Close()
	j.sources.idle = func() error { return writer.Flush(ctx) }
	summary, err := j.read(func(row *records.Row) error {
		for i := 0; j.untimed && i < len(row.Orders); i++ {
			if row.Orders[i].PaidAt = (time.Time{}); !inputs.Admission().Calendar.Timed {
				row.Orders[i].CreatedAt = time.Time{}
			}
		}
		return send(ctx, writer, row)
	})
	// Even after a failure, the rows that were reported as rejected belong in the dead letters.
	if flushErr := writer.Flush(ctx); err == nil {
		err = flushErr
	}
	if err != nil {
		return Summary{}, fmt.Errorf("%w (at least %d records were published; sending them again counts nothing twice)", err, writer.Published())
	}
	return summary, nil
}

func send(ctx context.Context, writer *publish.Writer, row *records.Row) error {
	if row.Err != nil {
		return writer.DeadLetter(ctx, pipeline.DeadLetter{Value: []byte(row.Text), Reason: row.Err.Error(), File: row.File, Line: row.Line, Columns: row.Columns})
	}
	for _, o := range row.Orders {
		if row.Undated && o.Undated() == nil { // a tally by time that is added later must not take it for one with no time
			o.LeaveUndated()
		}
		if err := writer.Order(ctx, o); err != nil {
			return err
		}
	}
	for _, item := range row.Items {
		if err := writer.Item(ctx, item); err != nil {
			return err
		}
	}
	return nil
}
