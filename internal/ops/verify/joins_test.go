package verify

import (
	"fmt"
	"reflect"
	"testing"

	"github.com/ordertally/ordertally/internal/source"
	"github.com/ordertally/ordertally/internal/testkit/rig"
)

// newJoinedShop has orders that name a customer, who names a region. Refunds name their orders.
func newJoinedShop(t *testing.T) *connector {
	spec, err := source.Parse("source.yaml", []byte(`
orders: {debezium: true, fields: {order-id: id, total: total, refund: {add: [refunds.total]}, address: region.name}}
joins:
  refunds: {topic: p.refunds, order-id: sale}
  customer: {topic: p.customers, by: customer}
  region: {topic: p.regions, by: customer.region}`))
	must(t, err)
	c := connectorOf(t, spec)
	c.change("regions", "c", 1, `{"name":"north"}`)
	c.change("regions", "c", 2, `{"name":"south"}`)
	c.change("regions", "c", 3, `{"name":"west"}`)
	for id := 1; id <= 3; id++ {
		c.change("customers", "c", id, fmt.Sprintf(`{"region":%d}`, id))
		c.change("orders", "c", id, fmt.Sprintf(`{"id":%d,"total":10,"customer":%[1]d}`, id))
		c.change("refunds", "c", id, `{"sale":1,"total":2}`)
	}
	tallied(t, c.Rig)
	return c
}

func TestAnOrderThatMissedItsRowIsFound(t *testing.T) {
	c := newJoinedShop(t)
	c.change("regions", "u", 1, `{"name":"east"}`)
	c.change("refunds", "d", 3, "null")
	tallied(t, c.Rig)
	expect(t, c.Rig, Comparison{Topic: "p.max-cost"}, Comparison{Topic: "p.address-totals", Equal: 3})

	c.Forge("p.address-totals", "east", `{"address":"east","total":"10","orders":1,"paid":"0","refund":"6"}`)
	expect(t, c.Rig, Comparison{Topic: "p.max-cost"}, Comparison{Topic: "p.address-totals", Equal: 2, Different: 1, Differences: []Difference{
		{"east", "1 orders, total 10, paid 0, refund 6", "1 orders, total 10, paid 0, refund 4"},
	}})
}

func TestGroupsThatAJoinedRowMovesMeanwhileAreNotCompared(t *testing.T) {
	c := newJoinedShop(t)
	settled, err := c.Pipeline.InputEnds(c.Context)
	must(t, err)
	c.change("customers", "u", 1, `{"region":2}`) // no aggregator reads this
	got, err := compare(c.Context, c.Pipeline, settled, Options{Log: rig.Log})
	must(t, err)
	// The order may be in the north, in the south, or on its way. Only the west is certain.
	if want := (Comparison{Topic: "p.address-totals", Equal: 1, Moving: 3}); !reflect.DeepEqual(got[1], want) {
		t.Errorf("got %+v, want %+v", got[1], want)
	}
}
