package integration

import (
	"bytes"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ordertally/ordertally/internal/testkit/oracle"
	"github.com/ordertally/ordertally/internal/testkit/witness"
	"github.com/ordertally/ordertally/internal/testkit/workload"
)

var malformedOrders = []string{
	`not JSON`,
	``,
	`[]`,
	"\xff\xfe\x00",
	`{"orderId":"1","total":"5","address":"上海"`,
	`{"orderId":"1","total":"5","address":"上海"} trailing`,
	"{\"orderId\":\"1\",\"total\":\"5\",\"address\":\"\xc9\xcf\xba\xa3\"}", // GBK, not UTF-8
	`{"total":"5","address":"上海"}`,
	`{"orderId":" ","total":"5","address":"上海"}`,
	`{"orderId":1.5,"total":"5","address":"上海"}`,
	`{"orderId":"1","address":"上海"}`,
	`{"orderId":"1","total":"5"}`,
	`{"orderId":"1","total":"12,5O","address":"上海"}`,
	`{"orderId":"1","total":"NaN","address":"上海"}`,
	`{"orderId":"1","total":1e9999,"address":"上海"}`,
	`{"orderId":"1","total":"100000000000000000000","address":"上海"}`,
	`{"orderId":"1","total":"0.0000000000000000001","address":"上海"}`,
	`{"orderId":"1","total":"5","address":"上海","paid":true}`,
	`{"orderId":"1","total":"5","address":"上海","updatedAt":"yesterday"}`,
	`{"orderId":"1","total":"5","address":"上海","updatedAt":"2200-01-01T00:00:00Z"}`,
}

var malformedItems = []string{
	`Order_0000001 Pdt_01 222.8`,
	`{"orderId":"1","cost":"5"}`,
	`{"orderId":"1","goodsId":"tea"}`,
	`{"orderId":"1","goodsId":"tea","cost":"five"}`,
}

func TestEachMalformedMessageBecomesOneDeadLetter(t *testing.T) {
	t.Parallel()
	p := newPipeline(t)
	p.createInputs(3)
	g := workload.New(workload.Config{Seed: workload.Seed(t, 41), IDs: 2000})
	producer := p.Producer(witness.CRC32())

	bad := map[string]*kgo.Record{} // by origin
	send := func(topic string, m witness.Message) {
		r := producer.Send(topic, []witness.Message{m})[0]
		bad[fmt.Sprintf("%s/%d/%d", r.Topic, r.Partition, r.Offset)] = r
		p.feed(producer, g, 20)
	}
	for i, value := range malformedOrders {
		send(p.orders, witness.Message{Key: fmt.Append(nil, i), Value: []byte(value)})
	}
	for i, value := range malformedItems {
		send(p.items, witness.Message{Key: fmt.Append(nil, i), Value: []byte(value)})
	}
	send(p.orders, witness.Message{}) // a tombstone that names no order

	p.catchUp().Expect(exitRejected)
	// A second run, even one with no state, has no new dead letters to write or report.
	p.aggregator("fresh", "--until-caught-up").Expect(exitDone)
	p.expectResults()

	for _, letter := range p.DeadLetters(p.prefix) {
		origin := letter.Headers["topic"] + "/" + letter.Headers["partition"] + "/" + letter.Headers["offset"]
		sent, ok := bad[origin]
		delete(bad, origin)
		switch {
		case !ok:
			t.Errorf("a second or unfounded dead letter: %q with %v", letter.Value, letter.Headers)
		case !bytes.Equal(letter.Key, sent.Key) || !bytes.Equal(letter.Value, sent.Value):
			t.Errorf("%s: dead letter %q: %q, want %q: %q", origin, letter.Key, letter.Value, sent.Key, sent.Value)
		case letter.Headers["reason"] == "":
			t.Errorf("%s: no reason is given for %q", origin, letter.Value)
		}
	}
	for origin, sent := range bad {
		t.Errorf("%s: no dead letter for %q", origin, sent.Value)
	}
}

