package query

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/ordertally/ordertally/internal/results/rank"
	"github.com/ordertally/ordertally/internal/tally"
	"github.com/ordertally/ordertally/pkg/order"
)

// noDays says that the pipeline has no daily totals, and how to get them on this kind of server.
func (s *handler) noDays() problem {
	advice := "stop every aggregator, run `aggregator reset --yes --daily ZONE`, and start them again"
	if s.Ingest { // only `ordertally serve` takes orders too, and its broker stops with it
		advice = "stop `ordertally serve` and start it again with --daily ZONE. With --data, it counts the stored orders again"
	}
	return problem{http.StatusBadRequest, errors.New("days and periods need daily totals, and this pipeline has none: " + advice)}
}

// refusePeriod is for the routes that answer for all time, whose figures must not be taken for a period's.
func refusePeriod(r *http.Request) error {
	if query := r.URL.Query(); query.Get("from") == "" && query.Get("to") == "" {
		return nil
	}
	return problem{http.StatusBadRequest, errors.New(
		"this route answers for all time, so it takes no from or to: with daily totals, /v1/addresses and /v1/daily do")}
}

// scope is the days and the currency that a request for addresses, days or orders asks for. The zero value is everything.
type scope struct {
	from, to    string // inclusive; blank for no bound
	currency    string
	oneCurrency bool // since blank is a currency too: that of the orders that name none
}

func (s *handler) scopeOf(r *http.Request) (scope, error) {
	query := r.URL.Query()
	currency, err := order.NormalizeCurrency(query.Get("currency"))
	within := scope{query.Get("from"), query.Get("to"), currency, query.Has("currency")}
	err = cmp.Or(checkDate("from", within.from), checkDate("to", within.to), checkRange(within.from, within.to), err)
	if err != nil {
		return within, problem{http.StatusBadRequest, err}
	}
	if within.hasPeriod() && s.aggregator.Pipeline.Daily == "" {
		return within, s.noDays()
	}
	return within, nil
}

func checkDate(name, text string) error {
	if _, err := time.Parse(time.DateOnly, text); err != nil && text != "" {
		return fmt.Errorf("%s must be a date of the calendar, such as 2026-03-31, and %.40q is not", name, text)
	}
	return nil
}

func checkRange(from, to string) error {
	if to != "" && from > to {
		return fmt.Errorf("from must be no later than to, and %s is after %s", from, to)
	}
	return nil
}

func (s scope) hasPeriod() bool { return s.from != "" || s.to != "" }

func (s scope) hasCurrency(currency string) bool { return !s.oneCurrency || currency == s.currency }

func (s scope) has(day, currency string) bool {
	if !s.hasPeriod() {
		return s.hasCurrency(currency)
	}
	return s.hasCurrency(currency) && day != order.NoDay && day >= s.from && (s.to == "" || day <= s.to)
}

// selection chooses the scope's rows of a tally, summed by one column.
func (s scope) selection(table *tally.Table, by string) rank.Selection {
	chosen := rank.Select(table)
	chosen.By, chosen.From, chosen.To = []int{columnOf(table, by)}, s.from, s.to
	if s.oneCurrency {
		chosen.Equal[table.CurrencyColumn] = s.currency
	}
	return chosen
}

// columnOf returns the place of the column with a name in JSON, or -1.
func columnOf(table *tally.Table, member string) int {
	return slices.IndexFunc(table.Columns, func(c tally.Column) bool { return c.Member == member })
}
