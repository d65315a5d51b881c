//go:build failpoints && linux

package chaos

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/ordertally/ordertally/internal/testkit/cases"
	"github.com/ordertally/ordertally/internal/testkit/oracle"
)

// ownTally is a user's tally of the joined orders, or of their lines.
type ownTally struct {
	name, from string
	by, sum    []string
}

var shopTallies = []ownTally{
	{"by-payment", "orders", []string{"day", "payment"}, []string{"total", "refund"}},
	{"goods", "lines", []string{"goods-id", "home"}, []string{"cost"}},
}

func talliesFile(tallies []ownTally) (text string) {
	for _, d := range tallies {
		text += fmt.Sprintf("%s: {from: %s, by: [%s], sum: [%s]}\n", d.name, d.from, strings.Join(d.by, ", "), strings.Join(d.sum, ", "))
	}
	return text
}

func (d ownTally) columns() []string { return slices.Concat(d.by, []string{"currency", d.from}, d.sum) }

func (d ownTally) header() []string {
	return strings.Fields(strings.ReplaceAll(strings.Join(d.columns(), " "), "-", "_"))
}

func (r *round) tallyTopic(d ownTally) string { return r.prefix + ".tally." + d.name }

// naiveTallies writes out every order and every line with all of its values, and adds them up.
func naiveTallies(tallies []ownTally, orders []labelled, all *oracle.Oracle) cases.Results {
	facts, byID := map[string][]map[string]string{}, map[string]map[string]string{}
	for _, o := range orders {
		fact := map[string]string{"address": o.Address, "payment": o.payment, "home": o.home, "currency": o.Currency, "total": o.Total, "refund": o.Refund}
		if !o.CreatedAt.IsZero() {
			fact["day"] = o.CreatedAt.In(all.Zone).Format(time.DateOnly)
		}
		facts["orders"], byID[o.ID] = append(facts["orders"], fact), fact
	}
	for _, line := range all.Lines() {
		if fact := maps.Clone(byID[line.OrderID]); fact != nil {
			fact["goods-id"], fact["cost"], fact["currency"] = line.GoodsID, line.Cost, cmp.Or(line.Currency, fact["currency"])
			facts["lines"] = append(facts["lines"], fact)
		}
	}
	results := cases.Results{}
	for _, d := range tallies {
		results[d.name] = d.addUp(facts[d.from])
	}
	return results
}

func (d ownTally) addUp(facts []map[string]string) [][]string {
	groups := map[string][]map[string]string{}
	for _, fact := range facts {
		key := ""
		for _, name := range d.by {
			key += cmp.Or(fact[name], "(none)") + "\x00"
		}
		groups[key+fact["currency"]] = append(groups[key+fact["currency"]], fact)
	}
	rows := [][]string{d.header()}
	for key, group := range groups {
		row := append(strings.Split(key, "\x00"), fmt.Sprint(len(group)))
		for _, name := range d.sum {
			sum := decimal.Zero
			for _, fact := range group {
				sum = sum.Add(decimal.RequireFromString(fact[name]))
			}
			row = append(row, sum.String())
		}
		rows = append(rows, row)
	}
	return rows
}

// rowsOf returns what a value of the tally's topic stands for: a row for each currency.
func (d ownTally) rowsOf(value []byte) (rows [][]string) {
	type members = map[string]json.RawMessage
	var group members
	var several struct{ Currencies []members }
	must(0, errors.Join(json.Unmarshal(value, &group), json.Unmarshal(value, &several)))
	if several.Currencies == nil {
		several.Currencies = []members{nil}
	}
	for _, sums := range several.Currencies {
		maps.Copy(group, sums)
		var row []string
		for _, name := range d.columns() {
			member := group[name]
			text := string(member)
			_ = json.Unmarshal(member, &text) // a count stays as it is written
			row = append(row, text)
		}
		rows = append(rows, row)
	}
	return rows
}

func (r *round) compareTallies(want cases.Results) error {
	files, err := cases.ReadResults(r.path("out"))
	if err = errors.Join(err, cases.Diff(files, want)); err != nil {
		return fmt.Errorf("the files of the tallies: %w", err)
	}
	topics := cases.Results{}
	for _, d := range r.tallies {
		groups := map[string][]byte{}
		for _, record := range r.Read(r.tallyTopic(d)) {
			groups[string(record.Key)] = record.Value
		}
		topics[d.name] = [][]string{d.header()}
		for _, value := range groups {
			if value != nil {
				topics[d.name] = append(topics[d.name], d.rowsOf(value)...)
			}
		}
	}
	if err := cases.Diff(topics, want); err != nil {
		return fmt.Errorf("the topics of the tallies: %w", err)
	}
	return nil
}

// declare writes the file that `aggregator tallies` is given.
func (r *round) declare(tallies ...ownTally) {
	r.tallies = tallies
	must(0, os.WriteFile(r.path("tallies.yaml"), []byte(talliesFile(tallies)), 0o600))
}
