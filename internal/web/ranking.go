package web

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/ordertally/ordertally/internal/resultfile"
	"github.com/ordertally/ordertally/pkg/order"
)

const (
	// A ranking keeps at least shallowest rows, so that the next pages need no scan, and at most deepest.
	shallowest = 1000
	deepest    = 100_000
	// staleFactor keeps scanning under a tenth of a core: a ranking is used for that many times as long as it took.
	staleFactor = 10
	quickScan   = 10 * time.Millisecond
)

var sortKeys = map[string]func(a, b order.AddressTotal) int{
	"address": func(a, b order.AddressTotal) int { return strings.Compare(a.Address, b.Address) },
	"total":   func(a, b order.AddressTotal) int { return a.Total.Cmp(b.Total) },
	"orders":  func(a, b order.AddressTotal) int { return cmp.Compare(a.Orders, b.Orders) },
	"paid":    func(a, b order.AddressTotal) int { return a.Paid.Cmp(b.Paid) },
	"refund":  func(a, b order.AddressTotal) int { return a.Refund.Cmp(b.Refund) },
}

type sorting struct {
	key        string
	descending bool
}

func (s sorting) compare() func(a, b order.AddressTotal) int {
	byKey := sortKeys[s.key]
	return func(a, b order.AddressTotal) int {
		sign := byKey(a, b)
		if s.descending {
			sign = -sign
		}
		return cmp.Or(sign, strings.Compare(a.Address, b.Address))
	}
}

type overall struct {
	Total  order.Amount `json:"total"`
	Orders int64        `json:"orders"`
	Paid   order.Amount `json:"paid"`
	Refund order.Amount `json:"refund"`
}

// ranked is the first rows in some order, and the sums of all.
type ranked struct {
	rows    []order.AddressTotal
	count   int
	overall overall

	offsets   []int64
	goodUntil time.Time
}

// ranking shares scans of the addresses between requests.
type ranking struct {
	mu   sync.Mutex
	last map[sorting]ranked
}

// first returns at least the first n rows, if there are as many.
func (r *ranking) first(n int, by sorting, result resultfile.Result[order.AddressTotal]) (ranked, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	last, known := r.last[by]
	if known && len(last.rows) >= min(n, last.count) && (slices.Equal(last.offsets, result.Offsets) || time.Now().Before(last.goodUntil)) {
		return last, nil
	}
	began, compare := time.Now(), by.compare()
	n = max(n, shallowest)
	next := ranked{rows: []order.AddressTotal{}, offsets: result.Offsets}
	trim := func() {
		slices.SortFunc(next.rows, compare)
		next.rows = next.rows[:min(n, len(next.rows))]
	}
	for row, err := range result.Rows {
		if err != nil {
			return ranked{}, err
		}
		sum := next.overall
		next.overall = overall{sum.Total.Add(row.Total), sum.Orders + row.Orders, sum.Paid.Add(row.Paid), sum.Refund.Add(row.Refund)}
		// After the first trim, the nth row is the one to beat.
		if next.count++; next.count <= 2*n || compare(row, next.rows[n-1]) < 0 {
			if next.rows = append(next.rows, row); len(next.rows) == 2*n {
				trim()
			}
		}
	}
	trim()
	if took := time.Since(began); took > quickScan && next.count > shallowest {
		next.goodUntil = time.Now().Add(staleFactor * took)
	}
	if r.last == nil {
		r.last = map[sorting]ranked{}
	}
	r.last[by] = next
	return next, nil
}
