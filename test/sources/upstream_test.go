package sources

import (
	"bytes"
	"fmt"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ordertally/ordertally/internal/testkit/checkout"
)

// eachFolder runs a subtest for each folder of recorded messages that has a source file.
func eachFolder(t *testing.T, test func(t *testing.T, name string)) {
	t.Parallel()
	files, _ := filepath.Glob(checkout.Data(t, "upstream") + "/*/source.yaml")
	if files == nil {
		t.Fatal("no folder has a source file")
	}
	for _, file := range files {
		name := filepath.Base(filepath.Dir(file))
		t.Run(name, func(t *testing.T) { t.Parallel(); test(t, name) })
	}
}

func eachShardCount(t *testing.T, test func(p *pipeline, shards int)) {
	for _, shards := range []int{1, 12} {
		t.Run(fmt.Sprint(shards, " shards"), func(t *testing.T) { t.Parallel(); test(newPipeline(t), shards) })
	}
}

func TestRecordedTopicsGiveTheirResults(t *testing.T) {
	eachFolder(t, func(t *testing.T, name string) {
		eachShardCount(t, func(p *pipeline, shards int) {
			dir := p.folder(name, shards)
			p.catchUp(shards, "--source", dir+"/source.yaml").Expect(exitDone)
			p.expect(expectedIn(p.t, dir))
			if s := p.status(); len(s.Shards) != shards || s.Warning != "" || s.Counts.Dead != 0 {
				p.t.Errorf("the status is %+v", s)
			}
		})
	})
}

func TestATruncateOfTheLinesLeavesTheOrders(t *testing.T) {
	t.Parallel()
	const shards = 12
	p := newPipeline(t)
	dir := p.folder("pg-hard", shards)
	p.catchUp(shards, "--source", dir+"/source.yaml").Expect(exitDone)
	p.Producer().Send(p.items, recorded(t, "upstream/pg-truncate/items.jsonl"))
	p.catchUp(shards).Expect(exitDone)
	want := expectedIn(t, dir)
	clear(want.MaxCosts)
	p.expect(want)
}

func TestAValueLeftOutUnderANewKeyIsADeadLetter(t *testing.T) {
	t.Parallel()
	eachShardCount(t, func(p *pipeline, shards int) {
		dir := checkout.Data(p.t, "upstream/pg-hard")
		p.upstream(shards, nil, recorded(p.t, "upstream/pg-hard/items.jsonl"))
		sent := p.Producer().Send(p.orders, recorded(p.t, "upstream/pg-toast-rekey/orders.jsonl"))
		p.catchUp(shards, "--source", dir+"/source.yaml").Expect(exitRejected)
		p.expectDeadLetter(sent[len(sent)-1], "REPLICA IDENTITY FULL")
		want := expectedIn(p.t, dir)
		delete(want.Totals, "Llanfairpwllgwyngyllgogerychwyrndrobwllllantysiliogogogoch") // its order's old key is deleted
		delete(want.MaxCosts, "1013")
		p.expect(want)
	})
}

// expectDeadLetter checks that the only dead letter has the bytes and the origin of a message.
func (p *pipeline) expectDeadLetter(of *kgo.Record, reason string) {
	p.t.Helper()
	letters := p.DeadLetters(p.prefix)
	if len(letters) != 1 {
		p.t.Fatalf("%d dead letters, want 1", len(letters))
	}
	got, h := letters[0], letters[0].Headers
	if !bytes.Equal(got.Key, of.Key) || !bytes.Equal(got.Value, of.Value) {
		p.t.Errorf("the dead letter has the key %q and the value %q", got.Key, got.Value)
	}
	if h["topic"] != of.Topic || h["partition"] != fmt.Sprint(of.Partition) || h["offset"] != strconv.FormatInt(of.Offset, 10) {
		p.t.Errorf("the dead letter has the headers %v, but came from %s[%d]@%d", h, of.Topic, of.Partition, of.Offset)
	}
	expectContains(p.t, h["reason"], reason)
}

func TestMessagesWithoutASource(t *testing.T) {
	t.Parallel()
	cases := map[string]struct {
		totals string
		dead   int
		reason string // of every dead letter
	}{
		"tomb-quoted-key":   {totals: "North,10,1"},
		"tomb-object-key":   {totals: "North,10,1"},
		"deleted-rewrite":   {totals: "North,10,1"},
		"bom":               {totals: "North,10,1"},
		"connect-envelope":  {totals: "North,10,1"},
		"toast":             {totals: "North,40,2"},
		"tomb-long-key":     {"North,35,2", 1, "for a big-endian integer, set `key: integer`"},
		"epoch":             {totals: "North,40,3"},
		"empty-tomb":        {"North,35,2", 1, "send a null value"},
		"base64":            {"", 2, "`base64: true`"},
		"magic":             {"", 1, "--schema-registry"},
		"debezium-envelope": {"", 2, "`debezium: true`"},
		"upper":             {totals: "North,10,1"},
		"array":             {"", 1, "it is an array"},
	}
	if files, _ := filepath.Glob(checkout.Data(t, "messages") + "/*.jsonl"); len(files) != len(cases) {
		t.Errorf("%d files, but %d cases", len(files), len(cases))
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p, exit := newPipeline(t), exitDone
			if c.dead > 0 {
				exit = exitRejected
			}
			p.upstream(3, recorded(t, "messages/"+name+".jsonl"), nil)
			p.catchUp(3).Expect(exit)
			p.expect(results(t, c.totals, ""))
			letters := p.DeadLetters(p.prefix)
			if len(letters) != c.dead {
				t.Errorf("%d dead letters, want %d", len(letters), c.dead)
			}
			for _, letter := range letters {
				expectContains(t, letter.Headers["reason"], c.reason)
			}
		})
	}
}

func TestATopicWithASourceIsNeverWrittenTo(t *testing.T) {
	t.Parallel()
	p := newPipeline(t)
	p.upstream(1, typed(`1|{"id":1,"sum":5,"town":"Oslo"}`), nil)
	p.catchUp(1, "--source", p.write("s.yaml", "orders: {fields: {order-id: id, total: sum, address: town}}")).Expect(exitDone)
	file := p.write("orders.csv", "order id,total,address\n1,7,Graz\n")
	for _, args := range [][]string{{file}, {"--delete", file}} {
		c := p.Start("ingest", append(args, "--brokers", p.broker, "--prefix", p.prefix)...).Expect(exitFailed)
		expectContains(t, c.Stderr(), p.orders, "never writes")
	}
	if end := p.Ends(p.orders)[0]; end != 1 {
		t.Errorf("the topic has %d messages, want 1", end)
	}
	p.expect(results(t, "Oslo,5,1", ""))
}
