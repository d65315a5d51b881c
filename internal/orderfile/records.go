package orderfile

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/ordertally/ordertally/pkg/order"
)

// The year comes first in all of them: 02/03/2020 could be either of two days.
var timeLayouts = []string{
	time.DateTime, time.RFC3339, "2006-01-02T15:04:05", "2006-01-02 15:04:05Z07:00", "2006-01-02 15:04:05 -0700",
	"2006-1-2 15:04:05", "2006-1-2 15:04", "2006-1-2", "2006/1/2 15:04:05", "2006/1/2 15:04", "2006/1/2",
}

// parse adds to a row the records in cells that fit the format.
func (r *Reader) parse(f format, cells []string, row *Row) error {
	if len(f.columns) == len(orderColumns) {
		return r.parseOrder(cells, row)
	}
	// One bad triple fails its line: the fields may have slipped, and the others would then be wrong too.
	for triple := range slices.Chunk(cells, len(itemColumns)) {
		cost, err := amount("cost", triple[2])
		if err != nil {
			return err
		}
		item, err := order.Item{OrderID: triple[0], GoodsID: triple[1], Cost: cost}.Normalize()
		if err != nil {
			return err
		}
		row.Items = append(row.Items, item)
	}
	return nil
}

func (r *Reader) parseOrder(cells []string, row *Row) error {
	total, totalErr := amount("total", cells[1])
	paid, paidErr := amount("paid", cmp.Or(cells[2], "0"))
	refund, refundErr := amount("refund", cmp.Or(cells[6], "0"))
	o, err := order.Order{
		ID: cells[0], Total: total, Paid: paid, Address: cells[3], Refund: refund,
		CreatedAt: r.time("created time", cells[4], row), PaidAt: r.time("paid time", cells[5], row),
	}.Normalize()
	row.Orders = append(row.Orders, o)
	return cmp.Or(totalErr, paidErr, refundErr, err)
}

func amount(label, cell string) (order.Amount, error) {
	a, err := order.ParseAmount(cell)
	if err != nil {
		return a, fmt.Errorf("%s %w", label, err)
	}
	return a, nil
}

// time returns the zero time, with a warning, for one that it cannot read: no total depends on it.
func (r *Reader) time(label, cell string, row *Row) time.Time {
	if cell == "" {
		return time.Time{}
	}
	for i := range timeLayouts {
		layout := (r.timeLayout + i) % len(timeLayouts)
		if t, err := time.Parse(timeLayouts[layout], cell); err == nil {
			if year := t.UTC().Year(); 0 <= year && year <= 9999 {
				r.timeLayout = layout
				return t.UTC()
			}
		}
	}
	row.Warnings = append(row.Warnings, fmt.Sprintf("%s %.60q is not a time such as 2020-02-21 08:30:00, and is left out", label, cell))
	return time.Time{}
}
