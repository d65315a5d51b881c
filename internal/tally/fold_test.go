package tally_test

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/ordertally/ordertally/internal/murmur2"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/tally"
	"github.com/ordertally/ordertally/internal/testkit/oracle"
	"github.com/ordertally/ordertally/internal/testkit/workload"
	"github.com/ordertally/ordertally/pkg/order"
)

func TestFoldEqualsOracle(t *testing.T) {
	first := workload.Seed(t, 1)
	for seed := first; seed < first+90; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			shards, placement, withRows := int32(1+seed%7), seed%3, seed%2 == 0
			m, want := newModel(t, seed, int(shards), withSource(map[bool]string{true: workload.RowsSource}[withRows])), oracle.New()
			place := func(id string) int32 {
				id, _ = order.NormalizeID(id)
				return []int32{murmur2.Partition(id, shards), murmur2.Partition(id+"elsewhere", shards), m.random.Int32N(shards)}[placement]
			}
			config := workload.Config{Seed: seed, IDs: 5 + int(seed%60), AnyOrder: placement == 2, Days: seed%5 < 2}
			stream := workload.New(config)
			for round := range 3 {
				stream.Lines = round > 0 // until then no record holds a line, and items take a shorter way
				for _, o := range stream.Orders(200) {
					want.AddOrders(o)
					m.send(orders, place(o.ID), []byte(o.ID), workload.OrderJSON(o))
				}
				if !withRows {
					for _, it := range stream.Items(100) {
						want.AddItems(it)
						m.send(items, place(it.OrderID), []byte(it.OrderID), workload.ItemJSON(it))
					}
				} else if round > 0 {
					for _, row := range stream.Rows(200) {
						want.AddRows(row)
						key, value := workload.RowJSON(row)
						m.send(items, int32(row.Key), key, value)
					}
				}
				if err := oracle.Diff(m.results(), want.Results()); err != nil {
					t.Fatal(err)
				}
			}
			if c := m.counts; placement != 2 && (c.Replaced != int64(want.Replaced) || c.Stale != int64(want.Stale)) {
				t.Fatalf("counted %+v, want %d replaced and %d stale", c, want.Replaced, want.Stale)
			}
		})
	}
}

// Orders change their day, their currency and their address, around midnights when the clocks change.
func TestDailyTotalsEqualOracle(t *testing.T) {
	zone, err := time.LoadLocation(workload.DayZone)
	if err != nil {
		t.Fatal(err)
	}
	first := workload.Seed(t, 1)
	for seed := first; seed < first+30; seed++ {
		m, want := newModel(t, seed, 1+int(seed%7), pipeline.Features{Daily: workload.DayZone}), oracle.New()
		want.Zone = zone
		stream := workload.New(workload.Config{Seed: seed, IDs: 2 + int(seed%60), AnyOrder: true, Days: true})
		for range 4 {
			for _, o := range stream.Orders(150) {
				want.AddOrders(o)
				m.send(orders, m.random.Int32N(20), []byte(o.ID), workload.OrderJSON(o))
			}
			results, named := want.Results(), map[string]int64{}
			if err := oracle.Diff(m.results(), results); err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
			for _, row := range results.Days {
				named[row.Currency] += row.Orders
			}
			for _, carried := range m.carried {
				for currency, orders := range carried.CurrencyOrders {
					named[currency] -= orders
				}
			}
			if named["EUR"] != 0 || named["JPY"] != 0 {
				t.Fatalf("seed %d: the shards' counts of currencies are off by %v", seed, named)
			}
		}
	}
}

func TestCurrenciesAreNeverAdded(t *testing.T) {
	m := newModel(t, 1, 3, pipeline.Features{})
	expect := func(want string) {
		t.Helper()
		if m.results(); string(rowsOf[json.RawMessage](m, tally.AddressTotals)["Oslo"]) != want {
			t.Errorf("got %s, want %s", rowsOf[json.RawMessage](m, tally.AddressTotals)["Oslo"], want)
		}
	}
	m.send(orders, 0, nil, []byte(`{"orderId":1,"total":"115.10","currency":"USD","address":"Oslo"}`))
	expect(`{"address":"Oslo","total":"115.1","orders":1,"paid":"0","refund":"0","currency":"USD"}`)
	m.send(orders, 0, nil, []byte(`{"orderId":2,"total":30200,"paid":1,"currency":"JPY","address":"Oslo"}`))
	expect(`{"address":"Oslo","orders":2,"currencies":[{"currency":"JPY","total":"30200","orders":1,"paid":"1","refund":"0"},` +
		`{"currency":"USD","total":"115.1","orders":1,"paid":"0","refund":"0"}]}`)
	m.send(orders, 0, []byte("1"), nil)
	m.send(orders, 0, nil, []byte(`{"orderId":2,"total":5,"address":"Oslo"}`))
	expect(`{"address":"Oslo","total":"5","orders":1,"paid":"0","refund":"0"}`)
}

// Few orders and many rows, so that orders outgrow their records and shrink again.
func TestOrdersWithManyRowsEqualOracle(t *testing.T) {
	first := workload.Seed(t, 1)
	for seed := first; seed < first+12; seed++ {
		m, want, apart := newModel(t, seed, 1+int(seed%3), withSource(workload.RowsSource)), oracle.New(), int64(0)
		stream := workload.New(workload.Config{Seed: seed, IDs: 30})
		for round := range 8 {
			for _, row := range stream.Rows(150) {
				row.OrderID, row.Tombstone = fmt.Sprint(m.random.IntN(2)), row.Tombstone || round%4 >= 2
				want.AddRows(row)
				key, value := workload.RowJSON(row)
				m.send(items, int32(row.Key), key, value)
			}
			if err := oracle.Diff(m.results(), want.Results()); err != nil {
				t.Fatalf("seed %d, round %d: %v", seed, round, err)
			}
			for _, carried := range m.carried {
				apart += carried.Keys[tally.Parts.Counted]
			}
		}
		if apart == 0 {
			t.Fatalf("seed %d: no order outgrew its record", seed)
		}
	}
}

func TestAChangeToOneRowWritesTheSameHoweverManyTheOrderHas(t *testing.T) {
	written := func(rows int) int {
		m := newModel(t, 1, 1, withSource(workload.RowsSource))
		reprice := func(row, cost int) {
			m.send(items, 0, fmt.Append(nil, 100_000+row), fmt.Appendf(nil, `{"orderId":1,"goodsId":"g%d","cost":%d}`, 100_000+row, cost))
		}
		for row := range rows {
			reprice(row, 100)
		}
		m.results()
		m.written = 0
		for row := range 50 {
			reprice(row, 200+row)
			m.results()
		}
		if got := m.results().MaxCosts["1"]; got.Cost != "249" || len(m.rejects) > 0 {
			t.Fatalf("of %d rows the dearest is %+v, with %d dead letters", rows, got, len(m.rejects))
		}
		return m.written
	}
	if few, many := written(1000), written(order.MaxLines+1000); many > few+50 { // the record's count of rows is a byte longer
		t.Errorf("50 changes wrote %d bytes at 1,000 rows, and %d at 11,000", few, many)
	}
}
