// Package ingest publishes the rows of order files, and reports and keeps those that it cannot.
package ingest

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/ordertally/ordertally/internal/files/mapping"
	"github.com/ordertally/ordertally/internal/files/records"
	"github.com/ordertally/ordertally/internal/files/repair"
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
	// GivenZone is the value of --timezone itself, which Timezone may have a default for.
	GivenZone string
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
	repairs    []*repair.File
	given      repair.Given // what the repairs are read with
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
	return open(ctx, options, mapped, func(s *sources) ([]records.Input, error) { return s.list(paths) })
}

// OpenUpload is Open for the content of one file.
func OpenUpload(ctx context.Context, options Options, name string, content io.Reader) (*Job, error) {
	return open(ctx, options, true, func(s *sources) ([]records.Input, error) {
		input, err := s.spool(name, content)
		if err != nil {
			return nil, err
		}
		return s.unpack(input)
	})
}

func open(ctx context.Context, options Options, mapped bool, list func(*sources) ([]records.Input, error)) (*Job, error) {
	j := &Job{options: options.Options, strict: options.Strict, untimed: options.OnlyResults, surveyed: options.Surveyed, asker: options.Asker, zoneLater: options.ZoneLater, sources: &sources{
		ctx: ctx, screen: options.Screen, encoding: options.Encoding, mayStream: !options.Strict && options.Repeats != "keep" && !mapped,
	}}
	j.given = repair.Given{Options: options.Options, Source: options.Source}
	j.given.Timezone = options.GivenZone
	inputs, err := list(j.sources)
	if err == nil {
		err = j.sort(inputs)
	}
	if err == nil {
		err = j.survey()
	}
	if j.sources.screen.Clear(); err != nil && (!options.ZoneLater || !errors.Is(err, records.ErrNoZone)) {
		j.Close()
		return nil, err
	}
	return j, nil
}

// sort tells the repair files from the exports.
func (j *Job) sort(inputs []records.Input) error {
	for _, input := range inputs {
		file, err := repair.Read(j.options, input)
		if err != nil {
			return err
		} else if file != nil {
			j.repairs = append(j.repairs, file)
		} else {
			input.JSON = records.JSONRules{Source: j.given.Source, Alone: len(inputs) == 1}
			j.inputs = append(j.inputs, input)
		}
	}
	return nil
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
	j.rehearseRepairs(func(row *records.Row) { j.tell(&summary, row) })
	if err == nil && summary.Rejected > 0 {
		err = fmt.Errorf("--strict: nothing was published, because of the bad rows above (%d)", summary.Rejected)
	}
	return err
}

// Close removes what was spooled.
func (j *Job) Close() { j.sources.close() }

// tell counts a row, and reports it if it is bad.
func (j *Job) tell(s *Summary, row *records.Row) {
	if s.add(row); row.Err != nil {
		j.sources.screen.Println(fmt.Sprintf("%s:%d: %v", row.File, row.Line, row.Err))
	}
}

func (j *Job) rehearseRepairs(visit func(*records.Row)) {
	for _, file := range j.repairs {
		file.Rehearse(j.given, j.options.Purpose.Calendar, visit)
	}
}

// count passes every row to visit, and reports the bad ones.
func (j *Job) count(visit func(*records.Row) error) (s Summary, notes []string, err error) {
	defer j.sources.screen.Clear()
	wanted := j.wanted()
	notes, err = j.batch.Read(func(row *records.Row) error {
		if !wanted(row) {
			return nil
		}
		j.tell(&s, row)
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
	summary, err := j.read(func(row *records.Row) error { visit(row); return nil })
	j.rehearseRepairs(func(row *records.Row) {
		j.tell(&summary, row)
		visit(row)
	})
	return summary, err
}
