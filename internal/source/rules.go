package source

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/ordertally/ordertally/internal/cell"
	"github.com/ordertally/ordertally/internal/datetime"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/source/plain"
	"github.com/ordertally/ordertally/internal/tally"
)

// Rules says how a pipeline reads its input, and what it computes from it.
type Rules struct {
	Spec     *Spec           // nil if both topics are in the product's own JSON
	Registry *plain.Registry // nil if there is none
	Zone     *time.Location  // the pipeline's, and so that of a time in its own JSON that names none, and of a source's date; nil if it has none
	Topics   []string        // names the inputs, for messages and for truncates and snapshots
	AllLines bool            // an order's row has all of its own lines, and not just the dearest
	// Mark and DateOrder say how a JSON file writes the amounts and times that it has as text. They are 0 for a topic.
	Mark      cell.DecimalMark
	DateOrder datetime.Orders
	// Earlier is set to read as an earlier release did. It takes a message in the product's own JSON, and returns what that
	// release saw of it.
	Earlier func(message []byte) []byte
	tally.Admission
	Plan tally.Plan
}

func (r Rules) topic(input int) string {
	if input < len(r.Topics) {
		return r.Topics[input]
	}
	return "the topic"
}

// InputOf returns the place among the inputs of the topic that a table is read from.
func (r Rules) InputOf(t Table) int {
	switch {
	case t.Stored == tally.Head:
		return OrdersInput
	case t.IsJoin():
		return slices.Index(r.Topics, t.Topic)
	}
	return r.Spec.ItemsInput()
}

// TablesOf returns the tables that are read from one of the inputs.
func (r Rules) TablesOf(input int) (tables []Table) {
	for _, t := range r.Spec.Tables() {
		if r.InputOf(t) == input {
			tables = append(tables, t)
		}
	}
	return tables
}

// RulesOf returns the rules of a pipeline. The URL in registry, if it has one, replaces the stored one.
func RulesOf(names pipeline.Names, features pipeline.Features, registry plain.RegistryOptions) (rules Rules, err error) {
	if names, err = names.With(features); err != nil {
		return rules, err
	}
	rules.Topics = names.Inputs()
	tables, _ := features.Tables() // With has checked them
	if rules.Admission = features.Admission(tables); features.Source.Text != "" {
		if rules.Spec, err = Parse("the pipeline's source", []byte(features.Source.Text)); err != nil {
			return rules, fmt.Errorf("%w (was it written by a newer ordertally?)", err)
		}
	}
	if rules.Zone, err = zoneOf(rules.Calendar.Zone); err != nil {
		return rules, err
	}
	rules.AllLines = features.Needs.Lines
	rules.Plan = tally.Plan{
		Currency: features.Currency, Answers: features.Snapshots, LinesNeedOrder: rules.Spec.Section(false) != nil,
		Declared: features.Declared, KeepsLines: features.Needs.Lines,
	}
	if err := rules.planTables(); err != nil {
		return rules, err
	}
	for _, table := range tables {
		if table.Tally == nil {
			continue
		}
		zone, err := zoneOf(cmp.Or(table.Tally.Zone, features.Daily))
		if err != nil {
			return rules, err
		}
		rules.Plan.Tallies = append(rules.Plan.Tallies, tally.Tally{Table: table, Zone: zone})
	}
	if registry.URL = cmp.Or(registry.URL, features.Registry); registry.URL != "" {
		rules.Registry, err = plain.NewRegistry(registry)
	}
	return rules, err
}

// planTables tells the plan of the source's tables.
func (r *Rules) planTables() error {
	r.Plan.Topics = []string{tally.Head: r.topic(OrdersInput), tally.Lines: r.topic(r.Spec.ItemsInput())}
	first := map[int]Table{}
	for _, t := range r.Spec.Tables() {
		input := r.InputOf(t)
		other, shared := first[input]
		switch {
		case input < 0:
			return fmt.Errorf("the pipeline's settings do not list topic %s, which join %s reads", t.Topic, t.Name)
		case !shared && t.IsJoin() && input <= ItemsInput:
			return fmt.Errorf("join %s cannot read topic %s, which holds the pipeline's own items", t.Name, t.Topic)
		case !shared:
			first[input] = t
		case other.Debezium != t.Debezium || other.Key != t.Key:
			return fmt.Errorf("%s and %s read one topic, so they must agree on debezium and key", other.Name, t.Name)
		}
		for len(r.Plan.Topics) <= int(t.Stored) {
			r.Plan.Topics = append(r.Plan.Topics, "")
		}
		if t.IsJoin() {
			r.Plan.Topics[t.Stored] = t.Topic
		}
		if t.Stored >= tally.FirstLookup {
			r.Plan.Lookups = append(r.Plan.Lookups, t.Stored)
		}
	}
	return nil
}

func zoneOf(name string) (zone *time.Location, err error) {
	if name == "" {
		return nil, nil
	} else if zone, err = cell.Zone(name); err != nil {
		err = fmt.Errorf("the pipeline's zone: %w", err)
	}
	return zone, err
}

// Setting returns the file as a pipeline's settings hold it.
func (s *Spec) Setting() *pipeline.Source {
	items := s.Items != nil && s.ItemsInput() == ItemsInput
	setting := &pipeline.Source{Text: s.String(), Orders: s.Orders != nil, Items: items, Rows: items && s.Items.Debezium}
	for _, t := range s.Tables() {
		if t.IsJoin() {
			setting.Joins = append(setting.Joins, pipeline.Join{Name: t.Name, Topic: t.Topic, Section: t.Stored, Depth: s.Depth(t.Name), Optional: t.Optional()})
		}
	}
	return setting
}

// Names gives a pipeline the topics that the file names. It refuses a flag that names another.
func (s *Spec) Names(names pipeline.Names) (pipeline.Names, error) {
	for i, flag := range []*string{&names.Orders, &names.Items} {
		section := s.Section(i == ItemsInput)
		if section == nil || section.Topic == "" || i == ItemsInput && s.ItemsInput() != ItemsInput {
			continue
		}
		if *flag != "" && *flag != section.Topic {
			return names, fmt.Errorf("%s names the topic %s, and a flag names %s in its place: leave out one of them", s.Name, section.Topic, *flag)
		}
		*flag = section.Topic
	}
	return names, nil
}
