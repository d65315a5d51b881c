package sources

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/ordertally/ordertally/internal/testkit/cases"
	"github.com/ordertally/ordertally/internal/testkit/testbroker"
)

// shopOf fills the topics of a reference shop, and returns its source file.
func (p *pipeline) shopOf(name string) (*cases.Case, string) {
	c := cases.Load(p.t, "shops/"+name)
	p.fill(c)
	return c, strings.ReplaceAll(c.Text("source.yaml"), "topic: ", "topic: "+p.prefix+"-")
}

func (p *pipeline) expectFiles(want cases.Results) {
	p.t.Helper()
	got, err := cases.ReadResults(filepath.Join(p.Dir, "out"))
	must(p.t, err)
	must(p.t, cases.Diff(got, want))
}

func TestKnownShopsAreDrafted(t *testing.T) {
	t.Parallel()
	// The reference results count fewer statuses than the shops' own reports do.
	for name, narrow := range map[string]*strings.Replacer{
		"woocommerce": strings.NewReplacer("wc-pending,", "wc-pending, wc-on-hold,", ", shipping.country, billing.country", ""),
		"spree":       strings.NewReplacer(", resumed, awaiting_return, returned", ""),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newPipeline(t)
			c, _ := p.shopOf(name)
			file := p.write("draft.yaml", narrow.Replace(p.aggregator("inspect", p.prefix+"-shop.*").Expect(exitDone).Stdout()))
			trial := p.aggregator("inspect", "--source", file).Expect(exitDone).Stdout()
			expectContains(t, trial, "\nOrder 1", "  shipping, row ", "found no row in shipping")
			t.Log(readFile(t, filepath.Join(p.Dir, file)), trial)
			p.aggregator("--until-caught-up", "--partitions", "2", "--out", "out", "--source", file).Expect(exitDone)
			p.expectFiles(cases.Results{"address-totals": c.Expected()["address-totals"], "max-cost": c.Expected()["max-cost"]})
		})
	}
}

func TestAShopIsRestoredFromItsBackup(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"woocommerce", "spree"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newPipeline(t)
			c, text := p.shopOf(name)
			p.aggregator("--until-caught-up", "--partitions", "2", "--source", p.write("shop.yaml", text)).Expect(exitDone)
			p.aggregator("backup", "shop.backup").Expect(exitDone)
			p.aggregator("reset", "--yes", "--from", "shop.backup", "--partitions", "3").Expect(exitDone)
			expectContains(t, p.aggregator("--until-caught-up", "--out", "out").Expect(exitDone).Stdout(), "0 orders and 0 items read")
			p.expectFiles(cases.Results{"address-totals": c.Expected()["address-totals"], "max-cost": c.Expected()["max-cost"]})
			p.aggregator("verify", "--from", "shop.backup").Expect(exitDone)
		})
	}
}

func TestAnOrderShowsItsRows(t *testing.T) {
	t.Parallel()
	p := newPipeline(t)
	_, text := p.shopOf("spree")
	p.aggregator("--until-caught-up", "--partitions", "2", "--source", p.write("shop.yaml", text)).Expect(exitDone)
	shown := p.aggregator("orders", "--id", "1").Expect(exitDone)
	expectContains(t, shown.Stdout(), "order_id,address", "\n1,")
	expectContains(t, shown.Stderr(), "Order 1: address ", "  shipping, row ", "  region, row ", `  items, row 1: goods-id "3", cost 47.97`)
	expectContains(t, p.aggregator("orders", "--id", "4").Expect(exitDone).Stderr(), "  shipping, no row\n")
}

func TestBadJoinsAreRefusedWithTheirLines(t *testing.T) {
	t.Parallel()
	p := pipelineAt(t, testbroker.Private(t, ""))
	_, text := p.shopOf("spree")
	before := p.contents()
	deep := "by: shipping.state_id}\n  c: {topic: c, by: region.c}\n  d: {topic: d, by: c.d}"
	for _, c := range []struct {
		changes []string
		exit    int
		want    string
	}{
		{[]string{"shipping.state_name", "shippng.state_name"}, exitFailed, "bad.yaml:10: shippng.state_name begins with shippng, which is neither a column"},
		{[]string{"region.name", "regoin.name"}, exitUsage, "bad.yaml:10: regoin.name names the join regoin, which is unknown"},
		{[]string{"region.name", "region.title"}, exitFailed, "bad.yaml:10: no sampled message of " + p.prefix + "-shop.spree_states has title"},
		{[]string{"by: ship_address_id", "by: region.id"}, exitUsage, "bad.yaml:15: join shipping is circular"},
		{[]string{"by: shipping.state_id}", deep, "region.name", "d.name"}, exitUsage, "bad.yaml:18: join d is too deep"},
		{[]string{"spree_states", "spree_regions"}, exitFailed, "bad.yaml:16: there is no topic " + p.prefix + "-shop.spree_regions"},
	} {
		file := p.write("bad.yaml", strings.NewReplacer(c.changes...).Replace(text))
		expectContains(t, p.aggregator("--until-caught-up", "--source", file).Expect(c.exit).Stderr(), c.want)
	}
	if after := p.contents(); after != before {
		t.Errorf("the broker held %s, and now holds %s", before, after)
	}
}

func TestJoinsOfPlainTopics(t *testing.T) {
	t.Parallel()
	p := newPipeline(t)
	for topic, messages := range map[string]string{
		"sales":  `1|{"id":1,"sum":5,"buyer":7}` + "\n" + `2|{"id":2,"sum":6,"buyer":8}` + "\n" + `3|{"id":3,"sum":1,"buyer":9}`,
		"buyers": `7|{"town":"Oslo","phone":"555-0100"}` + "\n" + `8|{"town":"Graz"}` + "\n8|",
		"fees":   `a|{"sale":1,"sum":2}` + "\n" + `b|{"sale":1,"sum":"much"}` + "\n" + `c|{"sale":2,"sum":1}` + "\n" + `d|{"sale":3,"sum":1}`,
	} {
		p.CreateTopic(p.prefix+"-"+topic, 2, nil)
		p.Producer().Send(p.prefix+"-"+topic, typed(messages))
	}
	file := p.write("s.yaml", strings.ReplaceAll(`orders: {topic: P-sales, fields: {order-id: id, total: {add: [sum, fees.sum]}, address: buyer.town}}
joins: {buyer: {topic: P-buyers, by: buyer}, fees: {topic: P-fees, order-id: sale}}`, "P-", p.prefix+"-"))
	run := p.aggregator("--until-caught-up", "--partitions", "2", "--source", file).Expect(exitRejected)
	expectContains(t, run.Stderr(), "join buyer finds no row for 2 of the 3 orders")
	expectContains(t, p.status().Warning, "join buyer finds no row")
	expectContains(t, p.aggregator("dead-letters").Expect(exitDone).Stdout(), `join fees: total "much" at sum is not an amount`)
	p.expect(results(t, "Oslo,7,1\n(none),9,2", ""))
}
