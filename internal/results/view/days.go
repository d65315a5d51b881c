package view

import (
	"bytes"
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/ordertally/ordertally/internal/tally"
	"github.com/ordertally/ordertally/pkg/order"
)

// heldRows is how many rows are in memory while some days are summed.
var heldRows = 1 << 15

// Day names the daily totals of one day in one currency.
type Day struct{ Date, Currency string }

// Key returns the key of an address's row.
func (d Day) Key(address string) string { return d.Date + "|" + d.Currency + "|" + address }

// Days lists those that have totals, in order of date, with order.NoDay first. It reads one row of each.
func (s Snapshot) Days() (days []Day, err error) {
	for from, more := "", true; more && err == nil; {
		more = false
		err = s.snapshot.Scan(tally.DailyTotals.ID, from, func(key, _ []byte) bool {
			date, rest, _ := strings.Cut(string(key), "|")
			currency, _, _ := strings.Cut(rest, "|")
			days, more = append(days, Day{date, currency}), true
			from = date + "|" + currency + "}" // the byte after "|"
			return false
		})
	}
	return days, err
}

// ScanDay passes a day's rows to visit, from the first address at or after from, until it returns false.
func (s Snapshot) ScanDay(day Day, from string, visit func(order.AddressTotal) bool) error {
	prefix := []byte(day.Key(""))
	var unreadable error
	err := s.snapshot.Scan(tally.DailyTotals.ID, day.Key(from), func(key, value []byte) bool {
		if !bytes.HasPrefix(key, prefix) {
			return false
		}
		var row order.AddressTotal
		unreadable = row.UnmarshalJSON(value)
		return unreadable == nil && visit(row)
	})
	if err != nil {
		return err
	}
	return unreadable
}

// Over yields each address's sums over some days, which should have one currency, in order of address.
func (s Snapshot) Over(days []Day) iter.Seq2[order.AddressTotal, error] {
	return func(yield func(order.AddressTotal, error) bool) {
		m := dayMerge{Snapshot: s, pageRows: max(1, heldRows/max(1, len(days)))}
		for _, day := range days {
			m.enqueue(&dayPage{day: day})
		}
		for len(m.queue) > 0 && m.err == nil {
			sum := m.take()
			for len(m.queue) > 0 && m.queue[len(m.queue)-1].row().Address == sum.Address {
				row := m.take()
				sum.Total, sum.Orders, sum.Paid, sum.Refund = sum.Total.Add(row.Total), sum.Orders+row.Orders, sum.Paid.Add(row.Paid), sum.Refund.Add(row.Refund)
			}
			if m.err == nil && !yield(sum, nil) {
				return
			}
		}
		if m.err != nil {
			yield(order.AddressTotal{}, m.err)
		}
	}
}

// dayMerge reads some days side by side, a page of each at a time.
type dayMerge struct {
	Snapshot
	pageRows int
	queue    []*dayPage // the one with the least address is last
	err      error
}

type dayPage struct {
	day  Day
	rows []order.AddressTotal
	at   int
}

func (p *dayPage) row() *order.AddressTotal { return &p.rows[p.at] }

// take returns the row with the least address, and moves its day on.
func (m *dayMerge) take() order.AddressTotal {
	p := m.queue[len(m.queue)-1]
	row := *p.row()
	m.queue, p.at = m.queue[:len(m.queue)-1], p.at+1
	m.enqueue(p)
	return row
}

// enqueue puts a day in its place, unless it has no more rows.
func (m *dayMerge) enqueue(p *dayPage) {
	if p.at == len(p.rows) {
		from := ""
		if p.at > 0 {
			from = p.rows[p.at-1].Address + "\x00"
		}
		p.rows, p.at = p.rows[:0], 0
		m.err = cmp.Or(m.err, m.ScanDay(p.day, from, func(row order.AddressTotal) bool {
			p.rows = append(p.rows, row)
			return len(p.rows) < m.pageRows
		}))
	}
	if p.at < len(p.rows) {
		i, _ := slices.BinarySearchFunc(m.queue, p.row().Address, func(q *dayPage, address string) int { return strings.Compare(address, q.row().Address) })
		m.queue = slices.Insert(m.queue, i, p)
	}
}
