package inspect

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ordertally/ordertally/internal/jsonscan"
	"github.com/ordertally/ordertally/internal/source"
	"github.com/ordertally/ordertally/internal/source/guess"
	"github.com/ordertally/ordertally/internal/tally"
)

// checkMentions compares the paths and values that the source file names with those of the sample.
func (t *Trial) checkMentions(ctx context.Context, s Sample, rules source.Rules, tables []source.Table) error {
	shape, err := ShapeOf(ctx, s, rules.Registry)
	switch {
	case err != nil:
		return err
	case shape.Events > 0 && !tables[0].Debezium && len(t.Faults) > 0:
		return nil // the dead letters say what to set
	case shape.Events > 0 && !tables[0].Debezium:
		t.Doubts = append(t.Doubts, s.Topic.Name+" holds Debezium's changes, but the source file does not say `debezium: true`")
		return nil
	}
	for _, table := range tables {
		c := comparison{t, shape, table, rules.Spec, s.Topic.Name}
		if table.Lines != nil {
			var lines []jsonscan.Value
			for _, row := range shape.Rows {
				lines = slices.AppendSeq(lines, guess.Opened(source.Lookup(row, table.Lines.Path)).Elements)
			}
			c.section(table.Lines, lines)
		}
		c.section(table.Section, shape.Rows)
		c.unknownJoins()
	}
	return nil
}

// unknownJoins finds a path that was meant for a join: it begins with neither a join's name nor a column's.
func (c comparison) unknownJoins() {
	if c.table.Stored != tally.Head || len(c.spec.Joins) == 0 || len(c.shape.Rows) == 0 {
		return
	}
	for _, mention := range c.table.Mentions {
		for _, path := range mention.Paths {
			column := source.Column(path)
			if column != path && !slices.ContainsFunc(c.shape.Rows, func(row jsonscan.Value) bool { return row.Member(column).Raw != nil }) {
				c.Faults = slices.Insert(c.Faults, 0, fmt.Sprintf("%s:%d: %s begins with %s, which is neither a column of %s nor a join; the joins are %s",
					c.spec.Name, mention.Line, path, column, c.topic, strings.Join(slices.Sorted(maps.Keys(c.spec.Joins)), ", ")))
			}
		}
	}
}

// comparison adds to a trial what it finds of one file and one topic.
type comparison struct {
	*Trial
	shape *Shape
	table source.Table
	spec  *source.Spec
	topic string
}

func (c comparison) section(section *source.Section, rows []jsonscan.Value) {
	if len(rows) == 0 {
		return
	}
	matches := map[string]source.Match{"where": section.Where, "skip": section.Skip, "only": section.Only, "deleted": section.Deleted}
	for _, mention := range section.Mentions {
		place := fmt.Sprintf("%s:%d: ", c.spec.Name, mention.Line)
		if !slices.ContainsFunc(rows, mention.In) {
			c.absent(place, mention, namesOf(c.shape.Under(section.Path)))
			continue
		}
		match := matches[mention.Setting]
		for _, key := range slices.Sorted(maps.Keys(match)) {
			if slices.Equal(source.PathsOf(key), mention.Paths) {
				c.condition(place, mention, match[key], rows)
			}
		}
		for _, d := range c.shape.Defaults {
			if section.Path == "" && slices.Contains(mention.Paths, d.Column) {
				c.Doubts = append(c.Doubts, place+d.String())
			}
		}
	}
}

func (c comparison) absent(place string, mention source.Mention, names []string) {
	problem := fmt.Sprintf("%sno sampled message of %s has %s, for %s; they have %s",
		place, c.topic, strings.Join(mention.Paths, " or "), mention.Setting, strings.Join(names[:min(len(names), 80)], ", "))
	if mention.Required || c.table.IsJoin() && c.table.Debezium { // each row of a table has every column
		c.Faults = slices.Insert(c.Faults, 0, problem)
	} else {
		c.Doubts = append(c.Doubts, problem)
	}
}

// condition names the wanted values that no row has. Each may be misspelt, or only rare.
func (c comparison) condition(place string, mention source.Mention, wanted []string, rows []jsonscan.Value) {
	values := make([]jsonscan.Value, len(rows))
	for i, row := range rows {
		for _, path := range mention.Paths {
			if values[i].Raw == nil {
				values[i] = source.Lookup(row, path)
			}
		}
	}
	unmatched := slices.DeleteFunc(slices.Clone(wanted), func(text string) bool {
		return slices.ContainsFunc(values, func(v jsonscan.Value) bool { return source.Matches(text, v) })
	})
	if len(unmatched) == 0 {
		return
	}
	problem := fmt.Sprintf("%sunder %s, %s never matched %s in the sample", place, mention.Setting, strings.Join(mention.Paths, " or "), listed(unmatched))
	if seen := distinct(values); seen != nil {
		problem += ", which has " + firstOf(seen)
	}
	if mention.Setting == "where" && len(unmatched) == len(wanted) && (!c.table.IsJoin() || !c.table.Optional()) {
		c.Doubts = append(c.Doubts, problem+"; so none of it counts")
	} else {
		c.Unmatched = append(c.Unmatched, problem)
	}
}
