package inspect

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/ordertally/ordertally/internal/jsonscan"
	"github.com/ordertally/ordertally/internal/source"
	"github.com/ordertally/ordertally/internal/source/guess"
	"github.com/ordertally/ordertally/internal/tally"
)

var (
	ordersName  = regexp.MustCompile(`(?i)(order|sale|purchase|invoice)s?$`)
	refundsName = regexp.MustCompile(`(?i)refund|credit|return`)
	placeName   = regexp.MustCompile(`(?i)(region|state|province|city|cities|countr|countrie)[sy]?$`)
	kindColumn  = regexp.MustCompile(`(?i)(kind|type)$`)
	// reference finds the thing that a column such as customer_id, customerId or id_customer names.
	reference = regexp.MustCompile(`^(?i:id_(\w+))$|^(\w+?)(?:_id|_ID|Id|ID)$`)
)

// candidate is one of a database's tables.
type candidate struct {
	table
	topic, name string
}

// proposedJoin is a way from an order to the rows of another table.
type proposedJoin struct {
	candidate
	join   string
	link   []setting // its order-id and where, or its by
	parent *proposedJoin
	depth  int
	read   bool // a field reads from it, or from a join that follows it
}

// propose drafts a database that is of no known shop system, from its tables' keys and their columns' names.
func (d *Database) propose() (string, error) {
	var all []candidate
	for _, topic := range d.Topics {
		if shape := d.shape(topic); len(shape.Rows) > 0 {
			all = append(all, candidate{tableOf(shape), topic, topic[strings.LastIndexByte(topic, '.')+1:]})
		}
	}
	if len(all) == 0 {
		return "", errors.New("no sampled message holds a row, so there is nothing to draft from")
	}
	head := slices.MaxFunc(all, func(a, b candidate) int { return a.likeOrders() - b.likeOrders() })
	all = slices.DeleteFunc(all, func(c candidate) bool { return c.topic == head.topic })
	var items []setting
	if i := slices.IndexFunc(all, func(c candidate) bool {
		return c.Has("goods-id") && c.naming(head) != "" && !refundsName.MatchString(c.name)
	}); i >= 0 {
		items = []setting{all[i].items().withTopic(all[i].topic)}
		items[0].at("fields").at("order-id").set(quoted(all[i].naming(head)), "")
		all = slices.Delete(all, i, i+1)
	}
	orders, joins := head.orders().withTopic(head.topic), head.joinsAmong(all)
	fields := orders.at("fields")
	if address := fields.at("address"); address.value == source.Blank {
		proposeAddress(address, joins)
	}
	if fields.at("refund") == nil {
		fields.inner = append(fields.inner, proposeRefund(joins)...)
	}
	var text strings.Builder
	for _, s := range slices.Concat([]setting{orders}, joinSettings(joins), items) {
		s.write(&text, "")
	}
	return text.String(), nil
}

func (c candidate) likeOrders() (score int) {
	for points, holds := range []bool{c.Has("created-at"), !c.Has("goods-id"), c.Has("total"), ordersName.MatchString(c.name)} {
		if holds {
			score += 1 << points
		}
	}
	return score
}

// isNamedBy reports whether a column's name says that it holds the table's key, as ship_address_id does of shop_addresses.
func (c candidate) isNamedBy(column string) bool {
	if len(c.shape.KeyColumns) != 1 {
		return false
	} else if key := c.shape.KeyColumns[0]; key == column && reference.MatchString(key) {
		return true
	}
	name := strings.ToLower(c.name)
	return slices.ContainsFunc(strings.Split(strings.ToLower(thingIn(column)), "_"), func(word string) bool {
		forms := []string{word, word + "s", word + "es", strings.TrimSuffix(word, "y") + "ies"}
		return word != "" && slices.Contains(forms, name[strings.LastIndexByte(name, '_')+1:])
	})
}

func thingIn(column string) string {
	return strings.Join(append(reference.FindStringSubmatch(column), "")[1:], "")
}

// naming returns the column in which the table's rows name those of another, or "".
func (c candidate) naming(other candidate) string {
	if i := slices.IndexFunc(c.Paths, func(p guess.Path) bool { return other.isNamedBy(p.Name) }); i >= 0 {
		return c.Paths[i].Name
	}
	return ""
}

