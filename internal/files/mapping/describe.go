package mapping

import (
	"fmt"
	"strconv"
	"strings"
)

func (t *table) label(column int) string {
	if t.headers[column] == "" {
		return "column " + strconv.Itoa(column+1)
	}
	return fmt.Sprintf("%.60q", t.headers[column])
}

func (t *table) listHeaders() string {
	if t.headers == nil {
		return ""
	} else if t.header.Line == 0 {
		return "There is no header, so give columns by number; the first row is " + t.firstRow
	}
	var labels []string
	for column := range min(len(t.headers), 200) {
		labels = append(labels, t.label(column))
	}
	return "The headers are " + strings.Join(labels, ", ")
}

// describe says what the table yields, and from which columns.
func (t *table) describe() string {
	var parts []string
	for f := range bareAmount {
		if t.has(f) {
			part := f.String() + "=" + t.label(t.columns[f])
			if f == goodsID && t.goodsName != none {
				part += " (or " + t.label(t.goodsName) + " where blank)"
			} else if t.marks[f] == ',' {
				part += " (decimal comma)"
			}
			if f == discount {
				part += " (" + t.discountAs + ")"
			}
			if (f == paid || f == refund) && t.perLine[f-paid] {
				part += " (added up over the lines)"
			}
			parts = append(parts, part)
		} else if f == total && t.sumsLines() {
			parts = append(parts, "total=the sum of the lines")
		}
	}
	kind := "orders and items"
	if !t.yieldsItems() {
		kind = "orders"
	} else if !t.yieldsOrders() {
		kind = "items"
	}
	return kind + ": " + strings.Join(append(parts, t.describeOwn()...), ", ")
}
