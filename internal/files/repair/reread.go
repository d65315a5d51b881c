package repair

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/ordertally/ordertally/internal/files/mapping"
	"github.com/ordertally/ordertally/internal/files/records"
	"github.com/ordertally/ordertally/internal/source"
	"github.com/ordertally/ordertally/internal/tally"
	"github.com/ordertally/ordertally/pkg/order"
)

// Given is what the sender of a repair says about reading it. It wins over what the rows carry.
type Given struct {
	mapping.Options
	Source *source.Spec // maps JSON rows that carry no mapping; may be nil
}

// reread reads the mends' rows. Those of one load are read as one table, but a stray quote must not swallow others.
func reread(mends []*mend, given Given, calendar tally.Calendar) {
	type table struct {
		file  *File
		load  time.Time
		alone *mend
	}
	tables := map[table][]*mendedRow{}
	for _, m := range mends {
		key := table{file: m.file, load: m.rows[0].letter.Load.Began.UTC()}
		if slices.ContainsFunc(m.rows, func(r *mendedRow) bool { return strings.Count(r.Text, `"`)%2 == 1 }) {
			key.alone = m
		}
		tables[key] = append(tables[key], m.rows...)
	}
	for key, rows := range tables {
		err := key.file.read(rows, given, calendar)
		for _, r := range rows {
			if err != nil || !r.read {
				r.err = cmp.Or(err, errors.New("it holds no row"))
			}
		}
	}
}

// options lays what is given over what the file carries.
func (f *File) options(given Given, calendar tally.Calendar) (o mapping.Options, spec *source.Spec, err error) {
	carried, err := url.ParseQuery(f.Reading)
	if err != nil {
		return o, nil, fmt.Errorf("the first line of the file is damaged: %w", err)
	}
	own := given.Flags()
	own.Del("encoding") // it has been decoded
	o = o.With(mapping.FlagsOf(carried)).With(mapping.FlagsOf(own))
	o.Delete, o.Timezone = given.Delete || carried.Has(records.CarriedDelete), cmp.Or(o.Timezone, calendar.Zone)
	o.Purpose = mapping.Purpose{Calendar: calendar, Repair: carried}
	if len(carried) == 0 {
		return o, given.Source, nil
	}
	if o.Purpose.Layouts = []string{}; carried.Has(records.CarriedSource) {
		spec, err = source.Parse(f.Name, []byte(carried.Get(records.CarriedSource)))
	}
	return o, spec, err
}

// read reads some rows as a table of their own.
func (f *File) read(rows []*mendedRow, given Given, calendar tally.Calendar) error {
	options, spec, err := f.options(given, calendar)
	if err != nil {
		return err
	}
	var text strings.Builder
	byLine := []*mendedRow{nil}
	add := func(lines string, r *mendedRow) {
		lines = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(lines) + "\n"
		text.WriteString(lines)
		byLine = append(byLine, slices.Repeat([]*mendedRow{r}, strings.Count(lines, "\n"))...)
	}
	if f.Columns != "" {
		add(f.Columns, nil)
	}
	for _, r := range rows {
		if options.Purpose.Repair.Has(records.CarriedJSON) && json.Valid([]byte(r.Text)) { // an editor may have indented it
			r.Text = oneLine.Replace(r.Text)
		}
		add(r.Text, r)
	}
	batch, err := records.Open(options, []records.Input{{
		Name: f.Name, JSON: records.JSONRules{Source: spec, Alone: true},
		Open: func(use func(*io.SectionReader) error) error {
			return use(io.NewSectionReader(strings.NewReader(text.String()), 0, int64(text.Len())))
		},
	}})
	if err == nil {
		_, err = batch.Read(func(row *records.Row) error {
			if r := byLine[row.Line]; r != nil {
				r.take(row)
			} else if row.Skipped == "" {
				return errors.New("a row has lost the id of its dead letter: restore it")
			}
			return nil
		})
	}
	return err
}

// take keeps a copy of what a row has come to.
func (r *mendedRow) take(row *records.Row) {
	r.read, r.err = true, cmp.Or(r.err, row.Err)
	if row.Skipped != "" && !strings.HasPrefix(row.Skipped, "--") && len(row.Orders) == 0 { // only a filter may end a letter without a record
		r.err = cmp.Or(r.err, fmt.Errorf("it is no record (%s): dismiss its dead letter if that is right", row.Skipped))
	}
	r.skipped = row.Skipped
	for _, o := range row.Orders {
		var kept order.Order
		if row.Undated && o.Undated() == nil {
			o.LeaveUndated()
		}
		r.err = cmp.Or(r.err, kept.UnmarshalJSON(o.AppendJSON(nil)))
		r.orders = append(r.orders, kept)
	}
	for _, item := range row.Items {
		var kept order.Item
		r.err = cmp.Or(r.err, kept.UnmarshalJSON(item.AppendJSON(nil)))
		r.items = append(r.items, kept)
	}
}

// Rehearse reads a file's rows without a broker, so without knowing which letters are open or what has come since.
func (f *File) Rehearse(given Given, calendar tally.Calendar, visit func(*records.Row)) {
	var mends []*mend
	for _, entry := range f.Entries {
		if entry.Text != "" {
			mends = append(mends, &mend{file: f, rows: []*mendedRow{{Entry: entry}}})
		}
	}
	reread(mends, given, calendar)
	for _, m := range mends {
		m.report(visit)
	}
}
