package kafka

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ordertally/ordertally/internal/testkit/witness"
)

func TestEveryCodec(t *testing.T) {
	for code, codec := range []kgo.CompressionCodec{
		kgo.NoCompression(), kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression(),
	} {
		t.Run(fmt.Sprint(code), func(t *testing.T) {
			r := newRig(t, 1, 1)
			want := slices.Concat(numbered("a", 20000), []string{strings.Repeat("long", 100_000)}, numbered("b", 100))
			r.witness.Producer(kgo.ProducerBatchCompression(codec)).Send("t", messages(want...))
			r.wantCommitted(want...)
			r.wantEqual(r.read(r.reader(12345), HighWatermark), want[12345:])
			if got := r.witness.Read("t")[20000].Attrs.CompressionType(); int(got) != code {
				t.Errorf("the log holds codec %d", got)
			}
		})
	}
}

func TestInterleavedTransactions(t *testing.T) {
	r := newRig(t, 1, 1)
	random := rand.New(rand.NewPCG(1, 2))
	plain := r.witness.Producer()
	var producers [3]*witness.Producer
	var open [3][]*kgo.Record
	for i := range producers {
		producers[i] = r.witness.Producer(kgo.TransactionalID(fmt.Sprint("id", i)))
	}
	var committed []*kgo.Record
	end := func(i int) {
		commit := random.IntN(2) == 0
		if producers[i].End(kgo.TransactionEndTry(commit)); commit {
			committed = append(committed, open[i]...)
		}
		open[i] = nil
	}
	for step := range 80 {
		batch := messages(numbered(fmt.Sprint(step, "-"), 1+random.IntN(3))...)
		switch i := random.IntN(4); {
		case i == len(producers):
			committed = append(committed, plain.Send("t", batch)...)
		case open[i] != nil && random.IntN(2) == 0:
			end(i)
		default:
			if open[i] == nil {
				producers[i].Begin()
			}
			open[i] = append(open[i], producers[i].Send("t", batch)...)
		}
	}
	for i := range producers {
		if open[i] != nil {
			end(i)
		}
	}
	slices.SortFunc(committed, func(a, b *kgo.Record) int { return int(a.Offset - b.Offset) })

	// A reader may start anywhere: inside a batch, inside an aborted transaction, or on a marker.
	for start := range r.witness.Ends("t")[0] {
		var want []string
		for _, record := range committed {
			if record.Offset >= start {
				want = append(want, string(record.Value))
			}
		}
		reader := r.reader(start)
		r.wantEqual(r.read(reader, HighWatermark), want)
		reader.Close()
	}
}

func TestOpenTransactionHoldsBackAndMarkersArePassed(t *testing.T) {
	r := newRig(t, 1, 1)
	plain, p := r.witness.Producer(), r.witness.Producer(kgo.TransactionalID("id"))
	plain.Send("t", messages("before"))
	p.Begin()
	p.Send("t", messages("open"))
	plain.Send("t", messages("after"))
	reader := r.reader(0)
	r.wantEqual(r.read(reader, LastStable), []string{"before"})
	p.End(kgo.TryAbort)
	r.wantEqual(r.read(reader, HighWatermark), []string{"after"})
	if position := reader.Positions()[r.first]; position != 4 || reader.Lag() != 0 {
		t.Errorf("the reader is at %d with a lag of %d, want 4 and 0", position, reader.Lag())
	}
}

func TestCompactedLog(t *testing.T) {
	r := newRig(t, 1, 1)
	p := r.transactor("id")
	for round, keys := range []string{"kab", "ab", "ab", "cab", "b", "z"} {
		var o Outbox
		for _, key := range keys {
			o.CompressedTo(r.first).Add([]byte{byte(key)}, fmt.Appendf(nil, "%c%d", key, round))
		}
		_, err := p.Commit(r.ctx, &o)
		r.must(err)
	}
	r.cluster.Compact()
	r.wantCommitted("k0", "c3", "a3", "b4", "z5")
	r.wantEqual(r.read(r.reader(5), HighWatermark), []string{"c3", "a3", "b4", "z5"})
}

func TestKeyThatCompactionMovesPastTheEndIsStillRead(t *testing.T) {
	r := newRig(t, 1, 1)
	p := r.witness.Producer(kgo.ProducerBatchCompression(kgo.NoCompression()))
	p.Send("t", messages("moves", "stays"))
	ends := Offsets{r.first: 2}
	for _, filler := range numbered("f", 4) { // more than one fetch brings
		p.Send("t", messages(filler+strings.Repeat("x", fetchPartitionBytes/2)))
	}
	p.Send("t", messages("moves"))
	p.Send("t", messages("last"))
	r.cluster.Compact()
	var offsets []int64
	r.must(r.reader(0).ReadTo(r.ctx, ends, func(record *Record) error {
		if string(record.Key) == "moves" {
			offsets = append(offsets, record.Offset)
		}
		return nil
	}))
	if !slices.Equal(offsets, []int64{6}) {
		t.Errorf("the key was read at %v, want at 6 alone", offsets)
	}
}

