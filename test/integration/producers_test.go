package integration

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ordertally/ordertally/internal/testkit/checkout"
	"github.com/ordertally/ordertally/internal/testkit/child"
	"github.com/ordertally/ordertally/internal/testkit/oracle"
	"github.com/ordertally/ordertally/internal/testkit/testbroker"
	"github.com/ordertally/ordertally/internal/testkit/witness"
	"github.com/ordertally/ordertally/internal/testkit/workload"
)

// kcat runs librdkafka's command line client against the pipeline's broker.
func (p *pipeline) kcat(input []byte, args ...string) string {
	p.t.Helper()
	cmd := exec.Command(checkout.Tool(p.t, "kcat"), append([]string{"-b", p.broker}, args...)...)
	cmd.Env = []string{"HOME=" + p.Dir} // away from the developer's kcat.conf
	cmd.Stdin = bytes.NewReader(input)
	done, err := child.Run(cmd)
	if err != nil {
		p.t.Fatal(err)
	}
	return done.Stdout()
}

func (p *pipeline) kcatSend(topic string, messages []witness.Message, keyed bool, args ...string) {
	p.t.Helper()
	var input bytes.Buffer
	for _, m := range messages {
		if keyed {
			fmt.Fprintf(&input, "%s|", m.Key)
		}
		fmt.Fprintf(&input, "%s\n", m.Value)
	}
	if keyed {
		args = append(args, "-K", "|")
	}
	p.kcat(input.Bytes(), append(args, "-P", "-t", topic)...)
}

// strays counts the records whose key does not have its home in their partition.
func strays(records []*kgo.Record, partitions int) int {
	n := 0
	for _, r := range records {
		if r.Key == nil || witness.Home(r.Key, partitions) != r.Partition {
			n++
		}
	}
	return n
}

// expectCodec guards the test itself: a client may decide not to compress without saying so.
func expectCodec(t *testing.T, records []*kgo.Record, codec kgo.CompressionCodecType) {
	t.Helper()
	if !slices.ContainsFunc(records, func(r *kgo.Record) bool { return r.Attrs.CompressionType() == uint8(codec) }) {
		t.Fatalf("no input record has codec %d", codec)
	}
}

func TestOrdersFromLibrdkafka(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, compression string
		codec             kgo.CompressionCodecType
		keyed             bool
	}{
		{"crc32 partitioner", "none", kgo.CodecNone, true},
		{"no keys", "none", kgo.CodecNone, false},
		{"gzip", "gzip", kgo.CodecGzip, true},
		{"snappy", "snappy", kgo.CodecSnappy, true},
		{"lz4", "lz4", kgo.CodecLz4, true},
		{"zstd", "zstd", kgo.CodecZstd, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			if testbroker.Kind() == testbroker.Kfake && c.codec != kgo.CodecNone && c.codec != kgo.CodecZstd {
				t.Skip("librdkafka 2.0 uses this codec only if the broker offers Produce v0, and kfake does not: run `make test-kafka`")
			}
			p := newPipeline(t)
			p.createInputs(4)
			orders, items := tmallOrders(t), goodsItems(t)
			p.kcatSend(p.orders, orderMessages(orders), c.keyed, "-X", "compression.codec="+c.compression)
			p.kcatSend(p.items, itemMessages(items), c.keyed, "-X", "compression.codec="+c.compression)
			p.oracle.AddOrders(orders...)
			p.oracle.AddItems(items...)

			sent := p.Read(p.orders)
			expectCodec(t, sent, c.codec)
			if n := strays(sent, 4); n < len(orders)/2 {
				t.Fatalf("only %d of %d orders are strays", n, len(orders))
			}

			p.catchUp().Expect(exitDone)
			expectReferenceFiles(t, p.path("out"))
			p.expectResults()
		})
	}
}

func TestLibrdkafkaReadsTheResults(t *testing.T) {
	t.Parallel()
	p := newPipeline(t)
	p.createInputs(3)
	g := workload.New(workload.Config{Seed: workload.Seed(t, 11), IDs: 200})
	for range 2 { // the second round overwrites and deletes results
		p.feed(p.Producer(), g, 1000)
		p.catchUp().Expect(exitDone)
	}

	got := oracle.Results{
		MaxCosts: kcatLatest[oracle.MaxCost](p, p.prefix+".max-cost"),
		Totals:   kcatLatest[oracle.Total](p, p.prefix+".address-totals"),
	}
	if err := oracle.Diff(got, p.oracle.Results()); err != nil {
		t.Error(err)
	}
}