// joinsAmong returns the tables whose rows name the orders, and then those that can be reached by lookups, nearest first.
func (c candidate) joinsAmong(others []candidate) (joins []*proposedJoin) {
	add := func(j *proposedJoin, name string) {
		j.join = strings.Trim(regexp.MustCompile(`^[^A-Za-z]+|[^A-Za-z0-9_-]`).ReplaceAllString(name, "_"), "_")
		for slices.ContainsFunc(joins, func(other *proposedJoin) bool { return other.join == j.join }) {
			j.join += "2"
		}
		joins = append(joins, j)
	}
	for _, other := range others {
		if column := other.naming(c); column != "" {
			add(&proposedJoin{candidate: other, link: append([]setting{{name: "order-id", value: quoted(column)}}, other.kinds()...)}, other.name)
		}
	}
	follow := func(from candidate, parent *proposedJoin) {
		for _, p := range from.Paths {
			i := slices.IndexFunc(others, func(other candidate) bool { return other.topic != from.topic && other.isNamedBy(p.Name) })
			if i < 0 || len(joins) >= tally.MaxJoins {
				continue
			}
			j, path := &proposedJoin{candidate: others[i], parent: parent, depth: 1}, p.Name
			if parent != nil {
				j.depth, path = parent.depth+1, parent.join+"."+path
			}
			j.link = []setting{{name: "by", value: quoted(path)}}
			add(j, thingIn(p.Name))
		}
	}
	follow(c, nil)
	for i := 0; i < len(joins); i++ {
		if joins[i].depth < source.MaxDepth {
			follow(joins[i].candidate, joins[i])
		}
	}
	return joins
}

// kinds asks which rows are meant, if a table has several kinds, as it has for billing and shipping addresses.
func (c candidate) kinds() []setting {
	for _, p := range c.Paths {
		if seen := distinct(p.Values); kindColumn.MatchString(p.Name) && len(seen) > 1 {
			return []setting{{name: "where", inner: []setting{blank(quoted(p.Name), "the kinds of row to read, of "+firstOf(seen)+".")}}}
		}
	}
	return nil
}

func (j *proposedJoin) path(column string) string {
	for step := j; step != nil; step = step.parent {
		step.read = true
	}
	return quoted(j.join + "." + column)
}

// proposeAddress takes the nearest column that looks like an address, and one that goods are sent to before any other.
func proposeAddress(address *setting, joins []*proposedJoin) {
	type place struct {
		*proposedJoin
		column string
	}
	var shipped, others []place
	for _, j := range joins {
		columns := slices.DeleteFunc(namesOf(j.Readable("address")), reference.MatchString)
		if placeName.MatchString(j.name) && j.shape.Path("name") != nil {
			columns = append(columns, "name")
		}
		for _, column := range columns {
			if strings.Contains(j.join, "ship") || strings.Contains(j.join, "deliver") {
				shipped = append(shipped, place{j, column})
			} else {
				others = append(others, place{j, column})
			}
		}
	}
	places := append(shipped, others...)
	if len(places) == 0 {
		return
	}
	var rest []string
	for _, p := range places[1:] {
		rest = append(rest, p.join+"."+p.column)
	}
	if address.set(places[0].path(places[0].column), ""); rest != nil {
		address.comment = "or " + firstOf(rest) + "?"
	}
}

// proposeRefund sums a table of refunds. Whether they are written as negative amounts shows in the sample.
func proposeRefund(joins []*proposedJoin) []setting {
	for _, j := range joins {
		found := j.Readable("refund", "total", "amount")
		if j.depth > 0 || !refundsName.MatchString(j.name) || len(found) == 0 {
			continue
		}
		how, negative := "add", func(v jsonscan.Value) bool { return strings.HasPrefix(v.String(), "-") }
		if found[0].All(negative) {
			how = "subtract"
		}
		sum := setting{name: how, value: "[" + j.path(found[0].Name) + "]"}
		if !slices.ContainsFunc(found[0].Values, guess.IsNumber) || how == "add" && slices.ContainsFunc(found[0].Values, negative) {
			sum.name, sum.comment = source.Blank, "write add if refunds are positive amounts, and subtract if they are negative."
		}
		return []setting{{name: "refund", inner: append([]setting{sum}, j.options("refund", found[0])...)}}
	}
	return nil
}

// joinSettings writes as comments the joins that no field reads, since a source file may not have those.
func joinSettings(joins []*proposedJoin) []setting {
	if len(joins) == 0 {
		return nil
	}
	all := setting{name: "joins", suggested: !slices.ContainsFunc(joins, func(j *proposedJoin) bool { return j.read })}
	for _, j := range joins {
		s := setting{name: j.join, inner: j.link, suggested: !j.read && !all.suggested}.withTopic(j.topic)
		if !j.read {
			s.comment = "to use it, name one of its columns under orders: " + firstOf(namesOf(j.Paths))
		}
		all.inner = append(all.inner, s)
	}
	return []setting{all}
}
