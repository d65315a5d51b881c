package source

import (
	"cmp"
	"fmt"
	"time"

	"github.com/ordertally/ordertally/internal/cell"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/source/plain"
	"github.com/ordertally/ordertally/internal/tally"
)

// Rules says how a pipeline reads its input, and what it computes from it.
type Rules struct {
	Spec     *Spec           // nil if both topics are in the product's own JSON
	Registry *plain.Registry // nil if there is none
	Zone     *time.Location  // the pipeline's, and so that of a date with no time; nil if it has none
	Topics   []string        // names the inputs, for messages and for truncates and snapshots
	AllLines bool            // an order's row has all of its own lines, and not just the dearest
	tally.Admission
	Plan tally.Plan
}

func (r Rules) topic(input int) string {
	if input < len(r.Topics) {
		return r.Topics[input]
	}
	return "the topic"
}

// RulesOf returns the rules of a pipeline. The URL in registry, if it has one, replaces the stored one.
func RulesOf(names pipeline.Names, features pipeline.Features, registry plain.RegistryOptions) (rules Rules, err error) {
	rules.Topics = names.Inputs()
	tables, err := features.Tables()
	if err != nil {
		return rules, err
	}
	if rules.Admission = tally.AdmissionOf(features.Currency, tables); features.Source.Text != "" {
		if rules.Spec, err = Parse("the pipeline's source", []byte(features.Source.Text)); err != nil {
			return rules, fmt.Errorf("%w (was it written by a newer ordertally?)", err)
		}
	}
	if rules.Zone, err = zoneOf(features.Daily); err != nil {
		return rules, err
	}
	rules.Plan = tally.Plan{
		Currency: features.Currency, Answers: features.Snapshots, LinesNeedOrder: rules.Spec.Section(false) != nil,
		Topics: []string{tally.Head: rules.topic(OrdersInput), tally.Lines: rules.topic(rules.Spec.ItemsInput())},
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
