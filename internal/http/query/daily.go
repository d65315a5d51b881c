package query

import (
	"cmp"
	"errors"
	"maps"
	"net/http"
	"slices"

	"github.com/ordertally/ordertally/internal/http/server"
	"github.com/ordertally/ordertally/internal/results/rank"
	"github.com/ordertally/ordertally/internal/results/view"
	"github.com/ordertally/ordertally/internal/tally"
	"github.com/ordertally/ordertally/pkg/order"
)

// periodLengths says how much of a date names its period.
var periodLengths = map[string]int{"day": len("2006-01-02"), "month": len("2006-01")}

type series struct {
	By      string   `json:"by"`
	Series  []object `json:"series"`
	Overall []object `json:"overall"` // of the series
	Undated []object `json:"undated"` // in no period

	// These are the whole pipeline's, whatever was asked for.
	Zone       string   `json:"zone"`
	Currencies []string `json:"currencies"`
	First      string   `json:"first"`
	Last       string   `json:"last"`

	AgeSeconds int `json:"ageSeconds,omitempty"`
}

func (s *handler) getDaily(w http.ResponseWriter, r *http.Request) error {
	answer := series{By: cmp.Or(r.URL.Query().Get("by"), "day"), Zone: s.aggregator.Pipeline.Daily}
	if answer.Zone == "" {
		return s.noDays()
	}
	if periodLengths[answer.By] == 0 {
		return problem{http.StatusBadRequest, errors.New("by must be day or month")}
	}
	within, err := s.scopeOf(r)
	if err != nil {
		return err
	}
	days, age, err := s.sums(r.Context(), scope{}.selection(tally.DailyTotals, "day"))
	if err != nil {
		return err
	}
	answer.describeCalendar(days)
	if address := r.URL.Query().Get("address"); address == "" {
		answer.AgeSeconds = age
	} else if days, err = s.daysAt(r, address); err != nil {
		return err
	}
	answer.addUp(days, within)
	server.JSON(w, http.StatusOK, answer)
	return nil
}

func (s *handler) daysAt(r *http.Request, address string) (days []rank.Row, err error) {
	chosen := scope{}.selection(tally.DailyTotals, "day")
	chosen.Scratch = s.Scratch
	if chosen.Equal[columnOf(chosen.Table, "address")], err = order.NormalizeAddress(address); err != nil {
		return nil, problem{http.StatusBadRequest, err}
	}
	err = s.aggregator.View.Read(func(snapshot view.Snapshot) (err error) {
		days, err = rank.All(r.Context(), snapshot, chosen)
		return err
	})
	return days, err
}

func (s *series) describeCalendar(days []rank.Row) {
	s.Currencies = []string{}
	for _, row := range days {
		s.Currencies = append(s.Currencies, row.Currency)
		if day := row.Key[0]; day != order.NoDay {
			s.First, s.Last = cmp.Or(s.First, day), day
		}
	}
	slices.Sort(s.Currencies)
	s.Currencies = slices.Compact(s.Currencies)
}

func (s *series) addUp(days []rank.Row, within scope) {
	periods, dated, undated := map[string]byCurrency{}, byCurrency{}, byCurrency{}
	for _, row := range days {
		if day := row.Key[0]; day == order.NoDay && within.hasCurrency(row.Currency) {
			undated.add(row.Currency, row.Figures)
		} else if within.has(day, row.Currency) {
			period := day[:periodLengths[s.By]]
			if periods[period] == nil {
				periods[period] = byCurrency{}
			}
			periods[period].add(row.Currency, row.Figures)
			dated.add(row.Currency, row.Figures)
		}
	}
	s.Series = []object{}
	for _, period := range slices.Sorted(maps.Keys(periods)) {
		s.Series = append(s.Series, periods[period].list(tally.DailyTotals, object{}.text("period", period))...)
	}
	s.Overall, s.Undated = dated.list(tally.DailyTotals, nil), undated.list(tally.DailyTotals, nil)
}
