package report

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ordertally/ordertally/internal/cli/table"
	"github.com/ordertally/ordertally/internal/ops/orders"
	"github.com/ordertally/ordertally/internal/results/files"
	"github.com/ordertally/ordertally/internal/tally"
	"github.com/ordertally/ordertally/pkg/order"
)

// Orders writes the orders that each passes on, as CSV or as messages of the orders topic.
func Orders(w io.Writer, asCSV bool, each func(visit func(*tally.Current) error) error) error {
	out := bufio.NewWriterSize(w, 64<<10)
	if asCSV {
		_, _ = out.WriteString("order_id,address,total,paid,refund,currency,day,created_at,updated_at\n") // the flush has the failure
	}
	if err := each(func(c *tally.Current) error {
		line := out.AvailableBuffer()
		if asCSV {
			line = appendOrder(line, c)
		} else {
			line = c.AppendJSON(line)
		}
		_, err := out.Write(append(line, '\n'))
		return err
	}); err != nil {
		return err
	}
	return out.Flush()
}

func appendOrder(dst []byte, c *tally.Current) []byte {
	dst = files.AppendCSVText(append(files.AppendCSVText(dst, []byte(c.ID)), ','), []byte(c.Address))
	for _, amount := range []order.Amount{c.Total, c.Paid, c.Refund} {
		dst, _ = amount.AppendText(append(dst, ',')) // never fails
	}
	if dst = append(files.AppendCSVText(append(dst, ','), []byte(c.Currency)), ','); c.Day() != order.NoDay {
		dst = append(dst, c.Day()...)
	}
	for _, t := range []time.Time{c.CreatedAt, c.UpdatedAt} {
		if dst = append(dst, ','); !t.IsZero() {
			dst = t.UTC().AppendFormat(dst, time.RFC3339Nano)
		}
	}
	return dst
}

// Reconciliation lists the first faults of each kind, and leads from the export's money to the pipeline's.
func Reconciliation(w io.Writer, r *orders.Reconciliation) {
	titles := [...]string{
		orders.Exported: "In the export", orders.Missing: "Missing from the pipeline", orders.Extra: "Extra in the pipeline",
		orders.Different: "Different", orders.Outside: "Outside the period", orders.Held: "In the pipeline",
	}
	for group, examples := range r.Examples {
		for _, example := range examples {
			fmt.Fprintln(w, table.Harmless(titles[group]+": "+example))
		}
	}
	for i, currency := range slices.Sorted(maps.Keys(r.Currencies)) {
		t := table.New(table.Column{}, table.Column{Title: "Orders", Align: table.Right}, table.Column{Title: cmp.Or(currency, "Total"), Align: table.Point})
		for group, share := range r.Currencies[currency] {
			if orders.Group(group) == orders.Held {
				t.Rule()
			}
			t.Add(titles[group], strconv.FormatInt(share.Orders, 10), Cents(share.Money))
		}
		if i > 0 || r.Faults > 0 {
			fmt.Fprintln(w)
		}
		fmt.Fprint(w, t)
	}
}

// Makings writes some orders, each with the rows that it is made from.
func Makings(w io.Writer, makings []orders.Making) {
	for _, m := range makings {
		state := fmt.Sprintf("address %q, total %s", m.Address, strings.TrimSpace(m.Total.String()+" "+m.Currency))
		if m.Deleted {
			state = "its own row is not there, or does not pass where and skip"
		} else if m.Skipped {
			state += "; it does not count, because of where or skip"
		} else if !m.Refund.IsZero() {
			state += ", refund " + m.Refund.String()
		}
		fmt.Fprintln(w, table.Harmless("Order "+m.ID+": "+state))
		for _, row := range m.Rows {
			which := "row " + strings.Join(row.Key, "/")
			switch {
			case row.Rows == 0:
				which = strings.TrimSpace("no " + which)
			case row.Key == nil:
				which = counted(int(row.Rows), "row", "rows") + " in all"
			}
			fmt.Fprintln(w, table.Harmless(strings.TrimSuffix(fmt.Sprintf("  %s, %s: %s", row.Table, which, row.Cells), ": ")))
		}
	}
}
