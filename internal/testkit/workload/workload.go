// Package workload generates seeded streams of valid but awkward orders and items.
package workload

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/ordertally/ordertally/internal/testkit/oracle"
)

// Config shapes a stream.
type Config struct {
	Seed uint64
	// IDs is how many order ids there are; the fewer, the more records are updates.
	IDs int
	// AnyOrder makes the results independent of the order of arrival, as they
	// must be when one id's versions cross partitions: every version has an
	// updatedAt of its own, and there are no tombstones.
	AnyOrder bool
	// Lines adds orders with lines of their own, and items that replace earlier ones.
	Lines bool
	// Days gives most orders and some items a currency, and a created time near a midnight or a change of the clocks in DayZone.
	Days bool
}

// Generator is an endless stream.
type Generator struct {
	Config
	rand   *rand.Rand
	serial int
}

// Seed returns TEST_SEED if that is set and otherwise usual, and logs which.
func Seed(t testing.TB, usual uint64) uint64 {
	t.Helper()
	seed := usual
	if text := os.Getenv("TEST_SEED"); text != "" {
		var err error
		if seed, err = strconv.ParseUint(text, 10, 64); err != nil {
			t.Fatalf("TEST_SEED: %v", err)
		}
	}
	t.Logf("TEST_SEED=%d", seed)
	return seed
}

// New returns the stream that cfg determines.
func New(cfg Config) *Generator {
	return &Generator{Config: cfg, rand: rand.New(rand.NewPCG(cfg.Seed, 0))}
}

// addresses has spellings that must merge (padding, NFD), that must not (case), and that need quoting.
var addresses = []string{
	"上海", "上海", " 上海 ", "北京", "广东省", "内蒙古自治区", "新疆维吾尔自治区",
	"Z\u00fcrich", "Zu\u0308rich", "z\u00fcrich", `12 "Elm" Road, Leeds`, "", "  ",
}

// Orders returns the next n records of the orders topic: inserts, moves between
// addresses, stale and equally timed updates, timed deletes and tombstones.
func (g *Generator) Orders(n int) []oracle.Order {
	records := make([]oracle.Order, n)
	for i := range records {
		r := oracle.Order{ID: g.id()}
		switch kind := g.rand.IntN(100); {
		case kind < 8 && !g.AnyOrder:
			r.Tombstone = true
		case kind < 16:
			r.Deleted, r.UpdatedAt = true, g.time()
		default:
			r.Address, r.Total = g.address(), g.amount()
			if g.rand.IntN(3) > 0 {
				r.Paid = g.amount()
			}
			if g.rand.IntN(4) == 0 {
				r.Refund = g.amount()
			}
			if g.Days {
				r.Currency, r.CreatedAt = g.pick("", "EUR", "eur", "JPY"), g.created()
			}
			for g.Lines && g.rand.IntN(2) == 0 {
				r.Lines = append(r.Lines, g.line())
			}
			if g.AnyOrder || g.rand.IntN(4) > 0 {
				r.UpdatedAt = g.time()
			}
		}
		records[i] = r
	}
	return records
}

// Items returns the next n records of the items topic, with many ties.
func (g *Generator) Items(n int) []oracle.Item {
	records := make([]oracle.Item, n)
	for i := range records {
		r := oracle.Item{OrderID: g.id()}
		if !g.AnyOrder && g.rand.IntN(12) == 0 {
			r.Tombstone = true
		} else {
			line := g.line()
			if r.GoodsID, r.Cost = line.GoodsID, line.Cost; g.Days {
				r.Currency = g.pick("", "", "EUR", "JPY")
			}
			if g.Lines && !g.AnyOrder {
				if r.Replaces = g.rand.IntN(6) == 0; g.rand.IntN(4) == 0 {
					r.OrderUpdatedAt = g.time()
				}
			}
		}
		records[i] = r
	}
	return records
}

// Rows returns the next n changes to a table of lines: rows are added, repriced, moved between orders and deleted.
func (g *Generator) Rows(n int) []oracle.Row {
	changes := make([]oracle.Row, n)
	for i := range changes {
		r := oracle.Row{Key: g.rand.IntN(3 * g.IDs), Item: g.line()}
		if r.OrderID, r.Tombstone = strconv.Itoa(r.Key/6), g.rand.IntN(4) == 0; g.rand.IntN(4) == 0 {
			r.OrderID = g.id()
		}
		changes[i] = r
	}
	return changes
}

// DayZone is a zone whose clocks went forward at midnight on 4 November 2018, and back at midnight on 17 February 2019.
const DayZone = "America/Sao_Paulo"

func (g *Generator) created() time.Time {
	if g.rand.IntN(8) == 0 {
		return time.Time{}
	}
	near := []time.Time{time.Date(2018, 11, 4, 3, 0, 0, 0, time.UTC), time.Date(2019, 2, 17, 2, 0, 0, 0, time.UTC)}[g.rand.IntN(2)]
	return near.Add(time.Duration(g.rand.IntN(2)*24+g.rand.IntN(4)-2)*time.Hour - time.Duration(g.rand.IntN(2)))
}

func (g *Generator) line() oracle.Item {
	return oracle.Item{GoodsID: g.pick("Pdt_1", "Pdt_10", "Pdt_2", "pdt_1", "茶壶", "7"), Cost: g.pick("999.5", "999.50", "999.500", g.amount(), g.amount())}
}

// id comes in pairs such as 7 and 0000007, which are different orders.
func (g *Generator) id() string {
	n := g.rand.IntN(g.IDs)
	id := fmt.Sprintf([]string{"%d", "%07d"}[n%2], n/2)
	if g.rand.IntN(20) == 0 && g.AnyOrder {
		return " " + id + " " // as a key, this lands in another partition
	}
	return id
}

// address is sometimes a rare one, so that addresses also lose their last order.
func (g *Generator) address() string {
	if g.rand.IntN(10) == 0 {
		return fmt.Sprintf("村%d", g.rand.IntN(g.IDs/4+1))
	}
	return g.pick(addresses...)
}

func (g *Generator) amount() string {
	sign := g.pick("", "", "", "", "-")
	switch g.rand.IntN(20) {
	case 0:
		return fmt.Sprintf("%s%d%010d.%018d", sign, 1e9+g.rand.Int64N(9e9), g.rand.Int64N(1e10), g.rand.Int64N(1e18))
	case 1:
		return g.pick("0", "0.00", "0.1", "0.000000000000000001", "99999999999999999999.999999999999999999")
	case 2, 3:
		return sign + strconv.Itoa(1+g.rand.IntN(900))
	default:
		return fmt.Sprintf("%s%d.%02d", sign, 1+g.rand.IntN(900), g.rand.IntN(100))
	}
}

// time drifts forward with a jitter of a few versions of one id, so that some
// records are stale. Zones vary, so comparing times as text gives wrong answers.
func (g *Generator) time() time.Time {
	g.serial++
	at := time.Date(2020, 2, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(g.serial/g.IDs+g.rand.IntN(5)) * time.Minute)
	if g.AnyOrder {
		at = at.Add(time.Duration(g.serial) * time.Microsecond)
	}
	return at.In(time.FixedZone("", 8*3600*g.rand.IntN(2)))
}

func (g *Generator) pick(from ...string) string { return from[g.rand.IntN(len(from))] }
