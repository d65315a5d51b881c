package records

import (
	"errors"
	"strings"

	"github.com/ordertally/ordertally/internal/field"
	"github.com/ordertally/ordertally/internal/files/mapping"
	"github.com/ordertally/ordertally/internal/files/shape"
)

func (t *table) listHeaders() string {
	if t.Headers == nil {
		return ""
	} else if t.Header.Line == 0 {
		return "There is no header, so give columns by number; the first row is " + t.firstRow
	}
	var labels []string
	for column := range min(len(t.Headers), 200) {
		labels = append(labels, t.Label(column))
	}
	return "The headers are " + strings.Join(labels, ", ")
}

// show adds the table's columns to a question.
func (t *table) show(err error) error {
	if q, ok := errors.AsType[*mapping.Question](err); ok {
		t.withColumns([]*mapping.Question{q})
	}
	return err
}

func (t *table) withColumns(questions []*mapping.Question) []*mapping.Question {
	profiles, count := make([]mapping.Profile, len(t.Headers)), 0
	for row, err := range t.split(t.Separator) {
		if err != nil || count == mapping.MostShownRows { // the error comes again once the question is answered
			break
		}
		shape.BlankDashes(row)
		if row.Line <= max(t.Header.Line, t.Legend) || t.Check(row) != nil || shape.IsRemark(row) || t.IsSum(row, max(0, t.At[field.OrderID])) {
			continue
		}
		count++
		for i := range profiles {
			profiles[i].Add(row.At(i))
		}
	}
	var columns []mapping.Column
	for i := range profiles {
		columns = append(columns, profiles[i].Column(t.Headers[i], t.settings.mark))
	}
	for _, q := range questions {
		q.Columns, q.Sampled = columns, count == mapping.MostShownRows
	}
	return questions
}

// describe says what the table yields, and from which columns.
func (t *table) describe() string {
	var parts []string
	for f := range field.Count {
		if t.Has(f) {
			part := f.String() + "=" + t.Label(t.At[f])
			if f == field.GoodsID && t.GoodsName != mapping.None {
				part += " (or " + t.Label(t.GoodsName) + " where blank)"
			} else if t.marks[f] == ',' {
				part += " (decimal comma)"
			}
			if f == field.Discount {
				part += " (" + t.discountAs + ")"
			}
			if (f == field.Paid || f == field.Refund) && t.perLine[f-field.Paid] {
				part += " (added up over the lines)"
			}
			parts = append(parts, part)
		} else if f == field.Total && t.SumsLines() {
			parts = append(parts, "total=the sum of the lines")
		}
	}
	kind := "orders and items"
	if !t.YieldsItems() {
		kind = "orders"
	} else if !t.YieldsOrders() {
		kind = "items"
	}
	if t.Layout != "" {
		kind += ", in the layout of " + t.Layout
	}
	return kind + ": " + strings.Join(append(parts, t.describeOwn()...), ", ")
}
