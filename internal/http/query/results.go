package query

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/ordertally/ordertally/internal/http/server"
	"github.com/ordertally/ordertally/internal/results/rank"
	"github.com/ordertally/ordertally/internal/tally"
	"github.com/ordertally/ordertally/pkg/order"
)

var (
	kindNames = map[tally.Kind]string{tally.Text: "text", tally.Money: "amount", tally.Count: "count"}

	// ownParameters are not filters. A column with such a name is filtered as "where.NAME", as any column may be.
	ownParameters = []string{"by", "from", "to", "q", "sort", "order", "offset", "limit"}

	// periodExamples shows how from and to name each kind of period. An hour goes without its offset from UTC.
	periodExamples = map[string]string{
		"hour": "2026-03-31T09:00", "day": "2026-03-31", "week": "2026-W14", "month": "2026-03", "year": "2026",
	}
	digit = regexp.MustCompile(`[0-9]`)
)

type resultColumn struct {
	Name string `json:"name"`
	Kind string `json:"kind"`
}

type resultSummary struct {
	Name    string         `json:"name"`
	Columns []resultColumn `json:"columns"`
	By      []string       `json:"by,omitempty"` // of a tally
	Zone    string         `json:"zone,omitempty"`
	Filling bool           `json:"filling,omitempty"`
}

type resultPage struct {
	Rows []object `json:"rows"`
	rankedPage
	Filling bool `json:"filling,omitempty"`
}

type currencyList struct {
	Currencies []object `json:"currencies"`
	AgeSeconds int      `json:"ageSeconds,omitempty"`
	Filling    bool     `json:"filling,omitempty"`
}

// filling reports whether a result still lacks some of the stored orders.
func filling(table *tally.Table) bool { return table.Tally != nil && table.Tally.Filling }

func (s *handler) listResults(w http.ResponseWriter, _ *http.Request) error {
	var results []resultSummary
	for _, table := range s.aggregator.View.Pipeline().Results {
		summary := resultSummary{Name: table.Name, Filling: filling(table)}
		for _, column := range table.Columns {
			summary.Columns = append(summary.Columns, resultColumn{column.Member, kindNames[column.Kind]})
		}
		if table.Tally != nil {
			summary.By = table.Tally.By
		}
		if table.Timed {
			summary.Zone = cmp.Or(table.Tally.Zone, s.aggregator.Pipeline.Daily)
		}
		results = append(results, summary)
	}
	server.JSON(w, http.StatusOK, map[string][]resultSummary{"results": results})
	return nil
}

func (s *handler) tallyOf(r *http.Request) (*tally.Table, error) {
	var names []string
	for _, table := range s.aggregator.View.Pipeline().Results {
		if table.Tally != nil && table.Name == r.PathValue("name") {
			return table, nil
		} else if table.Tally != nil {
			names = append(names, table.Name)
		}
	}
	return nil, problem{http.StatusNotFound, fmt.Errorf(
		"there is no tally %.60q: this pipeline has %s", r.PathValue("name"), strings.Join(names, ", "))}
}

func (s *handler) getResult(w http.ResponseWriter, r *http.Request) error {
	table, err := s.tallyOf(r)
	if err != nil {
		return err
	}
	chosen, err := selectionOf(table, r.URL.Query())
	if err != nil {
		return problem{http.StatusBadRequest, err}
	}
	rows, about, err := s.search(r, chosen)
	if err == nil {
		server.JSON(w, http.StatusOK, resultPage{rows, about, filling(table)})
	}
	return err
}

func (s *handler) getCurrencies(w http.ResponseWriter, r *http.Request) error {
	table, err := s.tallyOf(r)
	if err != nil {
		return err
	}
	if err := refusePeriod(r); err != nil {
		return err
	}
	rows, age, err := s.sums(r.Context(), rank.Selection{Table: table})
	if err != nil {
		return err
	}
	sums := byCurrency{}
	for _, row := range rows {
		sums.add(row.Currency, row.Figures)
	}
	server.JSON(w, http.StatusOK, currencyList{sums.list(table, nil), age, filling(table)})
	return nil
}

// selectionOf reads a request's by, from, to and filters.
func selectionOf(table *tally.Table, parameters url.Values) (chosen rank.Selection, err error) {
	chosen = rank.Select(table)
	if by := parameters.Get("by"); by != "" {
		groupable := chosen.By
		chosen.By = nil
		for name := range strings.SplitSeq(by, ",") {
			column := columnOf(table, name)
			if !slices.Contains(groupable, column) || slices.Contains(chosen.By, column) {
				return chosen, fmt.Errorf("by must list some of %s, each once and without currency", strings.Join(table.Tally.By, ", "))
			}
			chosen.By = append(chosen.By, column)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(parameters)) {
		if slices.Contains(ownParameters, name) {
			continue
		}
		column, normalize := columnOf(table, strings.TrimPrefix(name, "where.")), order.NormalizeAddress
		if column < 0 || table.Columns[column].Kind != tally.Text {
			return chosen, fmt.Errorf("%.60q is neither a parameter nor a column that %s is grouped by", name, table.Name)
		} else if _, again := chosen.Equal[column]; again || len(parameters[name]) > 1 {
			return chosen, fmt.Errorf("%s can have only one value", name)
		} else if column == table.CurrencyColumn {
			normalize = order.NormalizeCurrency
		}
		if chosen.Equal[column], err = normalize(parameters.Get(name)); err != nil {
			return chosen, fmt.Errorf("%s: %w", name, err)
		}
	}
	from, to := parameters.Get("from"), parameters.Get("to")
	if err := cmp.Or(checkPeriod(table, "from", from), checkPeriod(table, "to", to), checkRange(from, to)); err != nil {
		return chosen, err
	}
	if chosen.From = from; to != "" {
		chosen.To = to + "~" // sorts after an hour's offset
	}
	return chosen, nil
}

func checkPeriod(table *tally.Table, name, text string) error {
	if text == "" {
		return nil
	} else if !table.Timed {
		return errors.New("from and to need a tally that goes by time")
	}
	period := table.Columns[table.PeriodColumn()].Member
	if example := periodExamples[period]; digit.ReplaceAllString(text, "0") != digit.ReplaceAllString(example, "0") {
		return fmt.Errorf("%s must name the %s, such as %s, and %.40q does not", name, period, example, text)
	}
	return nil
}
