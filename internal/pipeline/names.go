// Package pipeline describes a pipeline as Kafka holds it: its topics, its identity, its shards' checkpoints and its
// dead letters.
package pipeline

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"github.com/ordertally/ordertally/internal/tally"
)

// DefaultPrefix starts every name unless the user chooses another.
const DefaultPrefix = "ordertally"

var legalName = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,200}$`)

// Names gives the names of a pipeline's topics, group and transactional ids.
type Names struct {
	Prefix        string
	Orders, Items string // blank unless the user adopts existing topics

	tables []*tally.Table // the pipeline's; nil until With has been called
	joined []string       // the topics that its joins read
}

// With returns the names of a pipeline that has those features, which decide its joined and its result topics.
func (n Names) With(features Features) (_ Names, err error) {
	n.joined = nil
	for _, join := range features.Source.Joins {
		n.joined = append(n.joined, join.Topic)
	}
	n.tables, err = features.Tables()
	return n, err
}

// Validate refuses names that Kafka would, or that collide.
func (n Names) Validate() error {
	if n.tables == nil {
		n, _ = n.With(Features{}) // only a tally of the user's own can be refused
	}
	taken := append(n.Derived(), n.DeadLetters(), n.Settings())
	for _, name := range append(n.Inputs(), n.Prefix) {
		if !legalName.MatchString(name) {
			return fmt.Errorf("%q cannot name a topic: use up to 200 letters, digits, '.', '_' and '-'", name)
		}
		if name != n.Prefix && slices.Contains(taken, name) {
			return fmt.Errorf("topic %s cannot be an input: the pipeline writes to it", name)
		}
	}
	if n.OrdersTopic() == n.ItemsTopic() {
		return fmt.Errorf("orders and items cannot share topic %s", n.OrdersTopic())
	}
	return nil
}

// Changelog names a table's topic.
func (n Names) Changelog(table *tally.Table) string { return n.Prefix + "." + table.Topic }

// DeadLetters names the topic of refused records.
func (n Names) DeadLetters() string { return n.Prefix + ".dead-letters" }

// Group names the aggregators' consumer group.
func (n Names) Group() string { return n.Prefix + ".aggregator" }

// SettingsSuffix follows the prefix in the name of the settings topic.
const SettingsSuffix = ".pipeline"

// OrdersTopic names the orders topic.
func (n Names) OrdersTopic() string { return cmp.Or(n.Orders, n.Prefix+".orders") }

// ItemsTopic names the items topic.
func (n Names) ItemsTopic() string { return cmp.Or(n.Items, n.Prefix+".items") }

// Inputs names the input topics, once each: the orders, the items, and those that only joins read.
func (n Names) Inputs() []string {
	inputs := []string{n.OrdersTopic(), n.ItemsTopic()}
	for _, topic := range n.joined {
		if !slices.Contains(inputs, topic) {
			inputs = append(inputs, topic)
		}
	}
	return inputs
}

// Settings names the settings topic.
func (n Names) Settings() string { return n.Prefix + SettingsSuffix }

// State names the state topic.
func (n Names) State() string { return n.Changelog(tally.Orders) }

// Shuffle names the topic through which shards forward messages to each other.
func (n Names) Shuffle() string { return n.Prefix + ".shuffle" }

// Positions names the topic of the checkpoints.
func (n Names) Positions() string { return n.Prefix + ".positions" }

// BackupGroup names the group whose offsets are the last backup's positions.
func (n Names) BackupGroup() string { return n.Prefix + ".backup" }

// lasting lists the topics that a reset leaves as they are.
func (n Names) lasting() []string {
	return append(n.Inputs(), n.DeadLetters(), n.Settings())
}

func (n Names) all() []string { return append(n.lasting(), n.Derived()...) }

// Derived lists the topics that have a partition for each shard and can be rebuilt from the input.
func (n Names) Derived() []string {
	names := []string{n.Shuffle(), n.Positions()}
	for _, table := range n.tables {
		if table.Prefix == "" {
			names = append(names, n.Changelog(table))
		}
	}
	return names
}
