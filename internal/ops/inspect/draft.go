package inspect

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/ordertally/ordertally/internal/cell"
	"github.com/ordertally/ordertally/internal/files/mapping"
	"github.com/ordertally/ordertally/internal/jsonscan"
	"github.com/ordertally/ordertally/internal/source"
	"github.com/ordertally/ordertally/internal/source/guess"
	"github.com/ordertally/ordertally/pkg/order"
)

// Draft returns a source file to start from, with its doubts as comments.
func Draft(shape *Shape) string {
	d, top := &drafter{}, guess.ScopeOf(shape.Under(""), mapping.Meaning)
	items := top.Has("goods-id") && (!top.Has("total") || !top.Has("address"))
	top.Keyed = !items
	d.line(0, map[bool]string{false: "orders:", true: "items:"}[items])
	if shape.Events > 0 {
		d.line(1, "debezium: true")
	} else if items {
		d.line(1, "# These items only accumulate. If they are rows of a table, which can change, add debezium: true.")
	}
	if shape.IntegerKeys > 0 {
		d.line(1, "key: integer  # the keys look like those of Java's LongSerializer or IntegerSerializer.")
	}
	d.line(1, "fields:")
	d.indent = 2
	d.field(top, "order-id", true)
	if items {
		d.lineFields(top)
		d.field(top, "currency", false)
	} else {
		d.field(top, "total", true, "amount", "price")
		d.field(top, "address", true)
		for _, name := range []string{"paid", "refund", "currency", "created-at", "updated-at"} {
			d.field(top, name, false)
		}
		d.eventTime(top)
	}
	d.statuses(top)
	for _, p := range top.Paths {
		if lines := (guess.Scope{Paths: shape.Under(p.Name), Meaning: mapping.Meaning}); !items && lines.Has("goods-id") {
			d.line(1, "lines:")
			d.line(2, "path: "+quoted(p.Name))
			d.line(2, "fields:")
			d.indent = 3
			d.lineFields(lines)
			break
		}
	}
	return d.String()
}

type drafter struct {
	strings.Builder
	indent int
}

func (d *drafter) line(indent int, text string) {
	d.WriteString(strings.Repeat("  ", indent) + text + "\n")
}

// quoted keeps a message's own text from being read as YAML, or as more than one line of it.
func quoted(text string) string {
	if plainScalar.MatchString(text) {
		return text
	}
	encoded, _ := json.Marshal(text) // a string always marshals
	return string(encoded)
}

var (
	plainScalar = regexp.MustCompile(`^[\pL_][\pL\pN_.-]*$`)
	statusName  = regexp.MustCompile(`(?i)status$|^(event_?)?type$|deleted$|deleted_?at$|cancel+ed(_?at)?$|^test$`)
	eventKind   = regexp.MustCompile(`(?i)^(event_?)?type$`)
	eventTime   = regexp.MustCompile(`(?i)^((event_?)?time(stamp)?|created|occurred_?at)$`)
	inUTC       = regexp.MustCompile(`(?i)(gmt|utc)$`)
	voided      = regexp.MustCompile(`(?i)cancel|fail|void|trash|delet|draft`)
	moment      = regexp.MustCompile(`(_at|At)$`)
)

func (d *drafter) field(s guess.Scope, name string, required bool, otherwise ...string) {
	if found := s.Candidates(append([]string{name}, otherwise...)...); found != nil {
		d.choose(name, found)
	} else if required {
		d.line(d.indent, name+": TODO  # no path is named like it")
	}
}

// choose gives a field the first of its candidates, and names the others.
func (d *drafter) choose(name string, found []guess.Path, doubts ...string) {
	options, more := form(name, found[0])
	value := quoted(found[0].Name)
	if i := guess.Fallback(name, found); i > 0 {
		value, found = "["+value+", "+quoted(found[i].Name)+"]", slices.Delete(found, i, i+1)
	}
	if options != "" {
		value = "{path: " + value + ", " + options + "}"
	}
	if doubts = append(doubts, more...); len(found) > 1 {
		var others []string
		for _, p := range found[1:min(len(found), 5)] {
			others = append(others, quoted(p.Name))
		}
		doubts = append(doubts, "or "+strings.Join(others, ", ")+"?")
	}
	if doubts != nil {
		value += "  # " + strings.Join(doubts, " ")
	}
	d.line(d.indent, name+": "+value)
}

