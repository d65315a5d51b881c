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

// Rules says how a pipeline reads its input.
type Rules struct {
	Spec     *Spec           // nil if both topics are in the product's own JSON
	Registry *plain.Registry // nil if there is none
	Zone     *time.Location  // of the daily totals, and so of a date with no time; nil if there are none
	tally.Admission
}

// RulesOf returns the rules in a pipeline's settings. The URL in registry, if it has one, replaces the stored one.
func RulesOf(features pipeline.Features, admission tally.Admission, registry plain.RegistryOptions) (rules Rules, err error) {
	if rules.Admission = admission; features.Source.Text != "" {
		if rules.Spec, err = Parse("the pipeline's source", []byte(features.Source.Text)); err != nil {
			return rules, fmt.Errorf("%w (was it written by a newer ordertally?)", err)
		}
	}
	if features.Daily != "" {
		if rules.Zone, err = cell.Zone(features.Daily); err != nil {
			return rules, fmt.Errorf("the pipeline's --daily: %w", err)
		}
	}
	if registry.URL = cmp.Or(registry.URL, features.Registry); registry.URL != "" {
		rules.Registry, err = plain.NewRegistry(registry)
	}
	return rules, err
}

// Setting returns the file as a pipeline's settings hold it.
func (s *Spec) Setting() *pipeline.Source {
	return &pipeline.Source{Text: s.String(), Orders: s.Orders != nil, Items: s.Items != nil, Rows: s.Items != nil && s.Items.Debezium}
}
