package demo

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/shopspring/decimal"

	"github.com/ordertally/ordertally/pkg/order"
)

// firstID is the id of the first order. Ids go round after idCount orders, which bounds the results of a long demo.
const (
	firstID = 100001
	idCount = 50000
)

// recentCount is how many of the latest orders may still change.
const recentCount = 200

// pastDays is how far back orders are dated. Live ones are too, or today would dwarf the rest of a chart within a minute.
const pastDays = 120

// addresses are listed busiest first.
var addresses = []string{"上海", "广东省", "北京", "浙江省", "江苏省", "四川省", "Lisboa", "湖北省", "Zürich", "云南省", "São Paulo", "内蒙古自治区"}

// payments are listed commonest first.
var payments = []string{"card", "wallet", "transfer", "cash"}

// taxRate is the part of a total that is tax.
var taxRate = decimal.New(1, -1)

var catalogue = []struct {
	name  string
	cents int64
}{
	{"teapot", 19800}, {"teacup", 3550}, {"umbrella", 5990}, {"bicycle", 109900}, {"helmet", 10000}, {"scarf", 4400},
	{"lamp", 12025}, {"desk", 30000}, {"bulb", 1250}, {"kite", 2880}, {"毛笔", 1690}, {"砚台", 23600},
}

// batch is what to publish, in the order of its fields.
type batch struct {
	deletes []string
	orders  []order.Order
	items   []order.Item
}

// shop invents orders, and changes its mind about recent ones. Every shop does the same.
type shop struct {
	rand   *rand.Rand
	dates  *rand.Rand
	today  time.Time
	placed int
	recent []order.Order
}

func newShop(now time.Time) *shop {
	return &shop{rand: rand.New(rand.NewPCG(1, 2)), dates: rand.New(rand.NewPCG(3, 4)), today: now.UTC().Truncate(24 * time.Hour)}
}

// next returns n events: new orders, payments, refunds, changes of address and deletions.
func (s *shop) next(n int) batch {
	var b batch
	// Deletions are published first, so they take only orders of earlier batches, before any other event does.
	for range n {
		if len(s.recent) > 0 && s.rand.IntN(20) == 0 {
			b.deletes = append(b.deletes, s.recent[0].ID)
			s.recent = s.recent[1:]
		}
	}
	for range n - len(b.deletes) {
		if len(s.recent) == 0 || s.rand.IntN(10) < 6 {
			s.place(&b)
		} else {
			s.change(&b)
		}
	}
	return b
}

func (s *shop) place(b *batch) {
	o := order.Order{ID: fmt.Sprint(firstID + s.placed%idCount), Address: s.address(), CreatedAt: s.created()}
	if s.placed >= idCount {
		b.items = append(b.items, order.Item{OrderID: o.ID, Deleted: true}) // those of the id's last order
	}
	s.placed++
	for line := range 1 + s.rand.IntN(3) {
		goods := catalogue[s.rand.IntN(len(catalogue))]
		quantity := 1 + min(s.rand.Int64N(3), s.rand.Int64N(3))
		cost := order.NewAmount(decimal.New(quantity*goods.cents, -2))
		o.Total = o.Total.Add(cost)
		b.items = append(b.items, order.Item{
			OrderID: o.ID, LineID: fmt.Sprint(line + 1), GoodsID: goods.name, Cost: cost, Quantity: order.NewAmount(decimal.NewFromInt(quantity)),
		})
	}
	o.Labels = map[string]string{"payment": payments[min(s.rand.IntN(len(payments)), s.rand.IntN(len(payments)))]}
	o.Amounts = map[string]order.Amount{"tax": order.NewAmount(o.Total.Decimal().Mul(taxRate).Round(2))}
	if s.rand.IntN(2) == 0 {
		o.Paid = o.Total
	}
	b.orders = append(b.orders, o)
	s.recent = append(s.recent[max(0, len(s.recent)-recentCount+1):], o)
}

func (s *shop) change(b *batch) {
	o := &s.recent[s.rand.IntN(len(s.recent))]
	switch {
	case o.Paid.IsZero():
		o.Paid = o.Total
	case s.rand.IntN(5) == 0:
		o.Refund = o.Total
	default:
		o.Address = s.address()
	}
	b.orders = append(b.orders, *o)
}

// created returns a time before today. Trade doubles over the months, and is best at weekends.
func (s *shop) created() time.Time {
	for {
		back := s.dates.IntN(pastDays)
		day, weight := s.today.AddDate(0, 0, -1-back), 2*pastDays-back
		if day.Weekday() == time.Saturday || day.Weekday() == time.Sunday {
			weight += weight / 2
		}
		if s.dates.IntN(3*pastDays) < weight {
			return day.Add(time.Duration(s.dates.IntN(24*60*60)) * time.Second)
		}
	}
}

func (s *shop) address() string {
	return addresses[min(s.rand.IntN(len(addresses)), s.rand.IntN(len(addresses)))]
}
