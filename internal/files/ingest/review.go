package ingest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ordertally/ordertally/internal/files/mapping"
	"github.com/ordertally/ordertally/internal/files/records"
	"github.com/ordertally/ordertally/pkg/order"
)

const shownBadRows, shownAddresses = 3, 3

// Review is what files come to as they are mapped, before anything is published.
type Review struct {
	Problem  string              `json:"problem,omitempty"` // why they cannot be read this way
	Summary  Summary             `json:"rows"`
	Totals   []Total             `json:"totals"` // one for each currency
	Items    int64               `json:"items"`
	Warnings []string            `json:"warnings"`
	Fields   []*mapping.Question `json:"fields"`
}

// Total is the orders of one currency, or of one address in it.
type Total struct {
	Name   string       `json:"name"`
	Total  order.Amount `json:"total"`
	Orders int64        `json:"orders"`
	Top    []Total      `json:"top,omitempty"` // the addresses with the most money
}

// Review reads the files once, and holds a small record of each order.
func (j *Job) Review() (Review, error) {
	type version struct {
		place [2]string // currency and address
		total order.Amount
		at    time.Time
		gone  bool
	}
	r, latest := Review{Totals: []Total{}, Warnings: []string{}, Fields: j.changes()}, map[string]version{}
	defer j.sources.screen.Clear()
	visit := func(row *records.Row) {
		if r.Summary.add(row); row.Err != nil && r.Summary.Rejected <= shownBadRows {
			r.Warnings = append(r.Warnings, fmt.Sprintf("%s:%d: %v", row.File, row.Line, row.Err))
		}
		for _, o := range row.Orders {
			if o.UpdatedAt.IsZero() || !o.UpdatedAt.Before(latest[o.ID].at) {
				latest[strings.Clone(o.ID)] = version{[2]string{strings.Clone(o.Currency), strings.Clone(o.Address)}, o.Total, o.UpdatedAt, o.Deleted && !j.options.Delete}
			}
		}
		for _, item := range row.Items {
			if !item.Deleted {
				r.Items++
			}
		}
	}
	notes, err := j.batch.Read(func(row *records.Row) error { visit(row); return nil })
	j.rehearseRepairs(visit)
	r.Warnings, r.Summary.Mappings = append(r.Warnings, notes...), j.batch.Mappings()
	places := map[[2]string]Total{}
	for _, v := range latest {
		if t := places[v.place]; !v.gone {
			places[v.place] = Total{Name: v.place[1], Total: t.Total.Add(v.total), Orders: t.Orders + 1}
		}
	}
	currencies := map[string]Total{}
	for place, t := range places {
		sum := currencies[place[0]]
		top := append(sum.Top, t)
		slices.SortFunc(top, func(a, b Total) int { return cmp.Or(b.Total.Cmp(a.Total), strings.Compare(a.Name, b.Name)) })
		currencies[place[0]] = Total{place[0], sum.Total.Add(t.Total), sum.Orders + t.Orders, top[:min(len(top), shownAddresses)]}
	}
	for _, name := range slices.Sorted(maps.Keys(currencies)) {
		r.Totals = append(r.Totals, currencies[name])
	}
	return r, err
}
