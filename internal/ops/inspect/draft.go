package inspect

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/ordertally/ordertally/internal/files/mapping"
	"github.com/ordertally/ordertally/internal/source/guess"
)

// Draft returns a source file to start from. What the sample does not show is a blank, and lesser doubts are comments.
func Draft(shape *Shape) string {
	var text strings.Builder
	if table := tableOf(shape); table.holdsItems() {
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

func tableOf(shape *Shape) table {
	return table{guess.ScopeOf(nameable(shape.Under("")), meaning), shape}
}

// meaning knows some columns of shops' tables, beside the names that files' columns go by.
func meaning(name string) (field string, rank int) {
	const last = 5
	switch name {
	case "variant_id":
		return "goods-id", last
	case "product_net_revenue":
		return "cost", last
	}
	return mapping.Meaning(name)
}

// unnameable finds a bracket or an empty step, which a source file's paths cannot spell.
var unnameable = regexp.MustCompile(`[\[\]]|^$|^\.|[^\\]\.(\.|$)`)

func nameable(paths []guess.Path) []guess.Path {
	return slices.DeleteFunc(paths, func(p guess.Path) bool { return unnameable.MatchString(p.Name) })
}

func (t table) holdsItems() bool { return t.Has("goods-id") && (!t.Has("total") || !t.Has("address")) }

func (t table) isDebezium() bool { return t.shape.Events > 0 }

func (t table) orders() setting {
	t.Keyed = true
	fields := []setting{t.orderID(), t.required("total", "amount", "price"), t.required("address")}
	fields = append(fields, t.optional("paid", "refund", "currency", "created-at", "updated-at")...)
	fields = append(fields, t.eventTime()...)
	return setting{name: "orders", inner: slices.Concat(t.reading(), []setting{{name: "fields", inner: fields}}, t.filters(), t.lines())}
}

func (t table) items() setting {
	settings := t.reading()
	if !t.isDebezium() {
		settings = append(settings, remark("These items only accumulate. If they are rows of a table, which can change, add debezium: true."))
	}
	orderID := t.required("order-id")
	if strings.EqualFold(orderID.value, "id") {
		orderID = blank("order-id", "name the path that holds the order's id. The path id may be the item's own.")
	}
	fields := slices.Concat([]setting{orderID}, t.lineFields(), t.optional("currency"))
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
	found := t.candidates("order-id")
	// An application may key its events by anything, such as their customer. A table's key is the row's own.
	identifies := t.isDebezium() || slices.ContainsFunc(found, func(p guess.Path) bool { return slices.Contains(key, p.Name) })
	switch {
	case identifies && len(key) > 1:
		const why = "the key has several columns. Give the items' order-id the same parts."
		return setting{name: "order-id", value: "{parts: [" + listed(key) + "]}", comment: why}
	case identifies && len(key) == 1 && len(found) == 0:
		return setting{name: "order-id", value: quoted(key[0]), comment: "the table's key."}
	}
	return t.required("order-id")
}

// candidates leaves out the paths that are named like a field, but whose values it could not read.
func (t table) candidates(field string, otherwise ...string) []guess.Path {
	found := t.Candidates(append([]string{field}, otherwise...)...)
	return slices.DeleteFunc(found, func(p guess.Path) bool { return !fits(field, p) })
}

// required drafts a field from the paths that are named like it, or else like one of some other kinds.
func (t table) required(field string, otherwise ...string) setting {
	if found := t.candidates(field, otherwise...); len(found) > 0 {
		return t.choose(field, found)
	}
	return blank(field, fmt.Sprintf("no path looks like %s: name the one that holds it.", field))
}

func (t table) optional(fields ...string) (settings []setting) {
	for _, field := range fields {
		if found := t.candidates(field); len(found) > 0 {
			settings = append(settings, t.choose(field, found))
		} else if named := t.Candidates(field); named != nil {
			settings = append(settings, remark(fmt.Sprintf("The values of %s cannot be read as %s.", quoted(named[0].Name), field)))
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
	i := slices.IndexFunc(t.Paths, func(p guess.Path) bool { return eventTimeName.MatchString(p.Name) && fits("updated-at", p) })
	if i < 0 || t.Home == "" || len(t.candidates("updated-at")) > 0 {
		return nil
	}
	s := t.choose("updated-at", t.Paths[i:i+1])
	s.comment = "the event's own time."
	return []setting{s}
}

// lines drafts the first array whose elements look like an order's lines.
func (t table) lines() []setting {
	for _, p := range t.Paths {
		inside := table{guess.Scope{Paths: nameable(t.shape.Under(p.Name)), Meaning: meaning}, t.shape}
		if inside.Has("goods-id") {
			inner := []setting{{name: "path", value: quoted(p.Name)}, {name: "fields", inner: inside.lineFields()}}
			return []setting{{name: "lines", inner: inner}}
		}
	}
	return nil
}

func (t table) lineFields() []setting {
	fields := []setting{t.required("goods-id")}
	for _, kinds := range t.LineFields() {
		if kinds[0] == "unit-price" && !t.Has("unit-price") {
			fields = append(fields, remark("If the price already covers the quantity, name it as cost in place of these two."))
		}
		fields = append(fields, t.required(kinds[0], kinds[1:]...))
	}
	return fields
}
