package oracle

import (
	"testing"
	"time"
)

func TestWhichVersionOfAnOrderCounts(t *testing.T) {
	at := func(second int64) time.Time { return time.Unix(second, 0) }
	for name, c := range map[string]struct {
		then []Order
		want string // the total that counts in the end, if any
	}{
		"later":                         {[]Order{{Total: "2", UpdatedAt: at(6)}}, "2"},
		"equal time":                    {[]Order{{Total: "2", UpdatedAt: at(5)}}, "2"},
		"stale":                         {[]Order{{Total: "2", UpdatedAt: at(4)}}, "1"},
		"stale after an untimed record": {[]Order{{Total: "2"}, {Total: "3", UpdatedAt: at(4)}}, "2"},
		"stale after a tombstone":       {[]Order{{Tombstone: true}, {Total: "3", UpdatedAt: at(4)}}, ""},
		"stale after a timed delete":    {[]Order{{Deleted: true, UpdatedAt: at(7)}, {Total: "3", UpdatedAt: at(6)}}, ""},
		"stale delete":                  {[]Order{{Deleted: true, UpdatedAt: at(4)}}, "1"},
		"untimed after a timed delete":  {[]Order{{Deleted: true, UpdatedAt: at(7)}, {Total: "3"}}, "3"},
	} {
		o := New()
		o.AddOrders(Order{ID: " 7", Total: "1", UpdatedAt: at(5)})
		for _, r := range c.then {
			r.ID = "7"
			o.AddOrders(r)
		}
		want := NewResults()
		if c.want != "" {
			want.Totals["(none)"] = Total{Address: "(none)", Total: c.want, Orders: 1, Paid: "0", Refund: "0"}
		}
		if err := Diff(o.Results(), want); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestDearestItem(t *testing.T) {
	o := New()
	o.AddItems(
		Item{OrderID: "1", GoodsID: "gone", Cost: "99"}, Item{OrderID: "1", Tombstone: true},
		Item{OrderID: "1", GoodsID: "b", Cost: "10"}, Item{OrderID: "1", GoodsID: "a", Cost: "10.00"},
		Item{OrderID: "1", GoodsID: "A", Cost: "9.5"},
	)
	if got, want := o.Results().MaxCosts["1"], (MaxCost{"1", "a", "10", ""}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestDiffSeesMissingExtraAndChangedRows(t *testing.T) {
	one := Results{Totals: map[string]Total{"上海": {Total: "1"}}}
	other := Results{Totals: map[string]Total{"上海": {Total: "1.0"}}}
	for _, pair := range [][2]Results{{one, {}}, {{}, one}, {one, other}} {
		if Diff(pair[0], pair[1]) == nil {
			t.Errorf("no difference between %v and %v", pair[0], pair[1])
		}
	}
}
