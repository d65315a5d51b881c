package oracle

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
)

// FromRows returns the results that the rows of files or database tables stand for. The rows have no header.
func FromRows(maxCosts, totals, days [][]string) (Results, error) {
	results := NewResults()
	for _, row := range maxCosts {
		results.MaxCosts[row[0]] = MaxCost{OrderID: row[0], GoodsID: row[1], Cost: row[2]}
	}
	byAddress := map[string]map[string]Total{}
	for _, row := range totals {
		sums, err := sumsOf(row)
		if _, twice := byAddress[row[0]][row[5]]; err != nil || twice {
			return results, fmt.Errorf("the row %q is repeated, or has no number of orders", row)
		}
		if byAddress[row[0]] == nil {
			byAddress[row[0]] = map[string]Total{}
		}
		byAddress[row[0]][row[5]] = sums
	}
	for address, byCurrency := range byAddress {
		results.Totals[address] = combine(address, byCurrency)
	}
	for _, row := range days {
		sums, err := sumsOf(row[2:])
		if err != nil {
			return results, err
		}
		results.Days[strings.Join(row[:3], "|")] = Day{row[0], row[1], sums}
	}
	return results, nil
}

func sumsOf(row []string) (Total, error) {
	orders, err := strconv.ParseInt(row[2], 10, 64)
	return Total{Address: row[0], Total: row[1], Orders: orders, Paid: row[3], Refund: row[4]}, err
}

// InRows returns as much of the results as files and database tables hold: their max cost has no currency.
func (r Results) InRows() Results {
	costs := map[string]MaxCost{}
	for id, cost := range r.MaxCosts {
		cost.Currency = ""
		costs[id] = cost
	}
	r.MaxCosts = costs
	return r
}

// ByCurrency returns an address's rows in a file: one for each currency.
func (t Total) ByCurrency() (rows []Total) {
	if json.Unmarshal([]byte(t.Currencies), &rows) != nil {
		return []Total{t} // it has no list, since it has only one currency
	}
	for i := range rows {
		rows[i].Address = t.Address
	}
	return rows
}
