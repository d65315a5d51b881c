// Package records turns the files that shops export into orders and items.
//
// A file is read up to three times. The survey learns what only a whole column shows, such as its decimal mark, and
// which order ids repeat. The grouping gathers the rows of those ids, where rows are order lines. Only the last pass
// makes records, so whatever is wrong with a file as a whole is found before anything is published.
package records

import (
	"errors"
	"fmt"
	"hash/maphash"
	"maps"
	"slices"

	"github.com/ordertally/ordertally/internal/files/mapping"
	"github.com/ordertally/ordertally/internal/files/shape"
)

// Batch is the files of one run, surveyed.
type Batch struct {
	settings *settings
	parts    []part
	ids      *idSet
	notes    []string
}

// part is a text file, a sheet or a stream.
type part struct {
	name   string
	input  int
	reader interface {
		survey(*idSet) error
		read(*pass) error
		YieldsOrders() bool
		YieldsItems() bool
	}
	table  *table // nil for JSON Lines
	stream bool
}

// Open surveys the inputs, and refuses one that cannot be read without a guess.
func Open(flags mapping.Options, inputs []Input) (*Batch, error) {
	settings, err := parse(flags)
	if err != nil {
		return nil, err
	}
	settings.itemsMakeOrders = flags.Purpose.By != nil && !flags.Purpose.Lasting
	b, err := gatherParts(settings, inputs)
	if err == nil && settings.itemsMakeOrders && b.makesUpOrders() {
		settings.itemsMakeOrders = false
		b, err = gatherParts(settings, inputs)
	}
	if err != nil {
		return nil, err
	}
	b.putItemsBehind()
	if err := b.checkChoices(); err != nil {
		return nil, err
	}
	if err := b.eachPart(func(p part) error { return p.reader.survey(b.ids) }); err != nil {
		return nil, err
	}
	b.ids.finish()
	return b, b.eachPart(func(p part) error {
		if p.table != nil {
			if err := p.table.group(b.ids); err != nil {
				return err
			} else if err := p.table.placeOwn(); err != nil {
				return err
			}
			for _, warning := range p.table.Warnings {
				b.notes = append(b.notes, p.name+": warning: "+warning)
			}
		}
		return b.checkReadable(p)
	})
}

func gatherParts(s *settings, inputs []Input) (*Batch, error) {
	b := newBatch(s)
	for i, input := range inputs {
		first := len(b.parts)
		if err := b.add(input); err != nil {
			return nil, fmt.Errorf("%s: %w", input.Name, err)
		}
		for n := first; n < len(b.parts); n++ {
			b.parts[n].input = i
		}
	}
	return b, nil
}

func newBatch(s *settings) *Batch { return &Batch{settings: s, ids: &idSet{seed: maphash.MakeSeed()}} }

func (b *Batch) eachPart(do func(part) error) error {
	for _, p := range b.parts {
		if err := do(p); err != nil {
			if p.table != nil {
				err = p.table.show(err)
			}
			return fmt.Errorf("%s: %w", p.name, err)
		}
	}
	return nil
}

// checkChoices refuses a flag that names a column of no file. A run may mix kinds of file, so one is enough.
func (b *Batch) checkChoices() error {
	if b.settings.Purpose.Repair != nil {
		return nil
	}
	choices := slices.Concat(slices.Collect(maps.Values(b.settings.Columns)), b.settings.Filters)
	for _, c := range b.settings.own {
		if !c.implied {
			choices = append(choices, c.Choice)
		}
	}
	for _, c := range choices {
		for _, p := range b.parts {
			switch {
			case !c.Found && p.table != nil:
				return fmt.Errorf("%s: %s names no column. %s", p.name, c.Flag, p.table.listHeaders())
			case !c.Found && !slices.ContainsFunc(b.parts, func(p part) bool { return p.table != nil }):
				return fmt.Errorf("%s: %s does not apply to JSON Lines", p.name, c.Flag)
			case slices.Contains(b.settings.Filters, c) && (p.table == nil || c.In(p.table.Headers) == mapping.None) && !p.json().uses(c):
				b.notes = append(b.notes, fmt.Sprintf("%s: warning: it has no column for %s", p.name, c.Flag))
			}
		}
	}
	return nil
}

var errEnough = errors.New("enough has been read")

// rowCount counts rows until the good ones are far ahead.
type rowCount struct {
	good, bad int64
	first     error
}

