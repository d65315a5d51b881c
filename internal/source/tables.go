package source

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/ordertally/ordertally/internal/tally"
)

// Table is one of a source file's sections with all that is read from its rows. The file says under orders what each
// join gives; here that has moved to the join, and its paths no longer begin with the join's name.
type Table struct {
	*Section
	Name   string // orders, items, or the join's
	Stored tally.Section

	joined     bool                    // it is the orders, and they have joins
	references map[tally.Section][]Ref // where its rows name the key of another's, by that one's section
	conditions []joinedCondition
}

// joinedCondition is one of an order's conditions on a joined row.
type joinedCondition struct {
	cell     tally.Field
	match    Match
	excludes bool // the order does not count if it holds, as under skip; otherwise only if it does, as under where
	ofOrder  bool // this is the outcome for an order that has no such row
}

// IsJoin reports whether the table is a join.
func (t *Table) IsJoin() bool { return t.Stored >= tally.FirstJoin }

// joinOf returns the join that a path reads from, or "", and the path within that table's rows.
func (s *Spec) joinOf(path string) (join, rest string) {
	if join, rest, dotted := strings.Cut(path, "."); dotted && s.Joins[join] != nil {
		return join, rest
	}
	return "", path
}

// parentOf returns the join whose rows name the key of a lookup's, or "" if the order's own do.
func (s *Spec) parentOf(lookup string) string {
	parent, _ := s.joinOf(s.Joins[lookup].By[0].Path)
	return parent
}

// Depth returns how many lookups it takes to get from an order to a join's row. A circle counts as too many.
func (s *Spec) Depth(join string) (depth int) {
	for ; join != "" && s.Joins[join].By != nil && depth <= tally.MaxJoins; join = s.parentOf(join) {
		depth++
	}
	return depth
}

// Tables returns the orders, the items and the joins, those that the file has. A lookup comes after the join whose row
// names its key. The file may be nil.
func (s *Spec) Tables() (tables []Table) {
	if s == nil {
		return nil
	}
	joins := slices.Sorted(maps.Keys(s.Joins))
	slices.SortStableFunc(joins, func(a, b string) int { return s.Depth(a) - s.Depth(b) })
	sections := map[string]tally.Section{}
	for i, join := range joins {
		if sections[join] = tally.FirstJoin + tally.Section(i); s.Joins[join].By != nil {
			sections[join] = tally.FirstLookup + tally.Section(i)
		}
	}
	if s.Orders != nil {
		tables = append(tables, s.share("", sections))
	}
	if s.Items != nil {
		tables = append(tables, Table{Section: s.Items, Name: "items", Stored: s.Items.itemSection()})
	}
	for _, join := range joins {
		tables = append(tables, s.share(join, sections))
	}
	return tables
}

// share returns a join, or for "" the orders, with its share of what the order is made of.
func (s *Spec) share(join string, sections map[string]tally.Section) Table {
	own := *s.Orders
	t := Table{Section: &own, Name: "orders", Stored: tally.Head, joined: len(s.Joins) > 0, references: map[tally.Section][]Ref{}}
	if own.Mentions = nil; join != "" {
		own, t.Name, t.Stored, t.joined = *s.Joins[join], join, sections[join], false
		own.Debezium, own.Mentions = s.Orders.Debezium, slices.Clone(own.Mentions)
		own.Mentions = slices.DeleteFunc(own.Mentions, func(m Mention) bool { return m.Setting == "by" })
	}
	own.Fields, own.Labels, own.Amounts = s.fieldsIn(join, s.Orders.Fields), s.fieldsIn(join, s.Orders.Labels), s.fieldsIn(join, s.Orders.Amounts)
	if own.OrderID != nil {
		own.Fields["order-id"] = own.OrderID
	}
	mentions := s.Orders.Mentions
	for _, name := range slices.Sorted(maps.Keys(s.Joins)) {
		if lookup := s.Joins[name]; lookup.By != nil && s.parentOf(name) == join {
			t.references[sections[name]] = s.refsIn(join, lookup.By, true)
			mentions = append(slices.Clip(mentions), Mention{Setting: "by", Paths: pathsOf(lookup.By), Line: lookup.Line})
		}
	}
	for _, m := range mentions {
		if paths := s.pathsIn(join, m.Paths); paths != nil {
			own.Mentions = append(own.Mentions, Mention{m.Setting, paths, m.Line, m.Required && join == "" && len(paths) == len(m.Paths)})
		}
	}
	where, skip := s.shareMatch(&t, join, s.Orders.Where, 0), s.shareMatch(&t, join, s.Orders.Skip, len(s.Orders.Where))
	if join == "" {
		own.Where, own.Skip = where, skip
	}
	return t
}

