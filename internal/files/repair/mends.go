package repair

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ordertally/ordertally/internal/files/records"
	"github.com/ordertally/ordertally/internal/files/shape"
	"github.com/ordertally/ordertally/internal/ops/deadletters"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/pkg/order"
)

// mend is some letters that are sent together or not at all: one row, or the lines of one order.
type mend struct {
	file *File
	rows []*mendedRow
	// superseded says that its order has changed since it was refused.
	superseded bool
}

// mendedRow is a letter, and what its new text comes to.
type mendedRow struct {
	Entry
	letter pipeline.DeadLetter // only its id is known in a dry run
	added  bool                // it is not in the file, but belongs with a row that is

	read    bool
	orders  []order.Order
	items   []order.Item
	skipped string
	err     error
}

// siblings is what the lines of an order that was left out whole have in common.
type siblings struct {
	file, order string
	began       time.Time
}

// siblingsOf returns the zero value for a letter that stands alone.
func siblingsOf(d pipeline.DeadLetter) siblings {
	if d.Part != pipeline.WithOthers || d.Order == "" {
		return siblings{}
	}
	return siblings{d.File, d.Order, d.Load.Began.UTC()}
}

// gather finds the open letters of the files' entries, and adds those that must go with them. It returns them from the
// oldest on. An entry whose letter is not open is passed to report.
func gather(ctx context.Context, index *deadletters.Index, files []*File, report func(*records.Row)) (mends []*mend, err error) {
	type wanted struct {
		file  *File
		entry Entry
	}
	entries, byOrder, found := map[string]wanted{}, map[siblings]*mend{}, map[string]bool{}
	for _, file := range files {
		for _, entry := range file.Entries {
			if earlier, twice := entries[entry.Letter]; twice && earlier.file == file { // one row has been made two
				entry.Text, entry.Line = earlier.entry.Text+"\n"+entry.Text, earlier.entry.Line
			}
			if entry.Text != "" {
				entries[entry.Letter] = wanted{file, entry}
			}
		}
	}
	err = index.Each(ctx, func(d pipeline.DeadLetter) error {
		w, isWanted := entries[d.ID()]
		if !isWanted {
			return nil
		}
		found[d.ID()] = true
		m := byOrder[siblingsOf(d)]
		if m == nil {
			m = &mend{file: w.file}
			if mends = append(mends, m); siblingsOf(d) != (siblings{}) {
				byOrder[siblingsOf(d)] = m
			}
		}
		m.rows = append(m.rows, &mendedRow{Entry: w.entry, letter: d})
		return nil
	})
	if err == nil && len(byOrder) > 0 {
		err = index.Each(ctx, func(d pipeline.DeadLetter) error {
			if m := byOrder[siblingsOf(d)]; m != nil && !found[d.ID()] {
				m.rows = append(m.rows, &mendedRow{Entry: Entry{Letter: d.ID(), Text: string(d.Value)}, letter: d, added: true})
				slices.SortFunc(m.rows, func(a, b *mendedRow) int { return cmp.Compare(a.letter.Line, b.letter.Line) })
			}
			return nil
		})
	}
	for _, file := range files {
		for _, entry := range file.Entries {
			if err != nil || found[entry.Letter] || entry.Text == "" {
				continue
			}
			row := &records.Row{File: file.Name, Line: entry.Line, Skipped: "its dead letter is closed"}
			var outcome pipeline.Outcome
			if outcome, err = index.Outcome(ctx, entry.Letter); outcome == "" {
				row.Skipped, row.Err = "", &deadletters.UnknownError{ID: entry.Letter}
			}
			report(row)
		}
	}
	return mends, err
}

var errEntangled = errors.New("what this row comes to depends on other rows of its order: correct the export itself, and send that again")

// check finds what keeps rows that can be read from being sent.
func (m *mend) check(in pipeline.Inputs) {
	for _, r := range m.rows {
		isRefund := slices.ContainsFunc(r.orders, func(o order.Order) bool { return o.Total.Cmp(order.Amount{}) < 0 })
		switch part := r.letter.Part; {
		case headingOf(in, r.letter).isUpstream():
			r.err = records.ErrUpstream
		case r.letter.Truncated:
			r.err = errors.New("it was too long to be kept whole: send it again from its source")
		case part == pipeline.Entangled, isRefund && (part == pipeline.OneVersion || part == pipeline.AddedLine):
			r.err = errEntangled
		}
		for i := range r.orders {
			r.err = cmp.Or(r.err, in.Admission().AdmitOrder(&r.orders[i], time.Now()))
		}
		for i := range r.items {
			r.err = cmp.Or(r.err, in.Admission().AdmitItem(&r.items[i], time.Now()))
		}
	}
}

// fault returns why the mend cannot be sent, or nil. Of an order's lines, it prefers one that is bad by itself.
func (m *mend) fault() (err error) {
	for _, r := range m.rows {
		if r.err != nil && !errors.Is(r.err, records.ErrOtherLine) {
			return fmt.Errorf("it goes with %s, which is still bad: %w", r.letter.Origin(), r.err)
		}
		err = cmp.Or(err, r.err)
	}
	return err
}

// report passes on what has become of the rows that the file has.
func (m *mend) report(to func(*records.Row)) {
	fault := m.fault()
	for _, r := range m.rows {
		row := &records.Row{File: m.file.Name, Line: r.Line, Text: r.Text, Err: r.err}
		switch {
		case r.added:
			continue
		case fault != nil && (r.err == nil || errors.Is(r.err, records.ErrOtherLine) && r.letter.File != ""):
			row.Err = fault
		case fault != nil:
		case m.superseded:
			row.Skipped = "its order has changed since, and stays as it is"
		default:
			row.Orders, row.Items, row.Skipped = r.orders, r.items, r.skipped
		}
		to(row)
	}
}

// Draft is an open letter as somebody would correct it, with those that must be sent with it.
type Draft struct {
	Columns string     `json:"columns"` // the header row, if the rows have one
	Rows    []DraftRow `json:"rows"`
	// Cannot says why no correction can be sent, if none can.
	Cannot string `json:"cannot,omitempty"`
}

// DraftRow is one letter of a draft.
type DraftRow struct {
	Entry
	Origin string `json:"origin"`
	Reason string `json:"reason"`
}

// Open returns the draft of a letter, and a repair file without entries that reads its rows.
func Open(ctx context.Context, index *deadletters.Index, in pipeline.Inputs, id string) (draft Draft, file *File, err error) {
	mends, err := gather(ctx, index, []*File{{Entries: []Entry{{Letter: id, Text: "any"}}}}, func(*records.Row) {})
	if err != nil {
		return draft, nil, err
	} else if mends == nil {
		return draft, nil, &deadletters.UnknownError{ID: id}
	}
	for _, r := range mends[0].rows {
		draft.Rows = append(draft.Rows, DraftRow{Entry{Letter: r.Letter, Text: string(r.letter.Value)}, r.letter.Origin(), r.letter.Reason})
	}
	h := headingOf(in, mends[0].rows[0].letter)
	if mends[0].check(in); h.isUpstream() {
		draft.Cannot = "This is mended upstream: correct it in the system that writes " + h.name + "."
	} else if fault := cmp.Or(mends[0].rows[0].err, mends[0].fault()); fault != nil {
		draft.Cannot = "It cannot be corrected here, since " + fault.Error() + "."
	}
	if !h.isJSON {
		draft.Columns = strings.TrimPrefix(h.columns, shape.PartialMark+"\n")
	}
	return draft, &File{Name: h.name, Reading: h.reading, Columns: h.columns}, nil
}