func (c *rowCount) add(row *Row) error {
	if row.Err != nil {
		if c.bad++; c.first == nil {
			c.first = fmt.Errorf("line %d: %w", row.Line, row.Err)
		}
	} else if row.Skipped == "" {
		c.good++
	}
	if c.good > c.bad+shape.SampleRows {
		return errEnough
	}
	return nil
}

// checkReadable refuses a part that is wrong throughout: one with no good row, or with ten or more bad rows that
// outnumber the good. It reads to the end only if the start looks so.
func (b *Batch) checkReadable(p part) error {
	if p.stream || b.settings.Purpose.Repair != nil {
		return nil
	}
	var c rowCount
	err := p.reader.read(b.newPass(c.add))
	switch {
	case errors.Is(err, errEnough):
		return nil
	case err == nil && c.bad > c.good && (c.good == 0 || c.bad >= 10):
		return fmt.Errorf("%d of its %d rows cannot be read, so none is published; the first is %w", c.bad, c.good+c.bad, c.first)
	case err == nil && c.good == 0 && p.table != nil && len(b.settings.Only) > 0:
		b.notes = append(b.notes, p.name+": warning: --only leaves none of its rows")
	}
	return err
}

func (b *Batch) newPass(visit func(*Row) error) *pass {
	return &pass{Batch: b, visit: visit, seen: map[identity]sighting{}, editions: map[identity]edition{}, noteOf: map[noteKey]*note{}}
}

// Read passes every row to visit, in order, and returns the warnings and what was skipped. Unless an input is a
// stream it may be called again.
func (b *Batch) Read(visit func(*Row) error) (notes []string, err error) {
	p := b.newPass(visit)
	p.seen = make(map[identity]sighting, b.ids.repeats)
	err = b.eachPart(func(part part) error {
		defer p.endFile(part.name)
		return part.reader.read(p)
	})
	notes = append(slices.Clone(b.notes), p.said()...)
	for _, c := range b.settings.Filters {
		if err == nil && !c.Only && !slices.ContainsFunc(b.parts, func(part part) bool { return p.noteOf[noteKey{part.name, c.Flag}] != nil }) {
			notes = append(notes, fmt.Sprintf("warning: %s matches no row", c.Flag))
		}
	}
	return notes, err
}

// Adopt takes options that differ from the batch's only in their zone and calendar. It declines if the survey might have
// come out differently with them.
func (b *Batch) Adopt(flags mapping.Options) bool {
	s := b.settings
	next, err := parse(flags)
	if err != nil || s.Timezone != "" && s.Timezone != flags.Timezone || s.AsOf != "" || s.undated.Load() || next.calendar().Ambiguous() ||
		slices.ContainsFunc(b.parts, func(p part) bool { return p.table == nil }) {
		return false
	}
	s.Timezone, s.Purpose.Calendar, s.zone = flags.Timezone, flags.Purpose.Calendar, next.zone
	return true
}

// Yields reports which kinds of record the files hold. Of a stream nothing is known.
func (b *Batch) Yields() (orders, items bool) {
	for _, p := range b.parts {
		orders, items = orders || p.reader.YieldsOrders(), items || p.reader.YieldsItems()
	}
	return orders, items
}

// Mappings says which columns each file is read from. Of files in a row that agree, it names the first.
func (b *Batch) Mappings() (lines []string) {
	var first, last string
	alike := 0
	for _, p := range b.parts {
		description := p.json().describe()
		if p.table != nil {
			description = p.table.describe()
		}
		if description == last {
			alike++
			lines[len(lines)-1] = fmt.Sprintf("%s and %d more: %s", first, alike, description)
			continue
		}
		first, last, alike = p.name, description, 0
		lines = append(lines, p.name+": "+description)
	}
	return lines
}

// Optional returns the questions about the first table that gives only one of the two results.
func (b *Batch) Optional() []*mapping.Question {
	for _, p := range b.parts {
		if p.table != nil && p.table.Optional != nil {
			return p.table.withColumns(p.table.Optional)
		}
	}
	return nil
}

// Changes returns a question for each field of the first file that has a mapping.
func (b *Batch) Changes() []*mapping.Question {
	for _, p := range b.parts {
		if p.table != nil {
			return p.table.withColumns(p.table.Changes(p.table.At))
		} else if j := p.json(); j.mapped != nil && !j.mapped.fromFile {
			return j.mapped.changes
		}
	}
	return nil
}
