package rank

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/ordertally/ordertally/pkg/order"
)

// deepest is how many ranks one pass over a listing can settle. A deeper page takes further passes.
const deepest = 1 << 20

// ByKey is the Figure of a query that sorts by the rows' keys.
const ByKey = -1

// Query asks for one page of a listing.
type Query struct {
	Search        string // a part of any value of the key, whatever its case and accents. Whole values come first
	Figure        int    // the one to sort by, or ByKey. Ties go by key, ascending
	Descending    bool
	Offset, Limit int
}

// Page is the answer to a query.
type Page struct {
	Rows    []Row
	Count   int // of all rows that match
	Overall Row // their sums, and the listing's currency
}

// MixedError lists the currencies of a listing that cannot be ranked because it has several.
type MixedError []string

func (m MixedError) Error() string {
	return fmt.Sprintf("the orders are in %d currencies, which are never added together", len(m))
}

// Rank returns a page. It fails with a MixedError unless all of the listing's rows have one currency.
func (l *Listing) Rank(q Query) (Page, error) { return l.rank(q, deepest) }

func (l *Listing) rank(q Query, depth int) (Page, error) {
	q.Search = fold(q.Search)
	var after *mark
	for skip := q.Offset; ; {
		skipping := skip+q.Limit > depth && skip > 0
		wanted := skip + q.Limit
		if skipping {
			wanted = min(skip, depth)
		}
		best := newLeaders(wanted, l.Count, after)
		page, err := l.pass(q, best)
		if err != nil || q.Offset >= page.Count {
			return page, err
		}
		marks := best.trim()
		if skipping && len(marks) > 0 {
			after, skip = new(slices.MaxFunc(marks, compare)), skip-len(marks)
			continue
		}
		partition(marks, skip)
		marks = marks[min(skip, len(marks)):]
		slices.SortFunc(marks, compare)
		page.Rows, err = l.rowsAt(marks)
		return page, err
	}
}

// pass offers each row that matches to best, and counts and sums those rows.
func (l *Listing) pass(q Query, best *leaders) (page Page, err error) {
	sums, currencies := make([]packedSum, l.figures), map[string]bool{}
	first := 0 // the place of the block's first row
	wholeValue := valueEnd + q.Search + valueEnd
	err = l.blocks(func(b *block) error {
		for _, currency := range b.currencies {
			page.Overall.Currency, currencies[currency] = currency, true
		}
		if len(currencies) == 1 && strings.Contains(b.folded.all, q.Search) {
			for i := range b.rows() {
				if q.Search != "" && !strings.Contains(b.folded.at(i), q.Search) {
					continue
				}
				page.Count++
				for figure := range sums {
					b.addTo(&sums[figure], b.cells[figure][i])
				}
				m := markOf(&q, b, i, first+i)
				if q.Search != "" {
					values := b.folded.at(i) // no valueEnd stands before the first
					m.exact = strings.HasPrefix(values, wholeValue[len(valueEnd):]) || strings.Contains(values, wholeValue)
				}
				best.offer(m)
			}
		}
		first += b.rows()
		return nil
	})
	if err == nil && len(currencies) > 1 {
		return Page{}, MixedError(slices.Sorted(maps.Keys(currencies)))
	}
	for _, sum := range sums {
		page.Overall.Figures = append(page.Overall.Figures, sum.amount())
	}
	return page, err
}

// errEnough ends a reading of blocks early.
var errEnough = errors.New("no more rows are needed")

func (l *Listing) rowsAt(marks []mark) ([]Row, error) {
	rows, first, missing := make([]Row, len(marks)), 0, len(marks)
	err := l.blocks(func(b *block) error {
		for i, m := range marks {
			if at := int(m.place) - first; 0 <= at && at < b.rows() {
				rows[i] = b.row(at)
				missing--
			}
		}
		if first += b.rows(); missing == 0 {
			return errEnough
		}
		return nil
	})
	if errors.Is(err, errEnough) {
		err = nil
	}
	return rows, err
}

// mark stands for a row while rows are ranked. The least comes first, so a descending query negates the figure.
type mark struct {
	cell  int64         // the figure, packed
	odd   *order.Amount // in its place, a figure that cannot be packed
	place int32         // in the listing, which settles ties
	exact bool          // the search is one of its values, so it comes before the other matches
}

func markOf(q *Query, b *block, i, place int) mark {
	m := mark{cell: int64(place), place: int32(place)}
	if q.Figure != ByKey {
		if m.cell = b.cells[q.Figure][i]; m.cell >= firstOdd {
			if m.odd = new(b.unpack(m.cell)); q.Descending {
				*m.odd = order.Amount{}.Sub(*m.odd)
			}
		}
	}
	if q.Descending {
		m.cell = -m.cell
	}
	return m
}

func (m mark) amount() order.Amount {
	if m.odd != nil {
		return *m.odd
	}
	return millionths(m.cell)
}

func compare(a, b mark) int {
	switch {
	case a.exact && !b.exact:
		return -1
	case b.exact && !a.exact:
		return 1
	case a.odd != nil || b.odd != nil:
		return cmp.Or(a.amount().Cmp(b.amount()), int(a.place-b.place))
	case a.cell < b.cell:
		return -1
	case a.cell > b.cell:
		return 1
	}
	return int(a.place - b.place)
}

// leaders keeps the least marks that it is offered.
type leaders struct {
	wanted int
	marks  []mark
	// Marks up to after are on earlier pages. Those past worst have been beaten by enough others. Either may be nil.
	after, worst *mark
}

func newLeaders(wanted, expected int, after *mark) *leaders {
	l := &leaders{wanted: wanted, after: after}
	l.marks = make([]mark, 0, min(l.room(), expected))
	return l
}

// room is how many marks gather before a trim.
func (l *leaders) room() int { return max(2*l.wanted, blockRows) }

func (l *leaders) offer(m mark) {
	if l.worst != nil && compare(m, *l.worst) > 0 || l.after != nil && compare(m, *l.after) <= 0 {
		return
	}
	if l.marks = append(l.marks, m); len(l.marks) == l.room() {
		l.worst = new(slices.MaxFunc(l.trim(), compare))
	}
}

// trim drops all but the wanted marks, and returns those in any order.
func (l *leaders) trim() []mark {
	partition(l.marks, l.wanted)
	l.marks = l.marks[:min(l.wanted, len(l.marks))]
	return l.marks
}

// partition moves the n least marks to the front, in any order. No two are equal.
func partition(marks []mark, n int) {
	for n > 0 && n < len(marks) {
		// The pivot is the one of a sample that should lie nearest to n, so that one pass does most of the work.
		var sample [63]mark
		for i := range sample {
			sample[i] = marks[rand.IntN(len(marks))]
		}
		slices.SortFunc(sample[:], compare)
		pivot, less, at := sample[n*len(sample)/len(marks)], 0, 0
		for i, m := range marks {
			if sign := compare(m, pivot); sign <= 0 {
				if marks[i], marks[less] = marks[less], m; sign == 0 {
					at = less
				}
				less++
			}
		}
		if marks[at], marks[less-1] = marks[less-1], pivot; n < less {
			marks = marks[:less-1]
		} else {
			marks, n = marks[less:], n-less
		}
	}
}
