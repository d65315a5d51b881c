package sources

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/ordertally/ordertally/internal/testkit/testbroker"
)

// filled answers a draft's questions about scales and zones.
func filled(draft, scale string) string {
	return strings.NewReplacer("scale: ???", "scale: "+scale, "timezone: ???", "timezone: UTC").Replace(draft)
}

func TestDraftsOfRecordedTopicsGiveTheirResults(t *testing.T) {
	eachFolder(t, func(t *testing.T, name string) {
		p := newPipeline(t)
		dir := p.folder(name, 3)
		draft := p.inspect(exitDone, p.orders)
		if exists(dir + "/items.jsonl") {
			draft += p.inspect(exitDone, p.items)
		}
		if name == "pg-base64" {
			refused := p.catchUp(3, "--source", p.write("blank.yaml", draft)).Expect(exitUsage)
			expectContains(t, refused.Stderr(), "blank.yaml:", "fill in the blank (???): base64 does not show the scale")
		}
		p.catchUp(3, "--source", p.write("draft.yaml", filled(draft, "2"))).Expect(exitDone)
		p.expect(expectedIn(t, dir))
	})
}

func TestDraftsOfTheExamples(t *testing.T) {
	t.Parallel()
	for name, parts := range map[string][]string{
		"debezium": {"debezium: true", "order-id: id\n", "status: [cancelled]  # seen: cancelled, new"},
		"shopify": {"order-id: id ", "total: current_total_price ", "address: [shipping_address.city, billing_address.city]",
			"quantity: current_quantity ", "cancelled_at: '*'"},
		"woocommerce": {"order-id: id ", "updated-at: date_modified_gmt ", "goods-id: [sku, product_id]", "cost: total "},
		"stripe": {"order-id: data.object.id ", "scale: ???", "path: data.object.amount_captured\n",
			"created-at: {path: data.object.created, unit: s}", "updated-at: {path: created, unit: s}", "# only:\n  #   type: [charge.failed,"},
		"cloudevents": {"order-id: data.orderId ", "updated-at: time ", "path: data.lines"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newPipeline(t)
			p.example(name)
			draft := p.inspect(exitDone, p.orders)
			expectContains(t, draft, parts...)
			exit := exitDone
			if name == "stripe" || name == "cloudevents" { // some of their events are no orders
				exit = exitRejected
			}
			p.inspect(exit, p.orders, "--source", p.write("draft.yaml", filled(draft, "2")))
		})
	}
}

func TestADraftNoticesIntegerKeys(t *testing.T) {
	t.Parallel()
	p := newPipeline(t)
	p.upstream(1, recorded(t, "messages/tomb-long-key.jsonl"), nil)
	p.catchUp(1, "--source", p.write("draft.yaml", filled(p.inspect(exitDone, p.orders), "0"))).Expect(exitDone)
	p.expect(results(t, "North,10,1", ""))
}

const (
	mixedOrders = `1|{"id":1,"sum":"5.50","ship":{"town":"Oslo"}}
		2|{"id":2,"sum":"7","ship":{"town":"Graz"}}
		3|{"id":3,"sum":"2","ship":{"town":"Graz"}}
		4|{"id":4,"sum":"ask","ship":{"town":"Graz"}}
		5|{"id":5,"sum":"n/a","ship":{"town":"Graz"}}
		6|{"id":6,"ship":{"town":"Graz"}}
		3|`
	mixedSource = "orders:\n  fields:\n    order-id: id\n    total: %s\n    address: %s\n"
)

// contents describes the broker's topics, with their ends, and its groups.
func (p *pipeline) contents() string {
	p.t.Helper()
	var topics, groups []string
	p.Admin("the topics and groups", func(ctx context.Context, admin *kadm.Client) error {
		listed, err := admin.ListTopics(ctx)
		if err != nil {
			return err
		}
		joined, err := admin.ListGroups(ctx)
		topics, groups = listed.Names(), joined.Groups()
		return err
	})
	for i, topic := range topics {
		topics[i] = fmt.Sprint(topic, p.Ends(topic))
	}
	return strings.Join(slices.Concat(topics, groups), " ")
}

// The broker is the test's own, so that a write under any name would show.
func TestInspectingAndRefusingWriteNothing(t *testing.T) {
	t.Parallel()
	p := pipelineAt(t, testbroker.Private(t, ""))
	p.upstream(1, typed(mixedOrders), nil)
	before := p.contents()

	expectContains(t, p.inspect(exitDone, p.orders), "7 sampled", "6 in JSON", "1 tombstone", "ship.town", "total: ???")
	expectContains(t, p.inspect(exitFailed, "absent"), "there is no topic absent")
	expectContains(t, p.inspect(exitFailed, p.items), "has no messages")
	expectContains(t, p.inspect(exitRejected, p.orders, "--source", p.write("good.yaml", fmt.Sprintf(mixedSource, "sum", "ship.town"))),
		p.orders+`[0]@0: {"orderId":"1","total":"5.5","address":"Oslo"`,
		"4 read (1 delete, 0 skipped), 0 passed over, 3 dead letters",
		"2 like "+p.orders+`[0]@3: total "ask" at sum is not an amount`,
		"1 like "+p.orders+"[0]@5: total is missing")

	for _, c := range []struct {
		total, address string
		exit           int
		want           []string
	}{
		{"ship.town", "ship.town", exitFailed, []string{"6 of 7 sampled messages", `total "Oslo" at ship.town is not an amount`}},
		{"sum", "ship.city", exitFailed, []string{"bad.yaml:5: ", "has ship.city, for address; they have id, sum, ship.town"}},
		{"{path: sum, unit: s}", "ship.town", exitUsage, []string{`bad.yaml:4: total cannot have "unit"`}},
	} {
		file := p.write("bad.yaml", fmt.Sprintf(mixedSource, c.total, c.address))
		expectContains(t, p.inspect(c.exit, p.orders, "--source", file), c.want...)
		expectContains(t, p.catchUp(1, "--source", file).Expect(c.exit).Stderr(), c.want...)
	}
	if after := p.contents(); after != before {
		t.Errorf("the broker held %s, and now holds %s", before, after)
	}
}

func TestATrialWarnsOfKeysThatMisleadTombstones(t *testing.T) {
	t.Parallel()
	p := newPipeline(t)
	p.upstream(1, typed(`ann|{"id":1,"sum":5,"town":"Oslo"}`), typed(`{"id":7}|{"id":7,"order":1,"sku":"A","sum":5}`+"\n"+`{"id":7}|`))
	file := p.write("s.yaml", "orders: {fields: {order-id: id, total: sum, address: town}}\nitems: {fields: {order-id: order, goods-id: sku, cost: sum}}")
	expectContains(t, p.inspect(exitDone, p.orders, "--source", file), "read as orders", "a tombstone would miss its order", `names "ann"`)
	expectContains(t, p.inspect(exitDone, p.items, "--source", file), "read as items", "a tombstone would miss its order", `names "7"`)
}

func TestATrialNamesAValueThatNeverMatched(t *testing.T) {
	t.Parallel()
	p := newPipeline(t)
	p.upstream(1, typed(`1|{"id":1,"sum":5,"town":"Oslo","status":"canceled"}`), nil)
	file := p.write("s.yaml", fmt.Sprintf(mixedSource, "sum", "town")+"  skip: {status: cancelled}")
	expectContains(t, p.inspect(exitDone, p.orders, "--source", file),
		"note: s.yaml:6: under skip, status never matched cancelled in the sample, which has canceled")
}
