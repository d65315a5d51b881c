package kafka

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ordertally/ordertally/internal/failpoint"
)

// transactionTimeout is how long the broker leaves a dead producer's transaction open if nobody takes its place.
const transactionTimeout = 30 * time.Second

var batchBuffers = sync.Pool{New: func() any { return new([]byte) }}

// Producer writes records idempotently, with acks=all. It is for one goroutine at a time.
//
// After any error it is spent: whether the broker has the records is unknown, so the sequence numbers are too.
type Producer struct {
	client        *Client
	transactional *string
	id            int64
	epoch         int16
	sequences     map[Partition]int32
	leaderEpochs  Offsets
	spent         error
}

// UnsentError is a failed write. Partitions other than those listed were acknowledged whole.
type UnsentError struct {
	Partitions []Partition
	Err        error
}

func (e *UnsentError) Error() string { return e.Err.Error() }
func (e *UnsentError) Unwrap() error { return e.Err }

// NewProducer returns a producer for Send.
func (c *Client) NewProducer(ctx context.Context) (*Producer, error) {
	p := &Producer{client: c}
	return p, c.Retry(ctx, func(ctx context.Context) error {
		response, err := askAny[*kmsg.InitProducerIDResponse](ctx, c, p.initRequest())
		if err != nil {
			return err
		}
		return p.initialised(response, "an idempotent producer, which needs the Write right on a topic")
	})
}

// NewTransactor returns a producer for Commit. When it returns, every earlier producer with that id is fenced and
// its last transaction is settled in every partition.
func (c *Client) NewTransactor(ctx context.Context, id string) (*Producer, error) {
	p := &Producer{client: c, transactional: &id}
	return p, c.Retry(ctx, func(ctx context.Context) error {
		return askCoordinator(ctx, c, p.coordinator(), p.initRequest(), func(response *kmsg.InitProducerIDResponse) error {
			return p.initialised(response, "transactional id "+id)
		})
	})
}

func (p *Producer) initRequest() *kmsg.InitProducerIDRequest {
	return &kmsg.InitProducerIDRequest{
		Version: 4, TransactionalID: p.transactional, TransactionTimeoutMillis: int32(transactionTimeout.Milliseconds()),
		ProducerID: -1, ProducerEpoch: -1,
	}
}

func (p *Producer) initialised(response *kmsg.InitProducerIDResponse, subject string) error {
	p.id, p.epoch, p.sequences = response.ProducerID, response.ProducerEpoch, map[Partition]int32{}
	p.leaderEpochs = Offsets{}
	return refusal(response.ErrorCode, nil, "initialise", subject)
}

func (p *Producer) coordinator() coordinatorKey {
	return coordinatorKey{kafka.CoordinatorKeyTypeTransaction, *p.transactional}
}

// Send writes the outbox and returns, for each partition, the offset after its last record.
// Its errors are *UnsentError.
func (p *Producer) Send(ctx context.Context, outbox *Outbox) (Offsets, error) {
	if p.spent != nil {
		return nil, &UnsentError{outbox.partitions(0), p.spent}
	}
	p.client.fit(outbox)
	ends := Offsets{}
	// A request may hold one batch for each partition, so longer logs take several rounds.
	for round := 0; ; round++ {
		partitions := outbox.partitions(round)
		if len(partitions) == 0 {
			return ends, nil
		}
		for len(partitions) > 0 {
			var err error
			if partitions, err = p.sendRound(ctx, outbox, round, partitions, ends); err != nil {
				p.spent = err
				return nil, &UnsentError{append(partitions, outbox.partitions(round+1)...), err}
			}
		}
	}
}

// Epochs returns a leader epoch for each partition's last write. It is valid until the next write.
//
// A broker's answer to a write has no epoch, so this is the one that the client knew just before it sent the write. A
// leader that later drops those records has a higher one. If the client had missed an election, the records have a
// higher one too, and a reader takes them for lost: a false alarm is possible, but a missed loss is not.
func (p *Producer) Epochs() Offsets { return p.leaderEpochs }

