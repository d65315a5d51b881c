package reading

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/ordertally/ordertally/internal/files/ingest"
	"github.com/ordertally/ordertally/internal/files/mapping"
	"github.com/ordertally/ordertally/internal/files/records"
	"github.com/ordertally/ordertally/internal/source"
)

// MappingFiles holds the flags that name files about the reading. --source is taken: it is about topics.
type MappingFiles struct {
	JSONSource string `name:"json-source" placeholder:"FILE" help:"Source file that says where the fields of JSON files are, as for upstream topics."`
	Saved      string `name:"mapping" placeholder:"FILE" help:"Read the files as --save-mapping recorded. Other flags win over it."`
	Save       string `name:"save-mapping" env:"-" placeholder:"FILE" help:"Record the reading flags and what was decided, for the next export."`

	MixedCurrencies bool `hidden:"" help:"Has no effect: files may have several currencies."`
}

// guarded lists the fields whose guess comes with checks that --column turns off, such as that a bare price has no
// quantity beside it. A saved mapping has them guessed again, and demands the same answer.
var guarded = []string{"goods-id", "cost", "unit-price", "quantity", "total"}

func fieldOf(pair string) string {
	name, _, _ := strings.Cut(pair, "=")
	return strings.ToLower(strings.TrimSpace(name))
}

func names(columns []string, field string) bool {
	return slices.ContainsFunc(columns, func(pair string) bool { return fieldOf(pair) == field })
}

// options lays the flags over the saved mapping.
func (f *MappingFiles) options(given MappingFlags) (o ingest.Options, err error) {
	var old saved
	if f.Saved != "" {
		if old, err = readSaved(f.Saved); err != nil {
			return o, fmt.Errorf("--mapping: %w", err)
		}
	}
	now := saved{flags: given, source: old.source}
	olds := savedFlags(&old.flags)
	for i, flag := range savedFlags(&now.flags) {
		if flag.value.IsZero() {
			flag.value.Set(olds[i].value)
		}
	}
	now.flags.Column = append(slices.DeleteFunc(old.flags.Column, func(pair string) bool { return names(given.Column, fieldOf(pair)) }), given.Column...)
	if f.JSONSource != "" {
		text, err := os.ReadFile(f.JSONSource)
		if err == nil {
			now.source, err = source.Parse(f.JSONSource, text)
		}
		if err != nil {
			return o, fmt.Errorf("--json-source: %w", err)
		}
	}
	o.Options, o.Source = mapping.Options(now.flags), now.source
	if len(old.layouts) == 1 && now.source == nil { // --column cannot tell one kind of file from another
		for _, field := range slices.Sorted(maps.Keys(old.layouts[0])) {
			if !slices.Contains(guarded, field) && !names(o.Column, field) {
				o.Column = append(slices.Clip(o.Column), field+"="+old.layouts[0][field])
			}
		}
	}
	if f.Saved != "" { // a layout that a later release has learnt must not change how the files are read
		o.Purpose.Layouts = append([]string{}, old.known...)
	}
	o.Surveyed = func(batch *records.Batch, answers []mapping.Flag) error {
		now.flags, given = MappingFlags(mapping.Options(now.flags).With(answers)), MappingFlags(mapping.Options(given).With(answers))
		for _, r := range batch.Readings() {
			if err := old.check(r, given.Column); err != nil {
				return err
			}
		}
		if f.Save == "" {
			return nil
		} else if err := now.save(batch, f.Save); err != nil {
			return fmt.Errorf("--save-mapping: %w", err)
		}
		return nil
	}
	return o, nil
}

func (s saved) save(batch *records.Batch, path string) error {
	for _, r := range batch.Readings() {
		if !slices.ContainsFunc(s.layouts, func(l map[string]string) bool { return maps.Equal(l, r.Columns) }) {
			s.layouts = append(s.layouts, r.Columns)
		}
		if r.Layout != "" && !slices.Contains(s.known, r.Layout) {
			s.known = append(s.known, r.Layout)
		}
	}
	decimal, dateOrder, err := batch.Shown()
	if err != nil {
		return err
	}
	s.flags.Decimal, s.flags.DateOrder = cmp.Or(s.flags.Decimal, decimal), cmp.Or(s.flags.DateOrder, dateOrder)
	return s.write(path)
}

// check refuses a file that is read like none of the saved kinds, by its differences from the nearest.
func (s saved) check(r records.Reading, given []string) error {
	var nearest []string
	for i, layout := range s.layouts {
		if found := differences(layout, r, given); i == 0 || len(found) < len(nearest) {
			nearest = found
		}
	}
	if nearest == nil {
		return nil
	}
	return fmt.Errorf("%s: %s. Say what is meant with --column FIELD=HEADER or FIELD=none", r.Name, strings.Join(nearest, "; "))
}

func differences(layout map[string]string, r records.Reading, given []string) (found []string) {
	fields := maps.Clone(r.Columns)
	maps.Copy(fields, layout)
	for _, field := range slices.Sorted(maps.Keys(fields)) {
		was, is := layout[field], r.Columns[field]
		kept := r.Headers == nil || slices.Contains(r.Headers, was)
		switch {
		case strings.EqualFold(was, is) || names(given, field):
		case is == "" && kept && given != nil: // as a unit price gives way to --column cost
		case was == "":
			found = append(found, fmt.Sprintf("%q would be the %s, which the mapping does not have", is, field))
		case is == "" || !kept:
			found = append(found, fmt.Sprintf("it has no %q to read the %s from", was, field))
		default:
			found = append(found, fmt.Sprintf("%q would be the %s, in place of %q", is, field, was))
		}
	}
	return found
}
