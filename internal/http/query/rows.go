package query

import (
	"maps"
	"slices"

	"github.com/ordertally/ordertally/internal/jsonscan"
	"github.com/ordertally/ordertally/internal/results/rank"
	"github.com/ordertally/ordertally/internal/tally"
	"github.com/ordertally/ordertally/pkg/order"
)

// object is the members of a JSON object, in the order in which they were added. Each is led by a comma.
type object []byte

func (o object) MarshalJSON() ([]byte, error) {
	return slices.Concat([]byte("{"), o[min(1, len(o)):], []byte("}")), nil
}

func (o object) member(name string) object {
	return append(jsonscan.AppendString(append(o, ','), []byte(name)), ':')
}

func (o object) text(name, value string) object {
	return jsonscan.AppendString(o.member(name), []byte(value))
}

// key adds the values that tell a row from the others of its selection.
func (o object) key(chosen rank.Selection, row rank.Row) object {
	for i, column := range chosen.By {
		o = o.text(chosen.Table.Columns[column].Member, row.Key[i])
	}
	return o
}

// figures adds counts as numbers, and amounts as strings so that they stay exact.
func (o object) figures(table *tally.Table, figures []order.Amount) object {
	for i, column := range rank.Figures(table) {
		if column.Kind == tally.Count {
			o = append(o.member(column.Member), figures[i].String()...)
		} else {
			o = o.text(column.Member, figures[i].String())
		}
	}
	return o
}

// byCurrency adds up each currency apart.
type byCurrency map[string]rank.Row

func (b byCurrency) add(currency string, figures []order.Amount) {
	sum := b[currency]
	sum.Add(figures)
	b[currency] = sum
}

// list returns an object for each currency, in order. Each starts with the members of lead.
func (b byCurrency) list(table *tally.Table, lead object) []object {
	list := []object{}
	for _, currency := range slices.Sorted(maps.Keys(b)) {
		list = append(list, slices.Clone(lead).text("currency", currency).figures(table, b[currency].Figures))
	}
	return list
}
