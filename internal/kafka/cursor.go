package kafka

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"slices"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// cursor turns one partition's fetched bytes into committed records.
type cursor struct {
	partition   Partition
	topicID     TopicID
	position    int64 // the next offset to deliver
	epoch       int32 // the leader epoch of what lies before the position, or -1
	gapEnd      int64 // the offset after the last that compaction has taken out
	stable      int64 // the last stable offset at the latest fetch; -1 before the first
	compactedTo int64 // the records that replace those which compaction has taken out so far lie before this offset
	fetching    bool

	// A lone node of Kafka 3 keeps its epochs across a restart. So after any break in the reading, the batch before the
	// position is fetched again and held to its stamp, which is 0 if there is none.
	stamp, batchStamp uint32
	doubted           bool

	asked, stableAt time.Time // when the latest fetch, and the latest that was answered, were sent
	current         time.Time // all that was committed by then has been delivered

	fetched  []byte
	aborted  []kmsg.FetchResponseTopicPartitionAbortedTransaction // not yet reached, by first offset
	aborting map[int64]bool                                       // producers inside an aborted transaction
	records  records
}

func (c *cursor) buffered() bool { return len(c.fetched) > 0 || c.records.left > 0 }

func (c *cursor) load(p *kmsg.FetchResponseTopicPartition) {
	c.fetched, c.stable, c.aborted, c.aborting = p.RecordBatches, p.LastStableOffset, p.AbortedTransactions, nil
	c.stableAt = c.asked
	if len(c.aborted) > 0 {
		c.aborting = map[int64]bool{}
		slices.SortFunc(c.aborted, func(a, b kmsg.FetchResponseTopicPartitionAbortedTransaction) int {
			return cmp.Compare(a.FirstOffset, b.FirstOffset)
		})
	}
}

// deliver passes buffered records to visit until about budget bytes are used, and returns how many were.
func (c *cursor) deliver(budget int, visit func(*Record) error) (used int, err error) {
	record := Record{Partition: c.partition}
	for used < budget && c.buffered() {
		if c.records.left <= 0 {
			if err := c.nextBatch(); err != nil {
				c.fetched = nil
				return used, err
			}
			continue
		}
		batch := &c.records.batch
		record.Transactional = batch.Attributes&attributeTransactional != 0
		record.LeaderEpoch = batch.PartitionLeaderEpoch
		size, err := c.records.next(&record)
		if err != nil {
			// The checksum was right, so it was written this way and no second fetch would mend it.
			record.Offset, record.Key, record.Value, record.headers = max(c.position, batch.FirstOffset), nil, batch.Records, nil
			record.Fault = fmt.Errorf("its batch is unreadable from here to offset %d: %w", c.batchEnd()-1, err)
			size, c.records.left = len(batch.Records), 0
		}
		used += size
		if record.Offset >= c.position {
			if err := visit(&record); err != nil {
				return used, err
			}
			c.position, c.epoch, c.stamp = record.Offset+1, batch.PartitionLeaderEpoch, c.batchStamp
		}
		if c.records.left == 0 {
			c.passBatch()
		}
	}
	return used, nil
}

func (c *cursor) batchEnd() int64 {
	return c.records.batch.FirstOffset + int64(c.records.batch.LastOffsetDelta) + 1
}

// passBatch moves past the batch's last offset, whose record compaction may have removed.
func (c *cursor) passBatch() {
	if c.batchEnd() > c.position {
		c.position, c.epoch, c.stamp = c.batchEnd(), c.records.batch.PartitionLeaderEpoch, c.batchStamp
	}
	c.records.close()
	c.records.batch.Records = nil
}

// nextBatch opens the next batch if it holds committed records, and otherwise passes it.
func (c *cursor) nextBatch() error {
	if len(c.fetched) <= batchMagicAt {
		c.fetched = nil
		return nil
	}
	size := batchPrefixBytes + int64(binary.BigEndian.Uint32(c.fetched[batchPrefixBytes-4:]))
	if magic := c.fetched[batchMagicAt]; magic != 2 {
		return c.refuse(kafka.UnsupportedForMessageFormat, fmt.Sprintf("it is of format %d, and only format 2 (Kafka 0.11 and later) is read", magic))
	}
	if size > int64(len(c.fetched)) { // a response may end inside a batch
		c.fetched = nil
		return nil
	}
	raw, batch := c.fetched[:size], &c.records.batch
	c.fetched = c.fetched[size:]
	if size < batchHeaderBytes || batch.ReadFrom(raw) != nil || uint32(batch.CRC) != crc32.Checksum(raw[batchSummedFrom:], castagnoli) {
		return c.refuse(kafka.InvalidMessage, "the batch's checksum is wrong")
	}
	if c.batchStamp = stampOf(batch); batch.NumRecords <= batch.LastOffsetDelta {
		c.compactedTo, c.gapEnd = c.stable, c.batchEnd()
	} else if batch.FirstOffset > c.position {
		c.compactedTo, c.gapEnd = c.stable, batch.FirstOffset
	}
	for len(c.aborted) > 0 && c.aborted[0].FirstOffset < c.batchEnd() {
		c.aborting[c.aborted[0].ProducerID] = true
		c.aborted = c.aborted[1:]
	}
	switch {
	case batch.Attributes&attributeControl != 0:
		if c.isAbortMarker() {
			delete(c.aborting, batch.ProducerID)
		}
	case batch.Attributes&attributeTransactional != 0 && c.aborting[batch.ProducerID]:
	case batch.NumRecords > 0 && c.batchEnd() > c.position:
		c.records.open()
		return nil
	}
	c.passBatch()
	return nil
}

// stampOf stands for a batch by what compaction leaves alone. One that has lost records has none.
func stampOf(batch *kmsg.RecordBatch) uint32 {
	if batch.NumRecords <= batch.LastOffsetDelta {
		return 0
	}
	var room [24]byte
	fields := room[:0]
	for _, field := range []int64{batch.FirstOffset, batch.MaxTimestamp, batch.ProducerID} {
		fields = binary.BigEndian.AppendUint64(fields, uint64(field))
	}
	return crc32.Checksum(fields, castagnoli) | 1
}

// replaced reports whether the answer to a doubted cursor's fetch shows another batch than the one that was read.
// Any batch ends the doubt.
func (c *cursor) replaced(p *kmsg.FetchResponseTopicPartition) bool {
	var batch kmsg.RecordBatch
	if batch.ReadFrom(p.RecordBatches) != nil {
		return false
	}
	c.doubted = false
	return batch.FirstOffset < c.position && !slices.Contains([]uint32{0, c.stamp}, stampOf(&batch))
}

func (c *cursor) refuse(code kafka.Error, why string) error {
	return &RefusedError{Code: code, Action: fmt.Sprintf("read %s at offset %d", c.partition, c.position), Message: why}
}

func (c *cursor) isAbortMarker() bool {
	var marker Record
	var key kmsg.ControlRecordKey
	c.records.open()
	_, err := c.records.next(&marker) // fails on a marker that compaction has emptied
	return err == nil && key.ReadFrom(marker.Key) == nil && key.Type == kmsg.ControlRecordKeyTypeAbort
}
