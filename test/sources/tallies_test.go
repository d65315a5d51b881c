package sources

import (
	"cmp"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ordertally/ordertally/internal/testkit/cases"
	"github.com/ordertally/ordertally/internal/testkit/poll"
)

func TestTalliesAreAddedAndDroppedWhileThePipelineRuns(t *testing.T) {
	t.Parallel()
	p := newPipeline(t)
	c, text := p.shopOf("woocommerce")
	tallies, want := filepath.Join(c.Dir, "tallies.yaml"), c.Expected()
	p.aggregator("--until-caught-up", "--partitions", "3", "--source", p.write("shop.yaml", text)).Expect(exitDone)
	expectContains(t, p.aggregator("tallies").Expect(exitDone).Stdout(), "no tallies of its own")
	expectContains(t, p.aggregator("tallies", p.write("hourly.yaml", "by-payment: {by: hour, timezone: UTC}")).Expect(exitDone).Stdout(), "No aggregator is running", "filling, 0%")

	running := p.aggregator("--state", "running", "--out", "live")
	poll.Until(t, "the aggregator", func() error { return unless(p.Members(p.prefix) == 1, "it has not joined") })
	expectContains(t, p.aggregator("tallies", tallies).Expect(exitUsage).Stderr(), "leaves out or changes by-payment", "add --yes")
	if listed := p.aggregator("tallies", tallies, "--yes").Expect(exitDone).Stdout(); strings.Count(listed, "whole") != 2 {
		t.Errorf("both tallies should be whole:\n%s", listed)
	}
	poll.Until(t, "the files", func() error {
		running.MustBeRunning()
		got, err := cases.ReadResults(filepath.Join(p.Dir, "live"))
		return cmp.Or(err, cases.Diff(got, want))
	})
	p.aggregator("verify").Expect(exitDone)
	p.aggregator("backup", "shop.backup").Expect(exitDone)

	p.aggregator("tallies", p.write("one.yaml", "best-sellers: {from: lines, by: goods-id, sum: [cost, quantity]}"), "--yes").Expect(exitDone)
	if topics := p.contents(); strings.Contains(topics, p.prefix+".tally.by-payment") {
		t.Error("the dropped tally's topic is still there")
	}
	p.aggregator("verify").Expect(exitDone)
	running.Terminate().Expect(exitDone)
	delete(want, "by-payment")
	p.aggregator("--until-caught-up", "--state", "fresh", "--out", "out").Expect(exitDone)
	p.expectFiles(want)

	p.aggregator("reset", "--yes", "--from", "shop.backup", "--tallies", tallies).Expect(exitDone)
	p.aggregator("--until-caught-up", "--out", "out").Expect(exitDone)
	p.expectFiles(c.Expected())
}

func TestTalliesOfTheProductsOwnJSON(t *testing.T) {
	t.Parallel()
	p := newPipeline(t)
	p.upstream(2, typed(`1|{"orderId":1,"total":5,"address":"a","labels":{"Payment":"card"},"amounts":{"tax":"0.5"},"items":[{"goodsId":"x","cost":1,"quantity":2}]}
		2|{"orderId":2,"total":7,"address":"a","labels":["used","for","something","else"]}`),
		typed(`1|{"orderId":1,"goodsId":"x","cost":3,"lineId":1}
		1|{"orderId":1,"goodsId":"x","cost":4,"lineId":1,"quantity":"0.5"}
		1|{"orderId":1,"goodsId":"y","cost":9}`))
	p.catchUp(2).Expect(exitDone)
	for file, want := range map[string]string{
		"a:\n  by: paymnet":             "t.yaml:2: tally a: the orders have no label paymnet; they have payment",
		"a: {by: month}":                "t.yaml:1: tally a: it goes by time, so it needs a timezone",
		"a: {by: payment}":              "those of 1 records could not be read",
		"a: {from: lines, by: address}": "it needs every line of each order, which the pipeline has not stored. Nothing was changed. Stop the aggregators, and read the input again with `aggregator reset --yes --tallies t.yaml`",
	} {
		expectContains(t, p.aggregator("tallies", p.write("t.yaml", file)).Expect(exitFailed).Stderr(), want)
	}
	file := p.write("t.yaml", "paid: {by: payment, sum: [total, tax]}\ngoods: {from: lines, by: [goods-id, payment], sum: [cost, quantity]}")
	p.aggregator("reset", "--yes", "--tallies", file).Expect(exitDone)
	want := cases.Results{
		"paid":  {{"payment", "orders", "total", "tax"}, {"card", "1", "5", "0.5"}},
		"goods": {{"goods_id", "payment", "lines", "cost", "quantity"}, {"x", "card", "2", "5", "2.5"}},
	}
	p.catchUp(2, "--out", "out").Expect(exitRejected)
	p.expectFiles(want)
	expectContains(t, p.aggregator("dead-letters").Expect(exitDone).Stdout(), "is not an object", "lineId is missing")
	p.aggregator("verify").Expect(exitDone)

	p.aggregator("backup", "own.backup").Expect(exitDone)
	p.aggregator("reset", "--yes", "--from", "own.backup").Expect(exitDone)
	p.catchUp(2, "--out", "out").Expect(exitDone)
	p.expectFiles(want)
	p.aggregator("verify", "--from", "own.backup").Expect(exitDone)
}