// sendRound returns the partitions whose batch was not written. With no error, those were too large and are now smaller.
func (p *Producer) sendRound(ctx context.Context, outbox *Outbox, round int, unsent []Partition, ends Offsets) ([]Partition, error) {
	buffer := batchBuffers.Get().(*[]byte)
	defer batchBuffers.Put(buffer)
	*buffer = (*buffer)[:0]
	header := kmsg.RecordBatch{ProducerID: p.id, ProducerEpoch: p.epoch}
	if p.transactional != nil {
		header.Attributes = attributeTransactional
	}
	batches := map[Partition][]byte{}
	for _, partition := range unsent {
		log, start := outbox.logs[partition], len(*buffer)
		header.FirstSequence = p.sequences[partition]
		*buffer = log.appendBatch(*buffer, round, header)
		batches[partition] = (*buffer)[start:]
	}

	var tooLarge []Partition
	// A retry repeats the same sequence numbers, which is how the broker knows a batch that it already has.
	err := p.client.Retry(ctx, func(ctx context.Context) error {
		var mu sync.Mutex
		answered := map[Partition]bool{}
		err := p.client.atLeaders(ctx, unsent, func(address string, partitions []Partition) error {
			epochs := p.client.knownEpochs(partitions)
			response, err := ask[*kmsg.ProduceResponse](ctx, p.client, address, p.produceRequest(partitions, batches))
			if err != nil {
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			for _, t := range response.Topics {
				for _, r := range t.Partitions {
					partition := Partition{t.Topic, r.Partition}
					if batches[partition] == nil || answered[partition] {
						continue
					}
					log := outbox.logs[partition]
					switch batch, code := log.batches[round], kafka.Error(r.ErrorCode); {
					case code == 0 && r.BaseOffset >= 0 && r.BaseOffset < log.Floor:
						return &OutOfRangeError{partition, log.Floor, true}
					case code == 0:
						answered[partition], ends[partition] = true, r.BaseOffset+int64(batch.count)
						p.leaderEpochs[partition] = epochs[partition]
						p.sequences[partition] = (p.sequences[partition] + batch.count) & math.MaxInt32
					case code != kafka.MessageSizeTooLarge && code != kafka.RecordListTooLarge:
						err = worse(err, refusal(r.ErrorCode, r.ErrorMessage, "write to", partition))
					case batch.count == 1:
						err = worse(err, recordTooLarge(code, partition, len(batches[partition])))
					default:
						// Its sequence numbers are still free. If an earlier attempt did land, a part of it is out of order.
						answered[partition], tooLarge = true, append(tooLarge, partition)
						log.split(round, p.client.limitBatches(partition.Topic, batch.size()/2))
					}
				}
			}
			return err
		})
		unsent = slices.DeleteFunc(unsent, func(partition Partition) bool { return answered[partition] })
		if len(unsent) > 0 && err == nil {
			return fmt.Errorf("the broker did not answer for %s", unsent[0])
		}
		return err
	})
	return append(unsent, tooLarge...), err
}

func (p *Producer) produceRequest(partitions []Partition, batches map[Partition][]byte) *kmsg.ProduceRequest {
	request := &kmsg.ProduceRequest{Version: 8, TransactionID: p.transactional, Acks: -1, TimeoutMillis: brokerTimeoutMillis}
	for name, indexes := range byTopic(partitions) {
		topic := kmsg.ProduceRequestTopic{Topic: name}
		for _, index := range indexes {
			topic.Partitions = append(topic.Partitions,
				kmsg.ProduceRequestTopicPartition{Partition: index, Records: batches[Partition{name, index}]})
		}
		request.Topics = append(request.Topics, topic)
	}
	return request
}

// Commit writes the outbox in one transaction. After an error the outcome is unknown: only NewTransactor settles it.
//
// An open transaction holds up its partitions' readers and soon times out, so a quota's pause is taken before it opens.
// What it writes beyond the quota lengthens the pause before the next.
func (p *Producer) Commit(ctx context.Context, outbox *Outbox) (ends Offsets, err error) {
	defer func() { p.spent = err }()
	if err := p.client.awaitWrites(ctx); err != nil {
		return nil, err
	}
	if err := p.begin(ctx, outbox.partitions(0)); err != nil {
		return nil, err
	}
	failpoint.Reach("commit-begun")
	if ends, err = p.Send(ctx, outbox); err != nil {
		return nil, err
	}
	failpoint.Reach("commit-written")
	return ends, p.end(ctx, true)
}

// WriteMarkers writes an abort marker to each partition, with an empty transaction, and returns the high watermarks once
// they have passed it. That proves that no later producer has taken this one's id, and that the answers come from
// the partitions' real leaders: a deposed one that has not heard of it yet gives a stale high watermark.
func (p *Producer) WriteMarkers(ctx context.Context, partitions ...Partition) (ends Offsets, err error) {
	defer func() { p.spent = err }()
	before, err := p.client.Offsets(ctx, HighWatermark, partitions)
	if err != nil {
		return nil, err
	}
	if err := p.begin(ctx, partitions); err != nil {
		return nil, err
	}
	if err := p.end(ctx, false); err != nil {
		return nil, err
	}
	err = p.client.Retry(ctx, func(ctx context.Context) (err error) {
		if ends, err = p.client.Offsets(ctx, HighWatermark, partitions); err != nil {
			return err
		}
		for _, partition := range partitions {
			if ends[partition] <= before[partition] {
				p.client.forget(partition)
				err = refusal(int16(kafka.NotLeaderForPartition), nil, "see a new marker in", partition)
			}
		}
		return err
	})
	return ends, err
}

func (p *Producer) begin(ctx context.Context, partitions []Partition) error {
	if p.spent != nil {
		return p.spent
	}
	request := &kmsg.AddPartitionsToTxnRequest{Version: 3, TransactionalID: *p.transactional, ProducerID: p.id, ProducerEpoch: p.epoch}
	for name, indexes := range byTopic(partitions) {
		request.Topics = append(request.Topics, kmsg.AddPartitionsToTxnRequestTopic{Topic: name, Partitions: indexes})
	}
	const notAttempted = 55 // another partition has the real cause
	return p.client.Retry(ctx, func(ctx context.Context) error {
		return askCoordinator(ctx, p.client, p.coordinator(), request, func(response *kmsg.AddPartitionsToTxnResponse) error {
			var cause, skipped error
			for _, t := range response.Topics {
				for _, r := range t.Partitions {
					err := refusal(r.ErrorCode, nil, "begin a transaction on", Partition{t.Topic, r.Partition})
					if r.ErrorCode == notAttempted {
						skipped = err
					} else {
						cause = worse(cause, err)
					}
				}
			}
			if cause != nil {
				return cause
			}
			return skipped
		})
	})
}

// end never resends a request that went unanswered. The epoch stays the same from one transaction to the next, so
// a late first copy would end the next transaction, half written.
func (p *Producer) end(ctx context.Context, commit bool) error {
	request := &kmsg.EndTxnRequest{Version: 3, TransactionalID: *p.transactional, ProducerID: p.id, ProducerEpoch: p.epoch, Commit: commit}
	var unknown error
	err := p.client.Retry(ctx, func(ctx context.Context) error {
		err := askCoordinator(ctx, p.client, p.coordinator(), request, func(response *kmsg.EndTxnResponse) error {
			return refusal(response.ErrorCode, nil, "end the transaction of", *p.transactional)
		})
		if _, unanswered := errors.AsType[*ConnectionError](err); unanswered {
			unknown = err
			return nil
		}
		return err
	})
	return errors.Join(err, unknown)
}
