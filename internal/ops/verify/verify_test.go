package verify

import (
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/ordertally/ordertally/internal/aggregator"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/tally"
	"github.com/ordertally/ordertally/internal/testkit/poll"
	"github.com/ordertally/ordertally/internal/testkit/rig"
	"github.com/ordertally/ordertally/internal/testkit/witness"
	"github.com/ordertally/ordertally/pkg/order"
)

func tallyAll(r *rig.Rig) error {
	a, err := aggregator.New(r.Pipeline, aggregator.Options{SessionTimeout: 10 * time.Second, StuckAfter: poll.Patience, Log: rig.Log})
	if err == nil {
		_, err = a.RunBatch(r.Context, nil)
		err = errors.Join(err, a.Close())
	}
	return err
}

func tallied(t *testing.T, r *rig.Rig) {
	t.Helper()
	must(t, tallyAll(r))
}

func expect(t *testing.T, r *rig.Rig, want ...Comparison) {
	t.Helper()
	if got, err := Run(r.Context, r.Pipeline, Options{Log: rig.Log}); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v and %v, want %+v", got, err, want)
	}
}

func TestEveryKindOfDifferenceIsFound(t *testing.T) {
	r := rig.New(t, pipeline.Options{Currency: "EUR"})
	r.Send("p.orders",
		"1", `{"orderId":1,"total":10,"address":"a","updatedAt":"2020-01-02T00:00:00Z"}`,
		"1", `{"orderId":1,"total":99,"address":"stale","updatedAt":"2020-01-01T00:00:00Z"}`,
		"2", `{"orderId":2,"total":5,"address":"b"}`,
		"3", `{"orderId":3,"total":7,"address":"deleted"}`, "3", "",
		"4", `{"orderId":4,"total":7,"address":"refused","currency":"USD"}`)
	r.Send("p.items", "1", `{"orderId":1,"goodsId":"y","cost":3}`, "1", `{"orderId":1,"goodsId":"x","cost":"3.0"}`)
	if _, err := Run(r.Context, r.Pipeline, Options{Log: rig.Log}); err == nil || !strings.Contains(err.Error(), "no aggregator is running") {
		t.Errorf("before the tally: %v", err)
	}
	tallied(t, r)
	expect(t, r, Comparison{Topic: "p.max-cost", Equal: 1}, Comparison{Topic: "p.address-totals", Equal: 2})

	r.Forge("p.max-cost", "1", "", "9", `{"orderId":"9","goodsId":"z","cost":"1"}`)
	r.Forge("p.address-totals", "a", `{"address":"a","total":"10.01","orders":1,"paid":"0","refund":"0"}`)
	expect(t, r,
		Comparison{Topic: "p.max-cost", Different: 2, Differences: []Difference{{"1", "", `"x" at 3 EUR`}, {"9", `"z" at 1`, ""}}},
		Comparison{Topic: "p.address-totals", Equal: 1, Different: 1, Differences: []Difference{
			{"a", "1 orders, total 10.01, paid 0, refund 0", "1 orders in EUR, total 10, paid 0, refund 0"},
		}})
}

func TestAnOutcomeThatArrivalOrderLeavesOpenIsNotCompared(t *testing.T) {
	r := rig.New(t, pipeline.Options{TopicOptions: pipeline.TopicOptions{Partitions: 2}})
	r.Producer(witness.RoundRobin()).Send("p.orders", []witness.Message{
		{Value: []byte(`{"orderId":1,"total":1,"address":"a"}`)}, {Value: []byte(`{"orderId":1,"total":2,"address":"b"}`)},
		{Value: []byte(`{"orderId":2,"total":1,"address":"c","updatedAt":"2020-01-02T00:00:00Z"}`)},
		{Value: []byte(`{"orderId":2,"total":2,"address":"c","updatedAt":"2020-01-01T00:00:00Z"}`)},
	})
	tallied(t, r)
	expect(t, r, Comparison{Topic: "p.max-cost"}, Comparison{Topic: "p.address-totals", Equal: 1, Open: 2, OpenOrder: "1"})
}

func TestSumsThatOutgrowMemoryAreAddedUpInParts(t *testing.T) {
	s := &sums{Tally: tally.Tally{Table: tally.AddressTotals}, parts: map[group]sum{}}
	defer s.Close()
	for _, o := range []order.Order{{Total: order.MustAmount("0.1")}, {Total: order.MustAmount("5"), Currency: "EUR"}, {Total: order.MustAmount("0.2")}} {
		s.count("1", assembled{head: outcome{event: event{Row: tally.Row{Cells: tally.Cells(nil).WithOrder(&o)}}, certain: true}})
		s.flush()
	}
	var got Comparison
	want := "2 orders, total 0.3, paid 0, refund 0; 1 orders in EUR, total 5, paid 0, refund 0"
	if err := s.compare(t.Context(), func(_, _ int64) {}, &got); err != nil || len(got.Differences) != 1 || got.Differences[0].Want != want {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestAVersionThatIsBothInTheBackupAndAfterItIsCertain(t *testing.T) {
	cable, tv := order.Line{GoodsID: "cable", Cost: order.MustAmount("50")}, order.Line{GoodsID: "tv", Cost: order.MustAmount("1000")}
	at := time.Unix(1e9, 0)
	saved := event{saved: true, Row: tally.Row{UpdatedAt: at, Cells: tally.Cells(nil).WithLine(tv)}}
	stray := event{partition: 1, Row: tally.Row{UpdatedAt: at, Cells: tally.Cells(nil).WithLine(cable).WithLine(tv)}}
	older := event{partition: 2, Row: tally.Row{UpdatedAt: at.Add(-time.Hour)}}
	if !latest([]event{saved, older, stray}).certain {
		t.Error("the same version twice left the outcome open")
	}
	if stray.Cells = tally.Cells(nil).WithLine(cable); latest([]event{saved, older, stray}).certain {
		t.Error("two versions of one time, with other dearest lines, were taken for one")
	}
}
