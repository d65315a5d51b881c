package oracle

import (
	"fmt"
	"slices"
	"strings"
)

// MaxCost is a row of the max-cost result. Amounts are kept as printed, so that their form is compared too.
type MaxCost struct {
	OrderID  string `json:"orderId"`
	GoodsID  string `json:"goodsId"`
	Cost     string `json:"cost"`
	Currency string `json:"currency,omitempty"`
}

// Total is a row of the address-totals result.
type Total struct {
	Address  string `json:"address"`
	Total    string `json:"total"`
	Orders   int64  `json:"orders"`
	Paid     string `json:"paid"`
	Refund   string `json:"refund"`
	Currency string `json:"currency,omitempty"`
	// Currencies stands in the place of the sums where the orders are in several.
	Currencies JSON `json:"currencies,omitempty"`
}

// JSON is a value as it was written, which unlike a json.RawMessage can be compared with ==.
type JSON string

// UnmarshalJSON keeps the text.
func (j *JSON) UnmarshalJSON(text []byte) error {
	*j = JSON(text)
	return nil
}

// Day is a row of the daily-totals result.
type Day struct {
	Day      string `json:"day"`
	Currency string `json:"currency"`
	Sums
}

// Sums is Total under a name that does not hide its field Total.
type Sums = Total

// Results holds the results, by their keys.
type Results struct {
	MaxCosts map[string]MaxCost
	Totals   map[string]Total
	Days     map[string]Day
}

// NewResults returns results with no rows.
func NewResults() Results {
	return Results{MaxCosts: map[string]MaxCost{}, Totals: map[string]Total{}, Days: map[string]Day{}}
}

// Diff returns nil if got equals want, and otherwise the first rows that differ.
func Diff(got, want Results) error {
	rows := slices.Concat(diff("address-totals", got.Totals, want.Totals), diff("max-cost", got.MaxCosts, want.MaxCosts), diff("daily-totals", got.Days, want.Days))
	if len(rows) == 0 {
		return nil
	}
	return fmt.Errorf("%d rows differ:\n%s", len(rows), strings.Join(rows[:min(len(rows), 8)], "\n"))
}

func diff[Row comparable](name string, got, want map[string]Row) []string {
	var rows []string
	for key, w := range want {
		if g, ok := got[key]; !ok {
			rows = append(rows, fmt.Sprintf("%s %q: missing, want %+v", name, key, w))
		} else if g != w {
			rows = append(rows, fmt.Sprintf("%s %q: got %+v, want %+v", name, key, g, w))
		}
	}
	for key, g := range got {
		if _, ok := want[key]; !ok {
			rows = append(rows, fmt.Sprintf("%s %q: got %+v, want no row", name, key, g))
		}
	}
	slices.Sort(rows)
	return rows
}
