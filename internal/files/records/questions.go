package records

import (
	"fmt"

	"github.com/ordertally/ordertally/internal/datetime"
	"github.com/ordertally/ordertally/internal/files/mapping"
	"github.com/ordertally/ordertally/internal/files/rows"
	"github.com/ordertally/ordertally/internal/files/shape"
)

// These questions are about how values are written. Package mapping has those about what the columns mean.

func askMark(label string, problem error) *mapping.Question {
	return mapping.Ask(fmt.Errorf("%s %w", label, problem),
		mapping.If("decimals follow a point, as in 1,234.50", mapping.Flag{Name: "decimal", Value: "point"}),
		mapping.If("decimals follow a comma, as in 1.234,50", mapping.Flag{Name: "decimal", Value: "comma"}))
}

func askDateOrder(problem error, possible datetime.Orders) *mapping.Question {
	q := mapping.Ask(problem)
	for _, name := range orderNames(possible) {
		text := map[string]string{"dmy": "day, month, year", "mdy": "month, day, year", "ymd": "year, month, day"}[name]
		q.Answers = append(q.Answers, mapping.If(text, mapping.Flag{Name: "date-order", Value: name}))
	}
	return q
}

func askZone(problem error) *mapping.Question {
	return mapping.Ask(fmt.Errorf("%w, and decides which version of an order counts", problem),
		mapping.If("the times are UTC (--timezone can name another zone, such as Asia/Shanghai)", mapping.Flag{Name: "timezone", Value: "UTC"}),
		mapping.If("leave them out, so that the last row counts", mapping.Flag{Name: "column", Value: "updated-at=none"}))
}

// checkQuotes asks about a cell whose lines look like rows of the table.
func (t *table) checkQuotes(row *rows.Row) error {
	if t.settings.RowsInQuotes == "text" {
		return nil
	}
	lines := t.Swallowed(row, t.Money())
	if lines == nil {
		return nil
	}
	problem := fmt.Errorf("line %d: a quote opens in %s and closes on line %d, and the lines in it look like rows",
		row.Line, t.Label(shape.SpanningCell(row)), lines[len(lines)-1].Line)
	if row.Line == t.Header.Line {
		return fmt.Errorf("%w: take it out of the header", problem)
	}
	return mapping.Ask(problem,
		mapping.If("they are rows, and the quotes are part of their text", mapping.Flag{Name: "rows-in-quotes", Value: "rows"}),
		mapping.If("they are the text of one cell", mapping.Flag{Name: "rows-in-quotes", Value: "text"}))
}
