package integration

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ordertally/ordertally/internal/testkit/oracle"
	"github.com/ordertally/ordertally/internal/testkit/witness"
)

type status struct {
	Lag    int
	Counts struct{ Orders, Replaced, Stale, Strays, Dead int }
	Shards []struct{ Owner string }
}

func (p *pipeline) status() (s status) {
	p.t.Helper()
	if err := json.Unmarshal([]byte(p.start("aggregator", "status", "--json").Expect(exitDone).Stdout()), &s); err != nil {
		p.t.Fatal(err)
	}
	return s
}

// sendTo writes values to one partition.
func (p *pipeline) sendTo(topic string, partition int, values ...string) {
	p.t.Helper()
	producer := p.Producer(kgo.RecordPartitioner(kgo.StickyKeyPartitioner(func([]byte, int) int { return partition })))
	for _, value := range values {
		producer.Send(topic, []witness.Message{{Key: []byte("k"), Value: []byte(value)}})
	}
}

func TestStatusCountsWhatBecameOfTheRecords(t *testing.T) {
	t.Parallel()
	p := newPipeline(t)
	p.createInputs(2)
	p.catchUp().Expect(exitDone)
	const version = `{"orderId":"1","total":"5","address":"a","updatedAt":"2020-01-0%dT00:00:00Z"}`
	p.sendTo(p.orders, 1-int(witness.Home([]byte("1"), 2)), fmt.Sprintf(version, 2), fmt.Sprintf(version, 3), fmt.Sprintf(version, 1), "bad")
	if s := p.status(); s.Lag != 4 || s.Shards[0].Owner != "" {
		t.Errorf("with no aggregator: %+v", s)
	}
	running := p.aggregator("state")
	p.awaitMembers(running)
	p.await("no lag", nil, func() error {
		if s := p.status(); s.Lag != 0 || fmt.Sprint(s.Counts) != "{4 1 1 3 1}" || !strings.HasSuffix(s.Shards[1].Owner, fmt.Sprint("-", running.Pid())) {
			return fmt.Errorf("%+v", s)
		}
		return nil
	})
	expectContains(t, "the table", p.start("aggregator", "status").Expect(exitDone).Stdout(), "Owner", "Position", "Strays", fmt.Sprint(running.Pid()))
}

func TestVerify(t *testing.T) {
	t.Parallel()
	p, g := tallied(t)
	verify := func(exit int, parts ...string) {
		t.Helper()
		c := p.start("aggregator", "verify").Expect(exit)
		expectContains(t, "the report", c.Stdout()+c.Stderr(), parts...)
	}
	want := p.oracle.Results()
	verify(exitDone, fmt.Sprintf("max-cost: %d equal, 0 different", len(want.MaxCosts)), fmt.Sprintf("address-totals: %d equal, 0 different", len(want.Totals)))

	p.feed(p.Producer(), g, 10)
	verify(exitFailed, "behind the input", "--until-caught-up")

	p.sendTo(p.orders, 0, `{"orderId":"x","total":"5","address":"here"}`, `{"orderId":"y","total":"1","address":"old","updatedAt":"2020-01-01T00:00:00Z"}`)
	p.sendTo(p.orders, 1, `{"orderId":"x","total":"6","address":"there"}`, `{"orderId":"y","total":"2","address":"new","updatedAt":"2020-01-02T00:00:00Z"}`)
	p.catchUp().Expect(exitDone)
	verify(exitDone, `2 not compared: arrival order leaves the outcome open for orders such as "x"`)

	p.Producer().Send(p.prefix+".address-totals", []witness.Message{{Key: []byte("new"), Value: []byte(`{"address":"new","total":"2.01","orders":1,"paid":"0","refund":"0"}`)}})
	verify(exitFailed, `"new" has 1 orders, total 2.01, paid 0, refund 0; the input gives 1 orders, total 2, paid`, "1 results differ")

	p.expireOrders(1)
	verify(exitFailed, "no longer complete")
}

