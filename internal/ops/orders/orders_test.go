package orders

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/ordertally/ordertally/internal/aggregator"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/tally"
	"github.com/ordertally/ordertally/internal/testkit/poll"
	"github.com/ordertally/ordertally/internal/testkit/rig"
	"github.com/ordertally/ordertally/pkg/order"
)

func tallied(t *testing.T, zone string) *rig.Rig {
	r := rig.New(t, pipeline.Options{DailyIfNew: zone})
	for _, step := range [][]string{{
		"1", `{"orderId":1,"total":9,"address":"moved"}`,
		"2", `{"orderId":2,"total":5,"address":"b","currency":"usd","createdAt":"2020-02-29T16:00:00Z"}`,
		"3", `{"orderId":3,"total":7,"address":"a"}`,
		"4", `{"orderId":4,"total":7,"address":"a"}`,
	}, {
		"1", `{"orderId":1,"total":10,"paid":3,"address":"a","createdAt":"2020-02-29T15:59:59Z"}`,
		"3", "", "4", `{"orderId":4,"deleted":true,"updatedAt":"2020-01-01T00:00:00Z"}`,
		"5", `{"orderId":5,"total":0.5,"address":"a","items":[{"goodsId":"g","cost":1}]}`,
		"6", `{"orderId":6,"total":100,"address":"c","createdAt":"2021-01-01T00:00:00Z"}`,
	}} {
		r.Send("p.orders", step...)
		r.Send("p.items", "5", `{"orderId":5,"goodsId":"h","cost":2}`)
		a, err := aggregator.New(r.Pipeline, aggregator.Options{SessionTimeout: 10 * time.Second, StuckAfter: poll.Patience, Log: rig.Log})
		if err == nil {
			_, err = a.RunBatch(r.Context, nil)
			err = errors.Join(err, a.Close())
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return r
}

func TestFiltersChooseAmongTheOrdersThatCount(t *testing.T) {
	r := tallied(t, "Asia/Shanghai")
	for filter, want := range map[Filter]string{
		{}: "1=10 2=5 5=0.5 6=100", {Address: "a"}: "1=10 5=0.5", {Address: "moved"}: "", {ID: "2"}: "2=5", {ID: "3"}: "", {Currency: "USD"}: "2=5",
		{To: "2020-02-29"}: "1=10", {From: "2020-03-01"}: "2=5 6=100", {From: "2020-03-01", To: "2020-03-01"}: "2=5",
	} {
		var got []string
		err := Each(r.Context, r.Pipeline, filter, nil, func(c *tally.Current) error {
			got = append(got, c.ID+"="+c.Total.String())
			return nil
		})
		if err != nil || strings.Join(got, " ") != want {
			t.Errorf("%+v gives %v and %v, not %s", filter, got, err, want)
		}
	}
}

func TestAPeriodNeedsDays(t *testing.T) {
	r := rig.New(t, pipeline.Options{})
	if err := Each(r.Context, r.Pipeline, Filter{From: "2020-01-01"}, nil, nil); err == nil || !strings.Contains(err.Error(), "--daily") {
		t.Error(err)
	}
}

func TestTheGroupsLeadFromTheExportToThePipeline(t *testing.T) {
	r := tallied(t, "")
	at := time.Date(2020, 2, 1, 0, 0, 0, 0, time.UTC)
	found, err := Reconcile(r.Context, r.Pipeline, Period{at, at.AddDate(0, 3, 0)}, nil, func(add func(*order.Order)) error {
		add(&order.Order{ID: "1", Total: order.MustAmount("1"), Address: "a"})
		add(&order.Order{ID: "1", Total: order.MustAmount("10.00"), Address: "a", CreatedAt: at}) // the export has no paid column
		add(&order.Order{ID: "2", Total: order.MustAmount("4.5"), Address: "x", CreatedAt: at.AddDate(0, 2, 0)})
		add(&order.Order{ID: "3", Total: order.MustAmount("7"), Address: "a"})
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	for currency, want := range map[string]string{
		"":    "[{2 17} {1 -7} {1 0.5} {0 0} {1 100} {3 110.5}]",
		"USD": "[{1 4.5} {0 0} {0 0} {1 0.5} {0 0} {1 5}]",
	} {
		if got := fmt.Sprint(*found.Currencies[currency]); got != want {
			t.Errorf("%q has %s, not %s", currency, got, want)
		}
	}
	want := [groups][]string{
		Missing: {`"3": total 7`}, Extra: {`"5": total 0.5`}, Different: {`"2": total is 5, and 4.5 in the export; address is b, and x in the export`},
	}
	if found.Faults != 3 || !reflect.DeepEqual(found.Examples, want) {
		t.Errorf("got %+v", found)
	}
}
