package tally_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shopspring/decimal"

	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/source"
	"github.com/ordertally/ordertally/internal/tally"
	"github.com/ordertally/ordertally/internal/testkit/cases"
	"github.com/ordertally/ordertally/internal/testkit/workload"
	"github.com/ordertally/ordertally/pkg/order"
)

func withTallies(features pipeline.Features, file string) pipeline.Features {
	for _, d := range parseTallies(file) {
		features.Declare(d)
	}
	return features
}

func parseTallies(file string) []tally.Declaration {
	tallies, err := source.ParseTallies("tallies.yaml", []byte(file))
	if err != nil {
		panic(err)
	}
	return tallies.List
}

var ownTallies = parseTallies(`
by-channel: {by: [channel, address], sum: [total, tax]}
hourly: {by: hour, sum: total, timezone: Europe/Berlin}
goods: {from: lines, by: [goods-id, channel], sum: [cost, quantity, tax]}
daily-lines: {from: lines, by: [day, address], sum: cost, timezone: America/New_York}`)

// store sends orders and items in the product's own JSON, and remembers what should count.
type store struct {
	*model
	orders map[string]order.Order
	items  map[string]map[string]order.Item // by order and lineId
}

func (s *store) line() order.Line {
	r := s.random
	line := order.Line{GoodsID: fmt.Sprint(r.IntN(3)), Cost: s.amount(), Quantity: s.amount()}
	if r.IntN(3) == 0 {
		line.Labels, line.Amounts = map[string]string{"channel": "of the line"}, map[string]order.Amount{"tax": s.amount()}
	}
	return line
}

func (s *store) amount() order.Amount { return order.NewAmount(decimal.New(s.random.Int64N(40)-5, -1)) }

func (s *store) change() {
	r := s.random
	pick := func(values ...string) string { return values[r.IntN(len(values))] }
	id := fmt.Sprint(r.IntN(1 + r.IntN(60)))
	send := func(input int, value []byte) { s.send(input, int32(len(id)+int(id[0])), []byte(id), value) }
	switch event := r.IntN(100); {
	case event < 5:
		delete(s.orders, id)
		send(orders, nil)
	case event < 6:
		delete(s.items, id)
		send(items, nil)
	case event < 35:
		clocksGoBack := time.Date(2026, 10, 25, 1, 0, 0, 0, time.UTC)
		o := order.Order{
			ID: id, Total: s.amount(), Address: pick("a|b", `"a"`, "a"), Currency: pick("", "EUR"), CreatedAt: clocksGoBack.Add(time.Duration(r.IntN(8)-3) * time.Hour),
			Labels: map[string]string{"channel": pick("", "web", "web|a", `"`)}, Amounts: map[string]order.Amount{"tax": s.amount()},
		}
		for range r.IntN(3) {
			o.Items = append(o.Items, s.line())
		}
		s.orders[id] = o
		send(orders, o.AppendJSON(nil))
	default:
		l := s.line()
		it := order.Item{
			OrderID: id, LineID: fmt.Sprint(r.IntN(60)), GoodsID: l.GoodsID, Cost: l.Cost, Quantity: l.Quantity, Labels: l.Labels, Amounts: l.Amounts, Replaces: event == 35,
		}
		if it.Replaces || s.items[id] == nil {
			s.items[id] = map[string]order.Item{}
		}
		s.items[id][it.LineID] = it
		send(items, it.AppendJSON(nil))
	}
}

