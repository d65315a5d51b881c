package source

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ordertally/ordertally/internal/lifecycle"
	"github.com/ordertally/ordertally/internal/source/plain"
	"github.com/ordertally/ordertally/internal/tally"
)

// input is a topic that has a source, compiled. A message is scanned once, however many sections read it.
type input struct {
	row      finder // of the message, or of the row inside a change event
	sections []*mapping

	integerKeys bool
	rewritten   matcher   // Debezium's marks on the unwrapped row of a delete
	envelope    *envelope // set if the paths lead into another tool's envelope

	// These are set for a database's log.
	log     *changeLog
	columns [][]*node // for each of log.message.Columns, those of which a row must have one
}

// compile returns the inputs in their order, with nil for one that has no source.
func compile(rules Rules) []*input {
	inputs := make([]*input, max(2, len(rules.Topics)))
	for _, t := range rules.Spec.Tables() {
		place := rules.InputOf(t)
		if inputs[place] == nil {
			inputs[place] = newInput(t.Section, rules.topic(place))
		}
		in := inputs[place]
		m := in.compile(t, cmp.Or(rules.Zone, time.UTC))
		if m.mark, m.dateOrder = rules.Mark, rules.DateOrder; m.lines != nil {
			m.lines.mark = rules.Mark
		}
		in.sections = append(in.sections, m)
		in.watchEnvelope(t.Section)
	}
	return inputs
}

func (s *Section) itemSection() tally.Section {
	if s != nil && s.Debezium {
		return tally.Lines
	}
	return tally.Items
}

func newInput(first *Section, topic string) *input {
	in := &input{integerKeys: first.Key == "integer"}
	in.rewritten = newMatcher(&in.row, Match{"__deleted": {"true"}, "__op": {"d"}})
	if first.Debezium {
		in.log = newChangeLog(&in.row, topic)
		in.columns = [][]*node{nil} // the position's place
	}
	return in
}

// watch has the pipeline stop if rows cease to have any of the columns that some paths begin with.
func (in *input) watch(paths []string) {
	if in.log == nil || len(in.columns) == 64 { // a message has a bit for each
		return
	}
	var nodes []*node
	var names []string
	for _, path := range paths {
		if column := in.row.column(path); !slices.Contains(nodes, column) {
			nodes, names = append(nodes, column), append(names, column.name)
		}
	}
	if name, m := strings.Join(names, " or "), &in.log.message; !slices.Contains(m.Columns, name) {
		in.columns, m.Columns = append(in.columns, nodes), append(m.Columns, name)
	}
}

func (in *input) noteColumns(m *lifecycle.Message) {
	for i, nodes := range in.columns[1:] {
		if slices.ContainsFunc(nodes, func(n *node) bool { return n.Raw != nil }) {
			m.Has |= 2 << i
		} else {
			m.Lacks |= 2 << i
		}
	}
}

// action is what a message does to its row.
type action int

const (
	sets       action = iota
	inserts           // it is a row's first version, or a snapshot's
	deletes           // the row's values, if it has any, may be invented outside its key
	tombstones        // it has only a key
	ignores           // it is not about one row
)

// readMapped adds a row for each section that a message concerns.
func (r *Reader) readMapped(ctx context.Context, in *input, origin *tally.Origin, value []byte, encoding plain.Encoding) (logged *lifecycle.Message, err error) {
	does := tombstones
	in.row.encoding = encoding
	switch {
	case in.log != nil:
		logged = &in.log.message
		if does, err = in.log.load(ctx, in, origin, value, r.sent); err != nil {
			return nil, err
		}
		// Protobuf and MongoDB leave out a field that has no value, so its absence says nothing about the table.
		if does <= inserts && encoding != plain.Protobuf && !in.log.document {
			in.noteColumns(logged)
		}
	case value != nil:
		if err = in.row.find(value); err != nil {
			return nil, err
		}
		if does = sets; in.rewritten.any(nil) {
			does = deletes
		}
	}
	if in.envelope != nil && does <= inserts {
		does, err = in.envelope.check(in, does, logged)
	}
	for i := 0; i < len(in.sections) && does != ignores && err == nil; i++ {
		m := in.sections[i]
		row := r.addRow(m.section)
		if logged != nil {
			row.Logged, row.Partition, row.Position = true, origin.Partition, logged.Position
		}
		var concerns bool
		if concerns, err = r.readSection(ctx, m, does, row, logged); err != nil && m.join != "" {
			concerns, err = false, fmt.Errorf("join %s: %w", m.join, err)
		}
		if !concerns {
			r.rows = r.rows[:len(r.rows)-1]
			continue
		}
		if m.leftOut && !row.Deleted {
			row.Origin = origin
		}
		if does == tombstones && logged == nil && m.join == "" {
			twin := *row
			if twin.OrderID = r.key.asNumber(row.OrderID); twin.OrderID != nil {
				r.rows = append(r.rows, twin)
			}
		}
	}
	return logged, err
}
