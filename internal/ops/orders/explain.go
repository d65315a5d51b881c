package orders

import (
	"slices"

	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/tally"
)

// Making says what an order is made from.
type Making struct {
	tally.Current
	Rows []Ingredient
}

// Ingredient is one of an order's rows in another table, or stands for several, or for the lack of any.
type Ingredient struct {
	Table string // items, or the name of a join
	tally.MadeOf
}

// MakingOf reads a value of the orders' table.
func MakingOf(joins []pipeline.Join, id string, stored []byte) (m Making, err error) {
	if m.Current, err = tally.DecodeOrder(id, stored); err != nil {
		return m, err
	}
	rows, err := tally.Ingredients(stored)
	for _, table := range append(slices.Clip(joins), pipeline.Join{Name: "items", Section: tally.Lines}) {
		had := len(m.Rows)
		for _, row := range rows {
			if row.Section == table.Section {
				m.Rows = append(m.Rows, Ingredient{table.Name, row})
			}
		}
		if len(m.Rows) == had && table.Section != tally.Lines {
			m.Rows = append(m.Rows, Ingredient{Table: table.Name})
		}
	}
	return m, err
}