func kcatLatest[Row oracle.MaxCost | oracle.Total](p *pipeline, topic string) map[string]Row {
	p.t.Helper()
	p.Read(topic) // kcat would stop short of a transaction whose markers are still on their way
	rows := map[string]Row{}
	out := p.kcat(nil, "-C", "-t", topic, "-e", "-Z", "-X", "isolation.level=read_committed", "-X", "check.crcs=true", "-f", `%k|%s\n`)
	for line := range strings.Lines(out) {
		key, value, _ := strings.Cut(line, "|")
		if value == "NULL\n" {
			delete(rows, key)
			continue
		}
		var row Row
		if err := json.Unmarshal([]byte(value), &row); err != nil {
			p.t.Fatalf("%s: %q: %v", topic, line, err)
		}
		rows[key] = row
	}
	return rows
}

func TestCodecsMixedInOnePartition(t *testing.T) {
	t.Parallel()
	p := newPipeline(t)
	p.CreateTopic(p.orders, 3, nil)
	// Apache Kafka compresses these again, in Java's own framing of snappy.
	p.CreateTopic(p.items, 3, map[string]string{"compression.type": "snappy"})
	g := workload.New(workload.Config{Seed: workload.Seed(t, 12), IDs: 2000})
	for _, codec := range []kgo.CompressionCodec{
		kgo.GzipCompression(), kgo.SnappyCompression(), kgo.NoCompression(), kgo.Lz4Compression(), kgo.ZstdCompression(),
	} {
		p.feed(p.Producer(kgo.ProducerBatchCompression(codec)), g, 600)
	}
	sent := p.Read(p.orders)
	for codec := kgo.CodecNone; codec <= kgo.CodecZstd; codec++ {
		expectCodec(t, sent, codec)
	}

	p.catchUp().Expect(exitDone)
	p.expectResults()
}

func TestAbortedTransactionsDoNotCount(t *testing.T) {
	t.Parallel()
	p := newPipeline(t)
	p.createInputs(4)
	one := p.Producer(kgo.TransactionalID("upstream-one-" + p.prefix))
	other := p.Producer(kgo.TransactionalID("upstream-other-" + p.prefix))

	// Each of these would show: a new order, a replaced one, a deleted one, a dearer item and a dead letter.
	sendDoomed := func(producer *witness.Producer, real []oracle.Order) {
		var doomed []oracle.Order
		for _, r := range real[:50] {
			doomed = append(doomed, oracle.Order{ID: "aborted-" + r.ID, Address: "上海", Total: "1000"})
		}
		doomed = append(doomed, oracle.Order{ID: real[0].ID, Address: "nowhere", Total: "1"}, oracle.Order{ID: real[1].ID, Tombstone: true})
		producer.Send(p.orders, append(orderMessages(doomed), witness.Message{Key: []byte("x"), Value: []byte("not JSON")}))
		producer.Send(p.items, itemMessages([]oracle.Item{{OrderID: "Order_0000001", GoodsID: "aborted", Cost: "9999"}}))
	}

	p.sendItems(p.Producer(), goodsItems(t)...)
	for chunk := range slices.Chunk(tmallOrders(t), 5000) {
		// The two producers' batches interleave, and each both commits and aborts in turn.
		half := len(chunk) / 2
		one.Begin()
		other.Begin()
		p.sendOrders(one, chunk[:half]...)
		sendDoomed(other, chunk)
		p.sendOrders(one, chunk[half:]...)
		one.End(kgo.TryCommit)
		sendDoomed(other, chunk[half:])
		other.End(kgo.TryAbort)
		one, other = other, one
	}

	p.catchUp().Expect(exitDone)
	expectReferenceFiles(t, p.path("out"))
	p.expectResults()
}

func TestAdoptedTopicsWithOtherPartitionCounts(t *testing.T) {
	t.Parallel()
	p := newPipeline(t)
	p.orders, p.items = "shop-orders-"+p.prefix, "shop-items-"+p.prefix
	p.CreateTopic(p.orders, 7, nil)
	p.CreateTopic(p.items, 2, nil)
	p.feed(p.Producer(), workload.New(workload.Config{Seed: workload.Seed(t, 13), IDs: 300}), 2000)

	p.catchUp("--orders-topic", p.orders, "--items-topic", p.items, "--partitions", "3").Expect(exitDone)
	p.expectResults()
}