func TestHugeMalformedMessageDoesNotStopItsShard(t *testing.T) {
	t.Parallel()
	p := newPipeline(t)
	p.CreateTopic(p.orders, 1, map[string]string{"max.message.bytes": "8000000"})
	p.CreateTopic(p.items, 1, nil)
	producer := p.Producer(kgo.ProducerBatchMaxBytes(4 << 20))
	huge := bytes.Repeat([]byte("x"), 3<<20) // more than the dead-letter topic takes
	producer.Send(p.orders, []witness.Message{{Key: []byte("1"), Value: huge}})
	p.sendOrders(producer, oracle.Order{ID: "2", Address: "上海", Total: "5"})

	p.catchUp().Expect(exitRejected)
	p.expectResults()
	letters := p.DeadLetters(p.prefix)
	if len(letters) != 1 {
		t.Fatalf("%d dead letters, want 1", len(letters))
	}
	if l := letters[0]; len(l.Value) == 0 || !bytes.HasPrefix(huge, l.Value) || l.Headers["truncated"] == "" {
		t.Errorf("a dead letter of %d bytes with %v, want the message's start, marked as truncated", len(l.Value), l.Headers)
	}
}

func TestBadRowGoesToTheDeadLettersAndTheRestGoesThrough(t *testing.T) {
	t.Parallel()
	p := newPipeline(t)
	const badRow = "2,12.5O,0,北京,2020-02-01 10:00:00,,0"
	writeFile(t, p.path("orders.csv"), strings.Join([]string{
		"1,10.5,10.5,上海,2020-02-01 09:00:00,2020-02-01 09:01:00,0",
		badRow,
		"3,4,3,上海,2020-02-01 11:00:00,,1",
	}, "\n"))
	p.oracle.AddOrders(
		oracle.Order{ID: "1", Address: "上海", Total: "10.5", Paid: "10.5"},
		oracle.Order{ID: "3", Address: "上海", Total: "4", Paid: "3", Refund: "1"},
	)

	ingest := p.ingest("--partitions", "3", "orders.csv").Expect(exitRejected)
	expectContains(t, "ingest's summary", ingest.Stdout(), "3 rows read: 2 published, 1 rejected")
	expectContains(t, "ingest's errors", ingest.Stderr(), "orders.csv:2: ", "12.5O")
	p.catchUp().Expect(exitDone) // the dead letter is not the aggregator's
	p.expectResults()

	letters := p.DeadLetters(p.prefix)
	if len(letters) != 1 {
		t.Fatalf("%d dead letters, want 1", len(letters))
	}
	l := letters[0]
	if strings.TrimSpace(string(l.Value)) != badRow || l.Headers["file"] != "orders.csv" || l.Headers["line"] != "2" {
		t.Errorf("dead letter %q with %v", l.Value, l.Headers)
	}
	expectContains(t, "the reason", l.Headers["reason"], "total")
}

func TestARepairGoesBackToItsOwnTopic(t *testing.T) {
	t.Parallel()
	p := newPipeline(t)
	p.createInputs(1)
	producer := p.Producer()
	p.sendOrders(producer, oracle.Order{ID: "2", Address: "north", Total: "5"})
	producer.Send(p.items, []witness.Message{
		{Value: []byte(`{"orderId":"2","goodsId":"tea","cost":"5"}`)},
		{Value: []byte(`{"ordertally":"the lines below are orders"}`)},
		{Value: []byte(`{"orderId":"2","deleted":OOPS}`)},
		{Value: []byte(`{"orderId":"4","goodsId":"cup","cost":"SEVEN","total":"9","address":"south"}`)},
		{Value: []byte(`{"orderId":"2","deleted":LATER}`)},
	})
	producer.Send(p.orders, []witness.Message{{Value: []byte(`{"orderId":"3","total":"SEVEN","address":"west","goodsId":"pot","cost":"1"}`)}})
	p.catchUp().Expect(exitRejected)

	// One line is still bad after the first round, and must keep its topic through the second.
	for round, status := range []int{exitRejected, exitDone} {
		dir := fmt.Sprint("dead", round)
		p.start("aggregator", "dead-letters", "--out", dir).Expect(exitDone)
		files, _ := filepath.Glob(p.path(dir + "/*.jsonl"))
		if len(files) != 2-round {
			t.Fatalf("the files are %q", files)
		}
		for _, file := range files {
			writeFile(t, file, strings.NewReplacer("OOPS", "true", "SEVEN", "7", "LATER", []string{"LATER", "true"}[round]).Replace(readFile(t, file)))
		}
		p.ingest(dir).Expect(status)
	}
	p.catchUp().Expect(exitDone)
	p.oracle.AddOrders(oracle.Order{ID: "3", Address: "west", Total: "7"})
	p.oracle.AddItems(oracle.Item{OrderID: "4", GoodsID: "cup", Cost: "7"})
	p.expectResults()
}

