package query

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/ordertally/ordertally/internal/results/rank"
	"github.com/ordertally/ordertally/internal/results/view"
	"github.com/ordertally/ordertally/internal/tally"
	"github.com/ordertally/ordertally/pkg/order"
)

const (
	largestPage   = 1000
	largestOffset = 100_000_000

	// largestListing is in bytes. More rows than that holds are ranked from the disk.
	largestListing = 96 << 20
	// A search for a deep page holds up to 48 MiB.
	mostSearches = 2
)

// rankedPage is what an answer has beside its rows.
type rankedPage struct {
	Count      int     `json:"count"`
	Offset     int     `json:"offset"`
	Limit      int     `json:"limit"`
	Overall    object  `json:"overall"`
	Currency   *string `json:"currency,omitempty"` // of every figure
	AgeSeconds int     `json:"ageSeconds,omitempty"`
}

func pageOf(r *http.Request) (offset, limit int, err error) {
	limit, limitErr := number(r, "limit", 100, 1, largestPage)
	offset, offsetErr := number(r, "offset", 0, 0, largestOffset)
	return offset, limit, cmp.Or(limitErr, offsetErr)
}

// search answers a request's q, sort, order, offset and limit from a selection's rows.
func (s *handler) search(r *http.Request, chosen rank.Selection) (rows []object, about rankedPage, err error) {
	q, err := queryOf(r, &chosen)
	if err != nil {
		return nil, about, problem{http.StatusBadRequest, err}
	}
	page, age, err := s.rank(r.Context(), chosen, q)
	if mixed, is := errors.AsType[rank.MixedError](err); is {
		err = problem{http.StatusBadRequest, fmt.Errorf(
			"%w: choose one with currency=, such as one of %q", mixed, []string(mixed[:min(len(mixed), 20)]))}
	}
	if err != nil {
		return nil, about, err
	}
	rows = []object{}
	for _, row := range page.Rows {
		rows = append(rows, object{}.key(chosen, row).figures(chosen.Table, row.Figures))
	}
	currency := cmp.Or(page.Overall.Currency, chosen.Equal[chosen.Table.CurrencyColumn])
	overall := object{}.figures(chosen.Table, page.Overall.Figures)
	return rows, rankedPage{page.Count, q.Offset, q.Limit, overall, &currency, age}, nil
}

// queryOf reads the parameters of a search. To sort by a text column, it moves that to the front of the selection's.
func queryOf(r *http.Request, chosen *rank.Selection) (q rank.Query, err error) {
	parameters, figures := r.URL.Query(), rank.Figures(chosen.Table)
	var sortable []string
	for _, column := range chosen.By {
		sortable = append(sortable, chosen.Table.Columns[column].Member)
	}
	for _, column := range figures {
		sortable = append(sortable, column.Member)
	}
	usual := max(0, slices.IndexFunc(figures, func(c tally.Column) bool { return c.Kind == tally.Money }))
	at := slices.Index(sortable, cmp.Or(parameters.Get("sort"), figures[usual].Member))
	if at < 0 {
		return q, fmt.Errorf("sort must be one of %s", strings.Join(sortable, ", "))
	}
	if q.Figure = at - len(chosen.By); q.Figure < 0 {
		q.Figure, chosen.By = rank.ByKey, slices.Concat(chosen.By[at:at+1], chosen.By[:at], chosen.By[at+1:])
		chosen.Alphabetical = true
	}
	switch direction := parameters.Get("order"); direction {
	case "":
		q.Descending = q.Figure != rank.ByKey
	case "asc", "desc":
		q.Descending = direction == "desc"
	default:
		return q, errors.New("order must be asc or desc")
	}
	if q.Search = strings.TrimSpace(parameters.Get("q")); q.Search != "" {
		if q.Search, err = order.NormalizeAddress(q.Search); err != nil {
			return q, fmt.Errorf("q must be text such as an address holds: %w", err)
		}
	}
	q.Offset, q.Limit, err = pageOf(r)
	return q, err
}

// rank returns a page, and how many seconds it may be behind the view.
func (s *handler) rank(ctx context.Context, chosen rank.Selection, q rank.Query) (rank.Page, int, error) {
	chosen.Scratch = s.Scratch
	listing, age, err := s.listings.get(ctx, recipe[*rank.Listing]{chosen.String(), chosen,
		func(ctx context.Context, snapshot view.Snapshot) (*rank.Listing, int, error) {
			listing, err := rank.Load(ctx, snapshot, chosen, largestListing)
			if errors.Is(err, rank.ErrTooLarge) {
				return nil, 0, nil
			} else if err != nil {
				return nil, 0, err
			}
			return listing, listing.Bytes, nil
		}})
	if err != nil {
		return rank.Page{}, 0, err
	}
	if listing == nil {
		return s.diskPages.get(ctx, recipe[rank.Page]{fmt.Sprintf("%s %#v", chosen, q), chosen,
			func(ctx context.Context, snapshot view.Snapshot) (rank.Page, int, error) {
				page, err := rank.Open(ctx, snapshot, chosen).Rank(q)
				return page, 0, err
			}})
	}
	if err := s.searches.Take(ctx); err != nil {
		return rank.Page{}, 0, err
	}
	defer s.searches.Release()
	page, err := listing.Rank(q)
	return page, age, err
}

// sums returns all groups of a selection that has few, and how many seconds they may be behind the view.
func (s *handler) sums(ctx context.Context, chosen rank.Selection) ([]rank.Row, int, error) {
	chosen.Scratch = s.Scratch
	return s.summaries.get(ctx, recipe[[]rank.Row]{chosen.String(), chosen,
		func(ctx context.Context, snapshot view.Snapshot) ([]rank.Row, int, error) {
			rows, err := rank.All(ctx, snapshot, chosen)
			return rows, 0, err
		}})
}