func (s *Spec) pathsIn(join string, paths []string) (within []string) {
	for _, path := range paths {
		if name, rest := s.joinOf(path); name == join {
			within = append(within, rest)
		}
	}
	return within
}

// shareMatch gives a table the conditions on joined rows that concern it, and returns those on the order's own row. The
// conditions of where are numbered from 0, and those of skip follow them.
func (s *Spec) shareMatch(t *Table, join string, match Match, first int) (own Match) {
	own = Match{}
	for i, key := range slices.Sorted(maps.Keys(match)) {
		paths := PathsOf(key)
		switch name, _ := s.joinOf(paths[0]); {
		case name == "":
			own[key] = match[key]
		case join == "" || join == name:
			number := first + i
			t.conditions = append(t.conditions, joinedCondition{
				tally.Condition(number), Match{matchKey(s.pathsIn(name, paths)): match[key]}, number >= len(s.Orders.Where), join == "",
			})
		}
	}
	return own
}

func matchKey(paths []string) string {
	if len(paths) == 1 {
		return paths[0]
	}
	text, _ := json.Marshal(paths) // strings always marshal
	return string(text)
}

func (s *Spec) fieldsIn(join string, fields map[string][]Ref) map[string][]Ref {
	within := map[string][]Ref{}
	for name, refs := range fields {
		paths := pathsOf(refs)
		if refs = s.refsIn(join, refs, len(s.pathsIn("", paths)) < len(paths)); refs != nil {
			within[name] = refs
		}
	}
	return within
}

// refsIn returns those of a field's places that are in one table. Neighbours in the same table share a rank, so that
// each row chooses between them by itself, as it must after a rename.
func (s *Spec) refsIn(join string, refs []Ref, ranked bool) (within []Ref) {
	terms := func(all [][]Ref) (within [][]Ref) {
		for _, term := range all {
			if term = s.refsIn(join, term, false); term != nil {
				within = append(within, term)
			}
		}
		return within
	}
	rank, last := byte(0), "."
	for _, ref := range refs {
		name, path := s.joinOf(ref.Path)
		if ranked && name != last {
			rank, last = rank+1, name
		}
		isSum := ref.isSum()
		ref.Path, ref.rank, ref.Add, ref.Subtract = path, rank, terms(ref.Add), terms(ref.Subtract)
		if ref.isSum() || !isSum && name == join {
			within = append(within, ref)
		}
	}
	return within
}

// Optional reports whether it is usual for an order to have no row in a join: its rows name their orders, and give them
// only conditions, or amounts other than the total, as refunds do.
func (t *Table) Optional() bool {
	for name := range t.Fields {
		if name != "order-id" && name != "paid" && name != "refund" {
			return false
		}
	}
	return t.By == nil && len(t.Labels)+len(t.references) == 0
}

// Locate returns the topic whose rows have one of the paths that the orders' fields name, and the path within them.
func (s *Spec) Locate(path string) (topic, rest string) {
	join, rest := s.joinOf(path)
	return cmp.Or(s.Joins[join], s.Orders).Topic, rest
}

// Column returns the first name of a path.
func Column(path string) string { return splitPath(path)[0] }