func TestLettersOfATopicWithASourceAreNotSentBack(t *testing.T) {
	t.Parallel()
	p := newPipeline(t)
	p.createInputs(1)
	writeFile(t, p.path("source.yaml"), "orders:\n  fields: {order-id: orderId, total: total, address: address}\n")
	p.Producer().Send(p.orders, []witness.Message{
		{Value: []byte(`{"orderId":"1","total":"5","address":"north"}`)},
		{Value: []byte(`{"orderId":"2","total":"5","address":"north"}`)},
		{Value: []byte(`{"orderId":"1","goodsId":"tea","cost":"5"}`)},
	})
	p.catchUp("--source", "source.yaml").Expect(exitRejected)
	expectContains(t, "the list", p.start("aggregator", "dead-letters", "--out", "dead").Expect(exitDone).Stdout(), "correct-upstream")
	expectContains(t, "the refusal", p.ingest("dead").Expect(exitFailed).Stderr(), "cannot be sent back")
}

func TestALetterIsOpenUntilItsRowComesAgainOrItIsDismissed(t *testing.T) {
	t.Parallel()
	p := newPipeline(t)
	p.createInputs(1)
	send := func(key, id, total string) {
		p.Producer().Send(p.orders, []witness.Message{{Key: []byte(key), Value: fmt.Appendf(nil, `{"orderId":%q,"total":%q,"address":"north"}`, id, total)}})
	}
	expectOpen := func(n int) {
		t.Helper()
		expectContains(t, "the status", p.start("aggregator", "status", "--json").Expect(exitDone).Stdout(), fmt.Sprintf(`"openDeadLetters":%d`, n))
	}
	send("1", "1", "AA")
	send("ann", "2", "BB")
	send("ann", "3", "CC")
	p.catchUp().Expect(exitRejected)
	p.start("aggregator", "dead-letters", "--out", "dead").Expect(exitDone)

	// Only a key that is the order's id shows that a message is the same row.
	send("1", "1", "10")
	send("ann", "2", "20")
	p.catchUp().Expect(exitDone)
	expectOpen(2)

	file := p.path("dead/001-" + strings.ReplaceAll(p.orders, ".", "-") + ".jsonl")
	writeFile(t, file, strings.NewReplacer("AA", "1", "BB", "2").Replace(readFile(t, file)))
	expectContains(t, "the repair", p.ingest("dead").Expect(exitRejected).Stderr(), "is closed", "has changed since", `"CC"`)
	expectOpen(1)
	expectContains(t, "the dismissal", p.start("aggregator", "dead-letters", "--dismiss", "all").Expect(exitDone).Stdout(), "Dismissed: 1")

	p.start("aggregator", "reset", "--yes").Expect(exitDone)
	p.catchUp().Expect(exitRejected)
	expectOpen(0)
	p.oracle.AddOrders(oracle.Order{ID: "1", Address: "north", Total: "10"}, oracle.Order{ID: "2", Address: "north", Total: "20"})
	p.expectResults()
}

func TestAResetClosesALetterThatItsRulesAccept(t *testing.T) {
	t.Parallel()
	p := newPipeline(t)
	p.createInputs(1)
	p.Producer().Send(p.orders, []witness.Message{{Value: []byte(`{"orderId":"1","total":"5","address":"north","currency":"USD"}`)}})
	p.catchUp("--currency", "EUR").Expect(exitRejected)
	p.start("aggregator", "reset", "--yes", "--currency", "USD").Expect(exitDone)
	p.catchUp().Expect(exitDone)
	expectContains(t, "the status", p.start("aggregator", "status", "--json").Expect(exitDone).Stdout(), `"openDeadLetters":0`)
}
