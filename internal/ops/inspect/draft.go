package inspect

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/ordertally/ordertally/internal/source/guess"
)

// Draft returns a source file to start from. What the sample does not show is a blank, and lesser doubts are comments.
func Draft(shape *Shape) string {
	var text strings.Builder
	if table := tableOf(shape); table.HoldsItems() {
		table.items().write(&text, "")
	} else {
		table.orders().write(&text, "")
	}
	return text.String()
}

// table drafts settings from some paths of a topic: those of its rows, or those of the lines inside them.
type table struct {
	guess.Scope
	shape *Shape
}

func tableOf(shape *Shape) table { return table{guess.ScopeOf(shape.Under("")), shape} }

func (t table) isDebezium() bool { return t.shape.Events > 0 }

func (t table) orders() setting {
	t.Keyed = true
	fields := slices.Concat([]setting{t.orderID()}, t.settings(t.OrderFields()...), t.eventTime())
	return setting{name: "orders", inner: slices.Concat(t.reading(), []setting{{name: "fields", inner: fields}}, t.filters(), t.lines())}
}

func (t table) items() setting {
	settings := t.reading()
	if !t.isDebezium() {
		settings = append(settings, remark("These items only accumulate. If they are rows of a table, which can change, add debezium: true."))
	}
	orderID := t.settings(t.Required("order-id"))[0]
	if strings.EqualFold(orderID.value, "id") {
		orderID = blank("order-id", "name the path that holds the order's id. The path id may be the item's own.")
	}
	fields := slices.Concat([]setting{orderID}, t.settings(t.LineFields()...), t.settings(t.Optional("currency")...))
	if len(t.shape.KeyColumns) > 1 {
		fields = slices.Insert(fields, 0, remark("If the orders' order-id has parts, name the same parts here, in the same order."))
	}
	return setting{name: "items", inner: slices.Concat(settings, []setting{{name: "fields", inner: fields}}, t.filters())}
}

// reading returns the settings that say how the topic's messages are written.
func (t table) reading() (settings []setting) {
	if t.isDebezium() {
		settings = append(settings, setting{name: "debezium", value: "true"})
	}
	if t.shape.IntegerKeys > 0 {
		const why = "the keys look like those of Java's LongSerializer or IntegerSerializer."
		settings = append(settings, setting{name: "key", value: "integer", comment: why})
	}
	for _, d := range t.shape.Defaults {
		settings = append(settings, remark(d.String()+"."))
	}
	return settings
}

// orderID drafts all the columns of a composite key, since any one of them may be the same in two orders.
func (t table) orderID() setting {
	var key []string
	for _, column := range t.shape.KeyColumns {
		if slices.ContainsFunc(t.Paths, func(p guess.Path) bool { return p.Name == t.Home+column }) {
			key = append(key, t.Home+column)
		}
	}
	found := t.Readable("order-id")
	// An application may key its events by anything, such as their customer. A table's key is the row's own.
	identifies := t.isDebezium() || slices.ContainsFunc(found, func(p guess.Path) bool { return slices.Contains(key, p.Name) })
	switch {
	case identifies && len(key) > 1:
		const why = "the key has several columns. Give the items' order-id the same parts."
		return setting{name: "order-id", value: "{parts: [" + listed(key) + "]}", comment: why}
	case identifies && len(key) == 1 && len(found) == 0:
		return setting{name: "order-id", value: quoted(key[0]), comment: "the table's key."}
	}
	return t.settings(t.Required("order-id"))[0]
}

// settings writes the fields that have been picked. A required one with no path is a blank.
func (t table) settings(picks ...guess.Pick) (settings []setting) {
	for _, p := range picks {
		switch {
		case len(p.Found) > 0 && p.Field == "unit-price" && p.ByLikeness():
			settings = append(settings, remark("If the price already covers the quantity, name it as cost in place of these two."), t.choose(p.Field, p.Found))
		case len(p.Found) > 0:
			settings = append(settings, t.choose(p.Field, p.Found))
		case p.Required:
			settings = append(settings, blank(p.Field, fmt.Sprintf("no path looks like %s: name the one that holds it.", p.Field)))
		case p.Named != nil:
			settings = append(settings, remark(fmt.Sprintf("The values of %s cannot be read as %s.", quoted(p.Named[0].Name), p.Field)))
		}
	}
	return settings
}

// choose gives a field the first of its candidates, and names the others.
func (t table) choose(field string, found []guess.Path) setting {
	path := quoted(found[0].Name)
	if i := guess.Fallback(field, found); i > 0 {
		path = "[" + path + ", " + quoted(found[i].Name) + "]"
		found = slices.Delete(found, i, i+1)
	}
	s := withOptions(field, path, t.options(field, found[0]))
	if others := namesOf(found[1:min(len(found), 5)]); others != nil {
		s.comment = "or " + listed(others) + "?"
	}
	return s
}

func namesOf(paths []guess.Path) (names []string) {
	for _, p := range paths {
		names = append(names, p.Name)
	}
	return names
}

var eventTimeName = regexp.MustCompile(`(?i)^((event_?)?time(stamp)?|created|occurred_?at)$`)

// eventTime orders the versions by their envelopes' time, if they have none of their own.
func (t table) eventTime() []setting {
	i := slices.IndexFunc(t.Paths, func(p guess.Path) bool { return eventTimeName.MatchString(p.Name) && guess.Fits("updated-at", p) })
	if i < 0 || t.Home == "" || len(t.Readable("updated-at")) > 0 {
		return nil
	}
	s := t.choose("updated-at", t.Paths[i:i+1])
	s.comment = "the event's own time."
	return []setting{s}
}

// lines drafts the array that holds an order's lines, if there is one.
func (t table) lines() []setting {
	path := t.shape.LinesOf(t.Scope)
	if path == "" {
		return nil
	}
	inside := table{t.shape.Inside(path), t.shape}
	return []setting{{name: "lines", inner: []setting{{name: "path", value: quoted(path)}, {name: "fields", inner: inside.settings(inside.LineFields()...)}}}}
}
