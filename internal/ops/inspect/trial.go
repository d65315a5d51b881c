package inspect

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/lifecycle"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/source"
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

// Try reads a sample as the orders topic, or as the items topic. It fails only if the schema registry is away.
func Try(ctx context.Context, s Sample, rules source.Rules, items bool) (*Trial, error) {
	t, reader, causes := &Trial{}, source.NewReader(rules), map[string]int{}
	var dropped, misled []string
	values := 0
	for _, m := range s.Messages {
		record, notes, err := t.read(ctx, reader, &m.Message, items)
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
		if t.Read++; len(t.Records) < shownRecords {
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
	return t, t.checkMentions(ctx, s, rules, items)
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

func (t *Trial) read(ctx context.Context, reader *source.Reader, m *source.Message, items bool) (r record, notes source.Notes, err error) {
	var deleted bool
	if items {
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

// Vet refuses a source file that fails on the topics as they are now, and logs its doubts. Another system's topic must
// exist, unless the pipeline may create it.
func Vet(ctx context.Context, client *kafka.Client, names pipeline.Names, rules source.Rules, mayCreate bool, log *slog.Logger) error {
	for i, topic := range []string{names.Orders, names.Items} {
		if rules.Spec.Section(i == 1) == nil {
			continue
		}
		sample, err := Take(ctx, client, topic)
		if err != nil {
			return err
		}
		if sample.Topic.Partitions == 0 && !mayCreate && !strings.HasPrefix(topic, names.Prefix+".") {
			return fmt.Errorf("there is no topic %s: check the name, or wait for its producer to create it (Debezium does so at a table's first row)", topic)
		}
		if len(sample.Messages) == 0 {
			log.Warn("the topic has no messages yet, so the source file could not be tried on it", "topic", topic)
		}
		trial, err := Try(ctx, sample, rules, i == 1)
		if err != nil {
			return err
		}
		if len(trial.Faults) > 0 {
			return fmt.Errorf("%s. Nothing was changed; `aggregator inspect %s --source FILE` shows more", trial.Faults[0], topic)
		}
		for _, doubt := range trial.Doubts {
			log.Warn(doubt)
		}
	}
	return nil
}
