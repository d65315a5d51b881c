package verify

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/ordertally/ordertally/internal/spill"
	"github.com/ordertally/ordertally/internal/tally"
)

// mostSums is how many are kept in memory before they join the sorter as parts.
const mostSums = 50_000

// sums adds up the orders that count, for one tally. The sorter also holds the values of the tally's topic.
type sums struct {
	spill.Sorter
	tally.Tally
	currency       string // of the orders that name none
	linesNeedOrder bool
	parts          map[group]sum
}

type group struct{ key, currency string }

// sum is a number of orders, and then each of the tally's sums.
type sum []decimal.Decimal

func (s sum) plus(other sum) sum {
	if s == nil {
		return other
	}
	for i := range s {
		if !other[i].IsZero() {
			s[i] = s[i].Add(other[i])
		}
	}
	return s
}

func (s sum) figures() (figures []string) {
	for _, figure := range s {
		figures = append(figures, figure.String())
	}
	return figures
}

// layouts gives how each period is written, but for the week.
var layouts = map[string]string{"hour": "2006-01-02T15:00-07:00", "day": time.DateOnly, "month": "2006-01", "year": "2006", "week": ""}

// valueOf is this package's own way from an order to one of the values that it is grouped by.
func (s *sums) valueOf(name string, cells tally.Cells) string {
	if layout, isPeriod := layouts[name]; isPeriod {
		return periodOf(cells.Time(tally.CreatedAt), s.Zone, layout)
	} else if name == "currency" {
		return cmp.Or(string(cells.Get(tally.Currency)), s.currency)
	}
	return cmp.Or(string(cells.Get(tally.TextField(name))), tally.None)
}

// keysOf returns the key of each group that can be put together from the values of some rows.
func (s *sums) keysOf(rows ...tally.Cells) (keys []string) {
	groups := [][][]byte{nil}
	for _, name := range s.Table.Tally.By {
		var values []string
		for _, cells := range rows {
			values = append(values, s.valueOf(name, cells))
		}
		slices.Sort(values)
		var longer [][][]byte
		for _, value := range slices.Compact(values) {
			for _, group := range groups {
				longer = append(longer, append(slices.Clip(group), []byte(value)))
			}
		}
		groups = longer
	}
	for _, group := range groups {
		keys = append(keys, string(s.AppendKey(nil, group)))
	}
	return keys
}

func periodOf(created time.Time, zone *time.Location, layout string) string {
	switch local := created.In(zone); {
	case created.IsZero() || local.Year() < 0 || local.Year() > 9999:
		return tally.None
	case layout == "":
		year, week := local.ISOWeek()
		return fmt.Sprintf("%04d-W%02d", year, week)
	default:
		return local.Format(layout)
	}
}

func (s *sums) count(id string, o assembled) {
	if s.Table.Tally.OfLines() {
		s.countLines(id, o)
	} else if s.noteDoubts(id, o.head, o.head.moving(), o.head.certain, nil); o.head.Counts() {
		s.add(o.head.Cells)
	}
	if len(s.parts) >= mostSums {
		s.flush()
	}
}

func (s *sums) countLines(id string, o assembled) {
	var lines []tally.Cells
	var ofOrder tally.Cells
	if o.head.Counts() {
		lines, ofOrder = o.head.lineCells(), textOf(o.head.Cells)
	}
	moving, certain, versions := o.head.moving(), o.head.certain, slices.Concat(o.doubts, o.head.events)
	for _, l := range o.lines {
		moving, certain, versions = moving || l.moving(), certain && l.certain, append(versions, l.events...)
		if l.Counts() && (o.head.Counts() || !s.linesNeedOrder) {
			lines = append(lines, l.Cells)
		}
	}
	for _, cells := range lines {
		s.add(slices.Concat(cells, ofOrder))
	}
	for i := 0; i < len(versions) && (moving || !certain); i++ {
		for _, cells := range versions[i].lineCells() {
			s.noteDoubts(id, o.head, moving, certain, cells)
		}
	}
}

// textOf returns the cells that an order gives its lines. They go after a line's own, which are found first.
func textOf(order tally.Cells) (text tally.Cells) {
	for cell := range order.All {
		if !tally.Field(cell.Field).HoldsAmount() && !cell.Is(tally.Line) {
			text = text.With(cell)
		}
	}
	return text
}

func (s *sums) add(cells tally.Cells) {
	figures := sum{decimal.New(1, 0)}
	for _, name := range s.Table.Tally.Sum {
		figures = append(figures, cells.Amount(tally.AmountField(name)).Decimal())
	}
	group := group{s.keysOf(cells)[0], s.valueOf("currency", cells)}
	s.parts[group] = s.parts[group].plus(figures)
}

// noteDoubts marks the groups that the results may have an order in, or one of its lines, if that is not certain.
func (s *sums) noteDoubts(id string, head outcome, moving, certain bool, line tally.Cells) {
	doubt := append([]byte{isOpen}, id...)
	if moving {
		doubt[0] = isMoving
	} else if certain {
		return
	}
	var possible []tally.Cells
	for _, e := range append(head.events, head.event) {
		if !e.Deleted {
			possible = append(possible, slices.Concat(line, textOf(e.Cells)))
		}
	}
	if line != nil || head.Cells.Has(tally.Joined) {
		possible = append(possible, line) // until a row arrives, its values are missing
	}
	for _, key := range s.keysOf(possible...) {
		s.Add(key, doubt)
	}
}

func (s *sums) flush() {
	for group, part := range s.parts {
		s.Add(group.key, fmt.Appendf([]byte{isSum}, "%s|%s", strings.Join(part.figures(), " "), group.currency))
	}
	clear(s.parts)
}

func (s *sums) compare(ctx context.Context, progress func(done, total int64), into *Comparison) error {
	s.flush()
	return s.Groups(ctx, progress, func(key string, values iter.Seq[[]byte]) error {
		var got string
		var want expected
		totals := map[string]sum{} // by currency
		for value := range values {
			switch text := string(value[1:]); value[0] {
			case isResult:
				got = text
			case isOpen:
				want.open = cmp.Or(want.open, text)
			case isMoving:
				want.moving = true
			case isSum:
				figures, currency, _ := strings.Cut(text, "|")
				var part sum
				for figure := range strings.FieldsSeq(figures) {
					part = append(part, decimal.RequireFromString(figure))
				}
				totals[currency] = totals[currency].plus(part)
			}
		}
		var described []string
		for _, currency := range slices.Sorted(maps.Keys(totals)) {
			described = append(described, describeSums(s.Table, currency, totals[currency].figures()))
		}
		want.value = strings.Join(described, "; ")
		into.add(key, got, want)
		return nil
	})
}