func TestDeadLettersAreListedOnceAndCanBeCorrected(t *testing.T) {
	t.Parallel()
	p := newPipeline(t)
	p.createInputs(2)
	writeFile(t, p.path("shop.csv"), "address;order id;total\nnorth;1;5\nsouth;2;OOPS\n")
	p.sendTo(p.orders, 0, "{\"orderId\":\"3\",\n\"total\":\"OOPS\",\"address\":\"west\"}")
	p.sendTo(p.items, 0, `{"orderId":"3","goodsId":"tea","cost":"OOPS"}`)
	for range 2 {
		p.ingest("shop.csv").Expect(exitRejected)
		p.catchUp().Expect(exitRejected)
		p.start("aggregator", "reset", "--yes").Expect(exitDone)
	}
	expectContains(t, "the list", p.start("aggregator", "dead-letters").Expect(exitDone).Stdout(), "shop.csv:3: total", p.items+"[0]@0: cost", "Open dead letters: 3")
	if lines := strings.Count(p.start("aggregator", "dead-letters", "--json").Expect(exitDone).Stdout(), "\n"); lines != 3 {
		t.Errorf("%d lines of JSON", lines)
	}

	p.start("aggregator", "dead-letters", "--out", "dead").Expect(exitDone)
	files, _ := filepath.Glob(p.path("dead/*"))
	for _, file := range files {
		writeFile(t, file, strings.ReplaceAll(readFile(t, file), "OOPS", "7"))
	}
	expectContains(t, "the refusal", p.start("aggregator", "dead-letters", "--out", "dead").Expect(exitFailed).Stderr(), "not empty")
	p.ingest("dead").Expect(exitDone)
	p.catchUp().Expect(exitRejected)
	p.oracle.AddOrders(oracle.Order{ID: "1", Total: "5", Address: "north"}, oracle.Order{ID: "2", Total: "7", Address: "south"}, oracle.Order{ID: "3", Total: "7", Address: "west"})
	p.oracle.AddItems(oracle.Item{OrderID: "3", GoodsID: "tea", Cost: "7"})
	p.expectResults()
}

func TestResetNeedsYesAndNoMemberAndCanChangeTheShards(t *testing.T) {
	t.Parallel()
	p, g := tallied(t)
	expectContains(t, "the refusal", p.start("aggregator", "reset").Expect(2).Stderr(), "--yes")
	running := p.aggregator("state")
	p.awaitMembers(running)
	expectContains(t, "the refusal", p.start("aggregator", "reset", "--yes").Expect(exitFailed).Stderr(), "stop every aggregator")
	running.Terminate().Expect(exitDone)

	p.start("aggregator", "reset", "--yes", "--partitions", "3").Expect(exitDone)
	p.feed(p.Producer(), g, 50)
	p.catchUp().Expect(exitDone)
	p.expectResults()
	if s := p.status(); len(s.Shards) != 3 || s.Counts.Orders != 250 {
		t.Errorf("after the reset: %+v", s)
	}
}

func TestVerifyChecksAFolder(t *testing.T) {
	t.Parallel()
	p, g := tallied(t)
	for _, format := range []string{"csv", "xlsx", "hadoop"} {
		p.start("aggregator", "export", "--out", format, "--format", format).Expect(exitDone)
		expectContains(t, "the report", p.start("aggregator", "verify", "--out", format).Expect(exitDone).Stdout(), "equal to the topics")
	}
	p.sendOrders(p.Producer(), g.Orders(20)...)
	p.catchUp().Expect(exitDone)
	stale := p.start("aggregator", "verify", "--out", "csv").Expect(exitFailed)
	expectContains(t, "the report", stale.Stdout()+stale.Stderr(), "address-totals.csv: different", "max-cost.csv: equal", "aggregator export")
	expectContains(t, "the error", p.start("aggregator", "verify", "--out", "none").Expect(exitFailed).Stderr(), "holds no results")
}