func TestSmallBudgetLosesNothing(t *testing.T) {
	r := newRig(t, 1, 1)
	want := numbered("a", 50)
	r.witness.Producer(kgo.ProducerBatchCompression(kgo.ZstdCompression())).Send("t", messages(want...))
	reader := r.reader(0)
	for i, value := range want {
		for ready := false; !ready; {
			var err error
			ready, err = reader.Wait(r.ctx, time.Second)
			r.must(err)
		}
		var got []string
		_, err := reader.Deliver(r.ctx, 1, func(record *Record) error {
			got = append(got, string(record.Value))
			return nil
		})
		r.must(err)
		r.wantEqual(got, []string{value})
		if position := reader.Positions()[r.first]; position != int64(i+1) {
			t.Fatalf("the position is %d after %d records", position, i+1)
		}
	}
}

func TestOversizedRecordIsAFaultAndTheRestIsRead(t *testing.T) {
	for name, codec := range map[string]kgo.CompressionCodec{
		"gzip": kgo.GzipCompression(), "snappy": kgo.SnappyCompression(), "lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression(),
	} {
		r := newRig(t, 1, 1)
		r.witness.Producer(kgo.ProducerBatchCompression(codec), kgo.ProducerBatchMaxBytes(8<<20)).
			Send("t", messages("a", strings.Repeat("x", 3<<20), "b"))
		var got []string
		r.must(r.reader(0).ReadTo(r.ctx, Offsets{r.first: 3}, func(record *Record) error {
			got = append(got, fmt.Sprint(name, " ", string(record.Key), " ", record.Fault != nil))
			return nil
		}))
		r.wantEqual(got, []string{name + " a false", name + " xxxxxxxxxx true", name + " b false"})
	}
}

func TestPositionOutsideTheLog(t *testing.T) {
	r := newRig(t, 1, 1)
	r.witness.Producer().Send("t", messages("a", "b", "c"))
	r.must(r.client.DeleteRecords(r.ctx, r.first, 2))
	for _, position := range []int64{1, 9} {
		err := r.reader(position).ReadTo(r.ctx, Offsets{r.first: 10}, func(*Record) error { return errors.New("a record") })
		if outside, ok := errors.AsType[*OutOfRangeError](err); !ok || outside.Position != position {
			t.Errorf("from %d: got %v", position, err)
		}
	}
}

func TestScanBackPassesEachRecordOnceAndStopsWhenTold(t *testing.T) {
	r := newRig(t, 1, 1)
	tail := func(start int64, n int) []string {
		end := r.witness.Ends("t")[0]
		var values, span []string
		position, err := r.client.ScanBack(r.ctx, r.topic, 0, start, end, func(record *Record) error {
			span = append(span, string(record.Value))
			return nil
		}, func() bool {
			values, span = append(span, values...), nil
			return len(values) < n
		})
		if err != nil || position != end {
			t.Fatalf("read up to %d of %d: %v", position, end, err)
		}
		return values
	}
	r.wantEqual(tail(0, 1), nil)
	r.witness.Producer().Send("t", messages("a", "b", "c"))
	p := r.witness.Producer(kgo.TransactionalID("id"))
	p.Begin()
	p.Send("t", messages(numbered("aborted", 500)...))
	p.End(kgo.TryAbort)
	r.wantEqual(tail(0, 9), []string{"a", "b", "c"})
	r.wantEqual(tail(2, 9), []string{"c"})
	later := numbered("later", 100)
	r.witness.Producer().Send("t", messages(later...))
	r.wantEqual(tail(0, 1), later[100-firstSpan:])
	r.wantEqual(tail(0, 999), append([]string{"a", "b", "c"}, later...))
}

func TestAPositionIsHeldToTheBatchBeforeIt(t *testing.T) {
	r := newRig(t, 1, 1)
	producer := r.witness.Producer()
	producer.Send("t", messages("a"))
	first := r.reader(0)
	r.read(first, HighWatermark)
	stamps := first.Stamps().ByTopic()
	producer.Send("t", messages("b"))
	resume := func(position int64) *Reader {
		reader := r.reader(position)
		reader.Expect(stamps)
		return reader
	}
	r.wantEqual(r.read(resume(1), HighWatermark), []string{"b"})
	for position, truncated := range map[int64]bool{2: true, 3: false} { // another batch lies before it, or none
		reader := resume(position)
		err := reader.ReadTo(r.ctx, Offsets{r.first: 10}, func(*Record) error { return errors.New("a record") })
		if outside, ok := errors.AsType[*OutOfRangeError](err); !ok || outside.Truncated != truncated || reader.Answered() {
			t.Errorf("from %d: got %v", position, err)
		}
	}
	r.must(r.client.DeleteRecords(r.ctx, r.first, 1))
	r.wantEqual(r.read(resume(1), HighWatermark), []string{"b"})
}
