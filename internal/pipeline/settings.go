package pipeline

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/tally"
)

// settingsVersion is that of the settings record, which producers read too. What only aggregators need to understand
// has a version of its own, Features.Format.
const settingsVersion = 1

// BrokenError says that a pipeline cannot go on until a person decides how. Retrying does not help.
type BrokenError struct{ Reason string }

func (e *BrokenError) Error() string { return e.Reason }

// Brokenf returns a BrokenError.
func Brokenf(format string, args ...any) error { return &BrokenError{fmt.Sprintf(format, args...)} }

// NeedsReset returns the error for damage to what the pipeline has derived from its input.
func NeedsReset(problem string) error {
	return Brokenf("%s; going on could count orders twice or lose them. Stop every aggregator, then rebuild the results from the input with `aggregator reset --yes`", problem)
}

// InputLost returns the error for input that is gone.
func InputLost(problem string) error {
	return Brokenf("%s. To start again from the input that is left, stop every aggregator, run `aggregator reset --yes --force`, and send the missing orders again", problem)
}

// InputTruncated returns the error for input that was counted and is gone.
func InputTruncated(problem string) error {
	return Brokenf("%s, so the results hold orders that it no longer has, and going on could skip others. Stop every aggregator, run `aggregator reset --yes`, and send the lost orders again", problem)
}

// Broken reports whether err is a BrokenError.
func Broken(err error) bool {
	_, broken := errors.AsType[*BrokenError](err)
	return broken
}

// Settings is a record of the settings topic. It is never written in a transaction, so that it survives a kill of
// the embedded broker.
//
// The record in force is the first ready one of the highest generation: of several aggregators that create a
// pipeline at once, all then agree on the winner. A generation with no ready record is a reset under way. A later
// record with the same generation and id amends it, if it has the next revision: of two that race, only the first does.
type Settings struct {
	Version    int    `json:"version"`
	Generation int    `json:"generation"`
	Ready      bool   `json:"ready"`
	ID         string `json:"id"` // random, and new after each reset
	Revision   int    `json:"revision,omitempty"`
	Shards     int32  `json:"shards"`
	Orders     string `json:"orders"`
	Items      string `json:"items"`

	Features

	TopicIDs map[string]kafka.TopicID `json:"topicIds"`
	Starts   kafka.TopicOffsets       `json:"starts"` // where the input began when this generation did

	// Rebuild says, during a reset, how to create the derived topics again.
	Rebuild []kafka.TopicSpec `json:"rebuild,omitempty"`

	end int64 // of the topic, when the record was read
}

// ReadSettings returns the settings in force, or nil if there is no pipeline.
func ReadSettings(ctx context.Context, client *kafka.Client, names Names) (*Settings, error) {
	topics, err := client.Topics(ctx, names.Settings())
	topic, exists := topics[names.Settings()]
	if err != nil || !exists {
		return nil, err
	}
	ends, err := client.Offsets(ctx, kafka.HighWatermark, []kafka.Partition{topic.Partition(0)})
	if err != nil {
		return nil, err
	}
	reader := client.NewReader()
	defer reader.Close()
	reader.Add(topic, 0, 0)
	var current *Settings
	err = reader.ReadTo(ctx, ends, func(record *kafka.Record) error {
		var next Settings
		if err := decodeVersioned(record, &next, settingsVersion, unreadableSettings); err != nil {
			return err
		}
		if current == nil || next.Generation > current.Generation || next.Generation == current.Generation && (!current.Ready || next.amends(current)) {
			current = &next
		}
		return nil
	})
	if current != nil {
		current.end = ends[topic.Partition(0)]
	}
	return current, err
}

func (s *Settings) amends(current *Settings) bool {
	return s.Ready && s.ID == current.ID && (s.Revision == current.Revision+1 || s.Revision+current.Revision == 0)
}

// CheckFormat refuses a pipeline that a later release has created or upgraded.
func (s *Settings) CheckFormat(names Names) error {
	if s.Format > tally.Format {
		return newerFormat(names.Settings(), s.Format, tally.Format)
	}
	return nil
}

func newerFormat(topic string, found, newest int) error {
	return Brokenf("%s was written by a newer ordertally (format %d; this one reads up to %d): upgrade this one", topic, found, newest)
}

func unreadableSettings(problem string) error {
	return Brokenf("%s: delete that topic, then run `aggregator reset --yes`", problem)
}

func decodeVersioned[T Settings | Checkpoint](record *kafka.Record, into *T, newest int, unreadable func(problem string) error) error {
	var head struct{ Version int }
	err := json.Unmarshal(record.Value, &head)
	if head.Version > newest {
		return newerFormat(record.Partition.Topic, head.Version, newest)
	}
	if err != nil || head.Version < 1 || json.Unmarshal(record.Value, into) != nil {
		return unreadable(fmt.Sprintf("the record at offset %d of %s is not ordertally's", record.Offset, record.Partition))
	}
	return nil
}

// Write adds the record to the settings topic.
func (s *Settings) Write(ctx context.Context, client *kafka.Client, names Names) error {
	s.Version = settingsVersion
	value, err := json.Marshal(s)
	if err != nil {
		return err
	}
	producer, err := client.NewProducer(ctx)
	if err != nil {
		return err
	}
	var outbox kafka.Outbox
	outbox.To(kafka.Partition{Topic: names.Settings()}).Add([]byte("settings"), value)
	_, err = producer.Send(ctx, &outbox)
	return err
}

// Adopt fills in the pipeline's input and result topics, and refuses other inputs.
func (s *Settings) Adopt(names Names) (Names, error) {
	for _, pair := range [][2]string{{names.Orders, s.Orders}, {names.Items, s.Items}} {
		if asked, fixed := pair[0], pair[1]; asked != "" && asked != fixed {
			return names, Brokenf("pipeline %s reads topic %s, not %s: leave out the flag, or use another --prefix", names.Prefix, fixed, asked)
		}
	}
	names.Orders, names.Items = s.Orders, s.Items
	return names.With(s.Features)
}

// Inputs names the generation's input topics, in their order.
func (s *Settings) Inputs() []string {
	names, _ := Names{Orders: s.Orders, Items: s.Items}.With(Features{Source: s.Source}) // only a tally can be refused
	return names.Inputs()
}

// lost returns the error for a topic that is not the one the pipeline was created with.
func (s *Settings) lost(topic, how string) error {
	if slices.Contains(s.Inputs(), topic) {
		return InputLost(fmt.Sprintf("input topic %s %s", topic, how))
	}
	return NeedsReset(fmt.Sprintf("topic %s %s", topic, how))
}