// naive computes a tally's rows from all that should count.
func (s *store) naive(d tally.Declaration) [][]string {
	sums := map[string][]decimal.Decimal{}
	add := func(o order.Order, l order.Line) {
		zone, _ := time.LoadLocation(d.Zone) // the file has been checked
		text := map[string]string{"address": o.Address, "goods-id": l.GoodsID, "channel": cmp.Or(l.Labels["channel"], o.Labels["channel"])}
		if !o.CreatedAt.IsZero() {
			text["hour"], text["day"] = o.CreatedAt.In(zone).Format("2006-01-02T15:00-07:00"), o.CreatedAt.In(zone).Format(time.DateOnly)
		}
		amounts := map[string]order.Amount{"total": o.Total, "tax": o.Amounts["tax"], "cost": l.Cost, "quantity": l.Quantity}
		if d.OfLines() {
			amounts["tax"] = l.Amounts["tax"]
		}
		key := ""
		for _, name := range d.By {
			key += cmp.Or(text[name], "(none)") + "\n"
		}
		if key += o.Currency; sums[key] == nil {
			sums[key] = make([]decimal.Decimal, 1+len(d.Sum))
		}
		sums[key][0] = sums[key][0].Add(decimal.New(1, 0))
		for i, name := range d.Sum {
			sums[key][1+i] = sums[key][1+i].Add(amounts[name].Decimal())
		}
	}
	for _, o := range s.orders {
		if !d.OfLines() {
			add(o, order.Line{})
		}
		for i := 0; i < len(o.Items) && d.OfLines(); i++ {
			add(o, o.Items[i])
		}
	}
	for id, all := range s.items {
		for _, it := range all {
			if d.OfLines() {
				add(s.orders[id], order.Line{GoodsID: it.GoodsID, Cost: it.Cost, Quantity: it.Quantity, Labels: it.Labels, Amounts: it.Amounts})
			}
		}
	}
	header := strings.Join(slices.Concat(d.By, []string{"currency", cmp.Or(d.From, "orders")}, d.Sum), " ")
	rows := [][]string{strings.Fields(strings.ReplaceAll(header, "-", "_"))}
	for key, figures := range sums {
		row := strings.Split(key, "\n")
		for _, figure := range figures {
			row = append(row, figure.String())
		}
		rows = append(rows, row)
	}
	return rows
}

func (s *store) expect() {
	s.t.Helper()
	s.results()
	want := cases.Results{}
	for _, d := range s.features.Tallies {
		want[d.Name] = s.naive(d)
	}
	if err := cases.Diff(s.resultRows(), want); err != nil {
		s.t.Fatal(err)
	}
}

// toggle drops a tally if the pipeline has it, and else adds it.
func (m *model) toggle(d tally.Declaration) {
	features := m.features
	features.Tallies = slices.DeleteFunc(slices.Clone(features.Tallies), func(other tally.Declaration) bool { return other.Name == d.Name })
	if features.SameTallies(m.features) {
		features.Declare(d)
	}
	m.amend(features)
}

func TestTalliesThatComeAndGoEqualANaiveCount(t *testing.T) {
	first := workload.Seed(t, 1)
	for seed := first; seed < first+20; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s := &store{newModel(t, seed, 1+int(seed%5), pipeline.Features{Needs: tally.Needs{Lines: true}}), map[string]order.Order{}, map[string]map[string]order.Item{}}
			for range 1200 {
				switch event := s.random.IntN(200); {
				case event < 1:
					s.expect()
				case event < 5:
					s.toggle(ownTallies[s.random.IntN(len(ownTallies))])
				case event < 15+int(seed%3)*30:
					s.step(s.random.IntN(len(s.states)))
				default:
					s.change()
				}
			}
			s.expect()
		})
	}
}

func TestAFileOfTalliesIsRefusedWithItsLine(t *testing.T) {
	var many string
	for i := range tally.MaxTallies + 1 {
		many += fmt.Sprintf("t%d: {by: a}\n", i)
	}
	for file, want := range map[string]string{
		"a:\n  by:\n    - x\n    - total":    `t.yaml:4: tally a: a tally of orders cannot have "total" in by`,
		"a:\n  by: x\n  sum: [cost]":         `t.yaml:3: tally a: a tally of orders cannot have "cost" in sum`,
		"a: {by: goods-id}":                  `cannot have "goods-id" in by`,
		"a: {from: lines, by: x, sum: paid}": `a tally of lines cannot have "paid" in sum`,
		"a: {by: [day, month]}":              "only one of hour, day",
		"a: {by: [a, b, c, d, e, f, g]}":     "from 1 to 6 names",
		"a: {by: [x-y, x_y]}":                "the column x_y would be there twice",
		"a: {by: currency}":                  "by currency already",
		"a: {by: day, timezone: Mars}":       `t.yaml:1: timezone "Mars" is not a zone`,
		"a: {by: x}\nBest Sellers: {by: x}":  `t.yaml:2: tally Best Sellers: "Best Sellers" cannot name a topic`,
		"max_cost: {by: x}":                  "the name of a built-in result",
		"a-b: {by: x}\na_b: {by: x}":         "t.yaml:2: tally a_b: another tally would have the same table",
		many:                                 "t.yaml:33: tally t32: a pipeline can have at most 32",
	} {
		if _, err := source.ParseTallies("t.yaml", []byte(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %s", file, err, want)
		}
	}
}
