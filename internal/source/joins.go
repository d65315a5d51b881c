package source

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ordertally/ordertally/internal/tally"
)

// MaxDepth is how many lookups may follow one another.
const MaxDepth = 3

var joinName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]*$`)

func (p *parser) joins(node *yaml.Node) map[string]*Section {
	joins := map[string]*Section{}
	for name, value := range p.members(node, "joins", nil) {
		if !joinName.MatchString(name.Value) {
			p.fail(name, fmt.Sprintf("%q cannot name a join: use letters, digits, '-' and '_'", name.Value))
		}
		if joins[name.Value] = p.section("join", name, value); len(joins) > tally.MaxJoins {
			p.fail(name, fmt.Sprintf("there can be at most %d joins", tally.MaxJoins))
		}
	}
	return joins
}

// checkJoins refuses joins that cannot work together with the rest of the file.
func (p *parser) checkJoins(s *Spec) {
	names := slices.SortedFunc(maps.Keys(s.Joins), func(a, b string) int { return s.Joins[a].Line - s.Joins[b].Line })
	if s.Orders == nil {
		p.failAt(s.Joins[names[0]].Line, "joins need an orders section, whose fields say what they give")
		return
	}
	for _, name := range names {
		p.checkLookup(s, name)
	}
	p.checkJoinedPaths(s)
	if p.err != nil {
		return
	}
	read := map[string]bool{}
	mentions := s.Orders.Mentions
	for _, name := range names {
		mentions = append(slices.Clip(mentions), Mention{Paths: pathsOf(s.Joins[name].By)})
	}
	stray := Mention{} // the first path that looks as if it were meant for a join
	for _, m := range mentions {
		for _, path := range m.Paths {
			join, _ := s.joinOf(path)
			if read[join] = true; join == "" && stray.Line == 0 && len(splitPath(path)) > 1 {
				stray = Mention{Paths: []string{path}, Line: m.Line}
			}
		}
	}
	for _, name := range names {
		if !read[name] && stray.Line > 0 {
			p.failAt(stray.Line, unknownJoin(s, stray.Paths[0])+", and nothing reads from "+name)
		} else if !read[name] {
			p.failAt(s.Joins[name].Line, fmt.Sprintf("nothing reads from join %s: name one of its columns under orders, as %[1]s.COLUMN, or take it out", name))
		}
	}
}

func unknownJoin(s *Spec, path string) string {
	return fmt.Sprintf("%s names the join %s, which is unknown; the joins are %s", path, splitPath(path)[0], strings.Join(slices.Sorted(maps.Keys(s.Joins)), ", "))
}

func (p *parser) checkLookup(s *Spec, name string) {
	join := s.Joins[name]
	if join.By == nil {
		return
	}
	switch path, depth := join.By[0].Path, s.Depth(name); {
	case s.Orders.Debezium && s.parentOf(name) == "" && len(splitPath(path)) > 1:
		p.failAt(join.Line, unknownJoin(s, path))
	case !s.inOneTable(pathsOf(join.By)):
		p.failAt(join.Line, "the paths of by must all be in one table")
	case depth > tally.MaxJoins:
		p.failAt(join.Line, fmt.Sprintf("join %s is circular: following each by from it never leads to the order", name))
	case depth > MaxDepth:
		p.failAt(join.Line, fmt.Sprintf("join %s is too deep: it is %d joins from the order, and by goes %d", name, depth, MaxDepth))
	}
}

func (s *Spec) inOneTable(paths []string) bool {
	first, _ := s.joinOf(paths[0])
	return len(s.pathsIn(first, paths)) == len(paths)
}

// checkJoinedPaths refuses a path into a join where only a row's own columns will do.
func (p *parser) checkJoinedPaths(s *Spec) {
	for _, m := range s.Orders.Mentions {
		switch {
		case len(s.pathsIn("", m.Paths)) == len(m.Paths):
		case slices.Contains([]string{"order-id", "updated-at", "deleted", "only", "lines"}, m.Setting):
			p.failAt(m.Line, m.Setting+" must be in the order's own row, not in a join")
		case (m.Setting == "where" || m.Setting == "skip") && !s.inOneTable(m.Paths):
			p.failAt(m.Line, "the paths of one condition must all be in one table")
		case len(m.Paths) > tally.MaxRank:
			p.failAt(m.Line, fmt.Sprintf("%s can have at most %d paths", m.Setting, tally.MaxRank))
		}
	}
	if s.Items != nil {
		for _, m := range s.Items.Mentions {
			if len(s.pathsIn("", m.Paths)) < len(m.Paths) {
				p.failAt(m.Line, "only the fields of orders can read from a join; a line has its order's labels")
			}
		}
	}
	for _, fields := range []map[string][]Ref{s.Orders.Fields, s.Orders.Amounts} {
		for _, name := range slices.Sorted(maps.Keys(fields)) {
			p.checkAmount(s, name, fields[name])
		}
	}
}

func (p *parser) checkAmount(s *Spec, name string, refs []Ref) {
	for _, ref := range refs {
		for _, term := range slices.Concat(ref.Add, ref.Subtract) {
			if p.checkAmount(s, name, term); !s.inOneTable(pathsOf(term)) {
				p.failAt(s.Orders.Line, "the paths of one term of "+name+" must all be in one table")
			}
		}
		if ref.Scales != nil && !ref.isSum() && !s.inOneTable(append(pathsOf(s.Orders.Fields["currency"]), ref.Path)) {
			p.failAt(s.Orders.Line, name+" has scales, so it must be in the same table as the currency")
		}
	}
}

// checkSharedTopics refuses sections that read one topic in different ways.
func (p *parser) checkSharedTopics(s *Spec) {
	first := map[string]Table{}
	for _, t := range s.Tables() {
		if other, shared := first[t.Topic]; !shared {
			first[t.Topic] = t
		} else if t.Topic != "" && (other.Debezium != t.Debezium || other.Key != t.Key) {
			p.failAt(t.Line, fmt.Sprintf("%s and %s read one topic, so they must agree on debezium and key", other.Name, t.Name))
		}
	}
}
