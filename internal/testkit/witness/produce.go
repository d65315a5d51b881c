package witness

import (
	"hash/crc32"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Message is a message to send. A nil Value is a tombstone.
type Message struct{ Key, Value []byte }

// Producer writes as an upstream application would.
type Producer struct {
	w      *Witness
	client *kgo.Client
}

// CRC32 partitions keys as librdkafka does, and so mostly not where Java would.
func CRC32() kgo.Opt {
	return kgo.RecordPartitioner(kgo.StickyKeyPartitioner(func(key []byte, n int) int {
		return int(crc32.ChecksumIEEE(key) % uint32(n))
	}))
}

// RoundRobin deals messages out whatever their keys.
func RoundRobin() kgo.Opt { return kgo.RecordPartitioner(kgo.RoundRobinPartitioner()) }

// Manual sends each record to the partition that it names.
func Manual() kgo.Opt { return kgo.RecordPartitioner(kgo.ManualPartitioner()) }

// Home returns the partition, of n, to which Java's partitioner sends key.
func Home(key []byte, n int) int32 {
	return int32(kgo.StickyKeyPartitioner(nil).ForTopic("").Partition(&kgo.Record{Key: key}, n))
}

// Producer returns a producer that uses murmur2 and no compression unless opts say otherwise.
func (w *Witness) Producer(opts ...kgo.Opt) *Producer {
	w.t.Helper()
	client := w.client(append([]kgo.Opt{kgo.ProducerBatchCompression(kgo.NoCompression())}, opts...)...)
	w.t.Cleanup(client.Close)
	return &Producer{w: w, client: client}
}

// Send writes messages and returns them with the partition and offset that each was given.
func (p *Producer) Send(topic string, messages []Message) []*kgo.Record {
	p.w.t.Helper()
	records := make([]*kgo.Record, len(messages))
	for i, m := range messages {
		records[i] = &kgo.Record{Topic: topic, Key: m.Key, Value: m.Value}
	}
	p.SendRecords(records)
	return records
}

// SendRecords writes records that name their own topics.
func (p *Producer) SendRecords(records []*kgo.Record) {
	p.w.t.Helper()
	ctx, cancel := p.w.context()
	defer cancel()
	p.w.must("produce", p.client.ProduceSync(ctx, records...).FirstErr())
}

// Begin opens a transaction; the producer needs the option kgo.TransactionalID.
func (p *Producer) Begin() {
	p.w.t.Helper()
	p.w.must("begin a transaction", p.client.BeginTransaction())
}

// End closes the transaction with kgo.TryCommit or kgo.TryAbort.
func (p *Producer) End(how kgo.TransactionEndTry) {
	p.w.t.Helper()
	ctx, cancel := p.w.context()
	defer cancel()
	p.w.must("end a transaction", p.client.EndTransaction(ctx, how))
}
