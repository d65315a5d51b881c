package tally_test

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/tally"
)

const shop = `
orders:
  debezium: true
  fields: {order-id: id, total: total, address: city, updated-at: {path: at, unit: s}}
  skip: {status: void}
  lines: {path: lines, fields: {goods-id: sku, cost: cost}}
items:
  debezium: true
  fields: {order-id: order, goods-id: sku, cost: cost}
`

// A script's line is a topic's initial and a partition, a key, and a row's members or "-" for a tombstone.
func TestADatabasesChanges(t *testing.T) {
	for name, c := range map[string]struct {
		script, want string
	}{
		"the log's order wins in a partition": {`
			o0 1 "id":1,"total":5,"city":"a","at":20
			o0 1 "id":1,"total":6,"city":"a","at":10`, "a=6"},
		"the time decides across partitions": {`
			o0 1 "id":1,"total":5,"city":"a","at":20
			o0 1 "id":1,"total":6,"city":"a","at":10
			o1 1 "id":1,"total":7,"city":"a","at":15`, "a=6"},
		"a skipped version is remembered, and does not count": {`
			o0 1 "id":1,"total":5,"city":"a","at":10,"lines":[{"sku":"x","cost":1}]
			o0 1 "id":1,"total":5,"city":"a","at":20,"lines":[{"sku":"x","cost":1}],"status":"VOID"
			o1 1 "id":1,"total":5,"city":"a","at":15
			o2 2 "id":2,"total":1,"city":"b"
			o2 2 "id":2,"total":null,"city":null,"status":"void"`, ""},
		"what is left out stays, also past a skipped version": {`
			o0 1 "id":1,"total":5,"city":"a","lines":[{"sku":"x","cost":1}],"status":"void"
			o0 1 "id":1,"total":6,"city":"__debezium_unavailable_value","lines":"__debezium_unavailable_value","status":"paid"
			i0 7 "order":2,"sku":"y","cost":1
			i0 7 "order":1,"sku":"__debezium_unavailable_value","cost":2`, "1:y a=6"},
		"with nothing earlier it is a dead letter": {`
			o2 1 "id":1,"total":6,"city":"__debezium_unavailable_value"`, `dead 2 {"id":1,"total":6,"city":"__debezium_unavailable_value"}`},
		"own lines and rows are kept apart": {`
			o0 1 "id":1,"total":5,"city":"a","lines":[{"sku":"tv","cost":1000}]
			i0 7 "order":1,"sku":"cable","cost":50
			o0 1 "id":1,"total":5,"city":"a","lines":[]`, "1:cable a=5"},
		"rows count only while their order does": {`
			i0 7 "order":1,"sku":"cable","cost":50
			i0 8 "order":2,"sku":"tv","cost":900
			i0 9 "order":3,"sku":"mug","cost":5
			o0 1 "id":1,"total":5,"city":"a"
			o0 2 "id":2,"total":5,"city":"a"
			o0 2 -`, "1:cable a=5"},
		"a delete that matches nothing is counted, but not Debezium's second": {`
			o0 1 "id":1,"__deleted":"true"
			o0 1 -`, "unmatched 1"},
	} {
		for _, shards := range []int{1, 5} {
			m := newModel(t, 1, shards, withSource(shop))
			for line := range strings.Lines(strings.TrimSpace(c.script)) {
				words := strings.Fields(line)
				var value []byte
				if words[2] != "-" {
					value = []byte("{" + words[2] + "}")
				}
				m.send(strings.IndexByte("oi", words[0][0]), int32(words[0][1]-'0'), []byte(words[1]), value)
				m.drain()
			}
			var got []string
			results := m.results()
			for id, row := range results.MaxCosts {
				got = append(got, id+":"+row.GoodsID)
			}
			for address, row := range results.Totals {
				got = append(got, address+"="+row.Total)
			}
			for _, reject := range m.rejects {
				got = append(got, fmt.Sprintf("dead %d %s", reject.Partition, reject.Value))
			}
			if m.counts.Unmatched > 0 {
				got = append(got, fmt.Sprint("unmatched ", m.counts.Unmatched))
			}
			if slices.Sort(got); strings.Join(got, " ") != c.want {
				t.Errorf("%s, on %d shards: got %q, want %q", name, shards, got, c.want)
			}
		}
	}
}

func TestLostOrRepeatedForwardsAreNoticed(t *testing.T) {
	m := newModel(t, 1, 2, pipeline.Features{})
	var steps [3][]queued
	for i := range steps {
		for n := range 20 {
			m.send(orders, 0, nil, fmt.Appendf(nil, `{"orderId":%d,"total":%d,"address":"a"}`, n, i))
		}
		for len(m.queues[1][m.shuffle()]) == 0 {
			m.step(0)
		}
		steps[i], m.queues[1][m.shuffle()] = m.queues[1][m.shuffle()], nil
	}
	if err := tally.Delivered(m.relays(), 1, m.carried[1].Relay); !errors.Is(err, tally.ErrDamaged) {
		t.Errorf("nothing arrived, but the audit gives %v", err)
	}
	for name, arrived := range map[string][]queued{"lost": slices.Concat(steps[0], steps[2]), "repeated": slices.Concat(steps[0], steps[0])} {
		m.fold.Reset(m.config(1))
		var err error
		for _, q := range arrived {
			err = cmp.Or(err, m.take(m.shuffle(), q))
		}
		if !errors.Is(err, tally.ErrDamaged) {
			t.Errorf("a step was %s: %v", name, err)
		}
	}
}