// eventTime orders the versions by their envelopes' time, if they have none of their own.
func (d *drafter) eventTime(s guess.Scope) {
	i := slices.IndexFunc(s.Paths, func(p guess.Path) bool { return eventTime.MatchString(p.Name) && len(p.Values) > 0 })
	if i >= 0 && s.Home != "" && !s.Has("updated-at") {
		d.choose("updated-at", s.Paths[i:i+1], "the event's own time.")
	}
}

func (d *drafter) lineFields(s guess.Scope) {
	d.field(s, "goods-id", true)
	for _, kinds := range s.LineFields() {
		if kinds[0] == "unit-price" && !s.Has("unit-price") {
			d.line(d.indent, "# If the price already covers the quantity, name it as cost in place of these two.")
		}
		d.field(s, kinds[0], true, kinds[1:]...)
	}
}

// form returns the options that a field's values call for.
func form(field string, p guess.Path) (options string, doubts []string) {
	isNumber := func(v jsonscan.Value) bool { _, err := order.ParseAmount(v.String()); return err == nil }
	switch field {
	case "total", "paid", "refund", "cost", "unit-price":
		switch {
		case p.All(source.IsBase64Decimal) && !p.All(isNumber):
			return "scale: 2, base64: true", []string{"base64 does not show the scale: check it against the column's type."}
		case p.All(source.IsBase64Decimal):
			return "", []string{"these could be base64 as well as numbers: if so, add base64: true and the scale."}
		case p.InMinorUnits():
			return "scale: 2", []string{"taken for hundredths, by its name."}
		case p.All(jsonscan.Value.IsInteger):
			return "", []string{"only whole numbers: if they are cents, add scale: 2."}
		}
	case "created-at", "updated-at":
		if p.All(isNumber) {
			whole, _, _ := strings.Cut(p.Values[0].String(), ".")
			return "unit: " + []string{"days", "days", "s", "s", "ms", "us", "ns"}[min((len(whole)-1)/3, 6)], []string{"the unit is judged by the numbers' size."}
		}
		if stamp, err := cell.ParseStamp(p.Values[0].String()); err == nil && !stamp.Zoned() && !inUTC.MatchString(p.Name) {
			return "", []string{"it names no zone: if it is not UTC, add timezone."}
		}
	}
	return "", nil
}

// statuses names the paths by which some messages may have to be left out, each with the setting that would do it.
func (d *drafter) statuses(s guess.Scope) {
	var hints []string
	for _, p := range s.Paths {
		if !statusName.MatchString(p.Name) || p.Name == "__deleted" || len(p.Values) == 0 && !moment.MatchString(p.Name) {
			continue
		}
		seen := map[string]bool{}
		for _, v := range p.Values {
			seen[quoted(fmt.Sprintf("%.40s", v.String()))] = true
		}
		values := slices.Sorted(maps.Keys(seen))
		list := func(values []string) string { return cmp.Or(strings.Join(values[:min(len(values), 8)], ", "), "VALUE") }
		switch name := quoted(p.Name); {
		case eventKind.MatchString(p.Name):
			hints = append(hints, fmt.Sprintf("only: {%s: [%s]}", name, list(values)))
		case moment.MatchString(p.Name):
			hints = append(hints, fmt.Sprintf("skip: {%s: '*'}", name))
		case p.All(guess.IsBool):
			hints = append(hints, fmt.Sprintf("skip: {%s: true}", name))
		default:
			void := slices.DeleteFunc(slices.Clone(values), func(v string) bool { return !voided.MatchString(v) })
			hints = append(hints, fmt.Sprintf("skip: {%s: [%s]}  # seen: %s", name, list(void), list(values)))
		}
	}
	if hints != nil {
		d.line(1, "# Every message counts. To leave some out, start from:")
	}
	for _, hint := range hints {
		d.line(1, "#   "+hint)
	}
}
