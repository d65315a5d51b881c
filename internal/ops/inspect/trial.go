package inspect

import (
	"context"
	"fmt"
	"slices"

	"github.com/ordertally/ordertally/internal/lifecycle"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/source"
	"github.com/ordertally/ordertally/internal/tally"
)

// shownRecords is how many records a trial keeps.
const shownRecords = 5

// Trial is how a sample reads under some rules.
type Trial struct {
	Read, Deletes, Skipped, Ignored, Rejected int

	Records []string // the first, each with its origin
	Causes  []Cause  // the most frequent first

	// Faults would spoil the results, and Doubts might.
	Faults, Doubts []string
	// Unmatched names the values of conditions that no sampled message has.
	Unmatched []string
}

// Cause is why some messages are dead letters, in the words of the first.
type Cause struct {
	Reason, Origin string
	Count          int
}

// Try reads a sample as one of the inputs. It fails only if the schema registry is away.
func Try(ctx context.Context, s Sample, rules source.Rules, input int) (*Trial, error) {
	t, reader, causes := &Trial{}, source.NewReader(rules), map[string]int{}
	var dropped, misled []string
	values, tables := 0, rules.TablesOf(input)
	items := tables[0].Stored != tally.Head
	for _, m := range s.Messages {
		record, notes, err := t.read(ctx, reader, &m.Message, input, tables)
		if m.Value != nil && !notes.Ignored {
			values++
		}
		switch {
		case source.Away(err):
			return nil, err
		case lifecycle.Stops(err):
			t.Faults = append(t.Faults, m.Origin+": "+err.Error())
			return t, nil
		case err != nil:
			t.Rejected++
			kind := pipeline.CauseOf(err.Error())
			if _, known := causes[kind]; !known {
				causes[kind], t.Causes = len(t.Causes), append(t.Causes, Cause{Reason: err.Error(), Origin: m.Origin})
			}
			t.Causes[causes[kind]].Count++
			continue
		case notes.Ignored:
			t.Ignored++
			continue
		}
		// An order with joins is not whole in its own message. Assemble shows it.
		if t.Read++; len(t.Records) < shownRecords && (items || len(rules.Spec.Joins) == 0) {
			t.Records = append(t.Records, m.Origin+": "+record.text)
		}
		if notes.Dropped != nil {
			dropped = append(dropped, notes.Dropped.Error())
		}
		if record.order != "" && m.Key != nil {
			if id, err := reader.KeyID(ctx, m.Key); err != nil || id != record.order {
				misled = append(misled, fmt.Sprintf("order %q, at %s, has a key that %s", record.order, m.Origin, describeKey(id, err)))
			}
		}
	}
	slices.SortStableFunc(t.Causes, func(a, b Cause) int { return b.Count - a.Count })
	if 2*t.Rejected > values && t.Rejected > 0 {
		t.Faults = append(t.Faults, fmt.Sprintf("%d of %d sampled messages of %s would be dead letters, such as %s: %s",
			t.Rejected, len(s.Messages), s.Topic.Name, t.Causes[0].Origin, t.Causes[0].Reason))
	}
	if len(dropped) > 0 {
		t.Doubts = append(t.Doubts, fmt.Sprintf("%d orders count without one of their times: %s", len(dropped), dropped[0]))
	}
	if 2*len(misled) > t.Read-t.Deletes && len(misled) > 0 && (!items || t.Deletes > 0) {
		t.Doubts = append(t.Doubts, "a tombstone would miss its order, or delete another: "+misled[0])
	}
	if t.Ignored > 0 && t.Read+t.Rejected == 0 {
		t.Doubts = append(t.Doubts, "the source file passes over every sampled message of "+s.Topic.Name)
	}
	return t, t.checkMentions(ctx, s, rules, tables)
}

func describeKey(id string, err error) string {
	if err != nil {
		return "cannot be read (" + err.Error() + ")"
	}
	return fmt.Sprintf("names %q", id)
}

type record struct {
	text  string
	order string // the order that a tombstone with the same key should name
}

func (t *Trial) read(ctx context.Context, reader *source.Reader, m *source.Message, input int, tables []source.Table) (r record, notes source.Notes, err error) {
	var deleted bool
	if tables[0].IsJoin() {
		var read tally.Input
		read, err = reader.Read(ctx, &tally.Origin{Input: input, Key: m.Key, Value: m.Value}, m.Sent)
		live := slices.IndexFunc(read.Rows, func(row tally.Row) bool { return !row.Deleted })
		if r.text, notes.Ignored, deleted = "deletes its row, or is no row of a join", len(read.Rows) == 0 && err == nil, live < 0; !deleted {
			r.text = read.Rows[live].Cells.String()
		}
	} else if tables[0].Stored != tally.Head {
		var it source.Item
		err = reader.Item(ctx, m, &it)
		if r.text, notes, deleted = string(it.AppendJSON(nil)), it.Notes, it.Deleted; deleted && it.Keyed {
			r.text = "deletes its row"
		} else if !deleted && !it.Logged {
			r.order = it.OrderID
		}
	} else {
		var o source.Order
		err = reader.Order(ctx, m, &o)
		if r.text, notes, deleted = string(o.AppendJSON(nil)), o.Notes, o.Deleted; !deleted && !o.Keyed {
			r.order = o.ID
		}
		if o.Skipped && err == nil {
			t.Skipped, r.text = t.Skipped+1, r.text+" (skipped)"
		}
	}
	if deleted && err == nil && !notes.Ignored {
		t.Deletes++
	}
	return r, notes, err
}
