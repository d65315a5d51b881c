package kafka

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/klauspost/compress/snappy/xerial"
	"github.com/klauspost/compress/zstd"
	"github.com/segmentio/kafka-go/compress"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// maxRecordBytes is how much of one record is ever held. It leaves room for a key and headers beside 1 MiB.
	maxRecordBytes = 2 << 20
	// maxSnappyRatio is above what the format can reach (64 bytes from 3), so only a false length passes it.
	maxSnappyRatio = 32
	maxZstdWindow  = 128 << 20 // what the highest level uses
	readAhead      = 64 << 10
)

var errMalformed = errors.New("a record is malformed")

// unpackBuffers lets a partition hold room to unpack only while it is inside a batch.
var unpackBuffers = sync.Pool{New: func() any { return new([]byte) }}

// Record is a committed record. Its bytes are valid only until the function it was passed to returns.
type Record struct {
	Partition     Partition
	Offset        int64
	LeaderEpoch   int32 // of the leader that wrote it to the log
	Timestamp     int64 // Unix milliseconds, or -1
	Key, Value    []byte
	Transactional bool

	// Fault says why the record could not be read whole. Key and Value then hold what could be.
	Fault error

	headers []byte
}

// Header returns the value of the record's first header with that key, or nil.
func (r *Record) Header(key string) []byte {
	f := fields{rest: r.headers}
	for n := f.varint(); n > 0 && !f.short; n-- {
		if name, value := f.bytes(), f.bytes(); string(name) == key {
			return value
		}
	}
	return nil
}

// fields reads a record's fields. Unlike kmsg's decoder it gives the start of a field that was cut short.
type fields struct {
	rest  []byte
	short bool
}

func (f *fields) varint() int64 {
	if rest := f.rest; len(rest) > 2 && rest[0]&rest[1] < 0x80 { // most are one byte or two
		n, size := int64(rest[0]), 1
		if n >= 0x80 {
			n, size = n&0x7f|int64(rest[1])<<7, 2
		}
		f.rest = rest[size:]
		return n>>1 ^ -(n & 1)
	}
	n, size := binary.Varint(f.rest)
	if size <= 0 {
		f.rest, f.short = nil, true
		return 0
	}
	f.rest = f.rest[size:]
	return n
}

func (f *fields) bytes() []byte {
	n := f.varint()
	if n < 0 || f.short {
		return nil
	}
	if n > int64(len(f.rest)) {
		n, f.short = int64(len(f.rest)), true
	}
	b := f.rest[:n:n]
	f.rest = f.rest[n:]
	return b
}

// records walks one batch. A compressed batch is unpacked as it is read, so its unpacked size costs no memory.
type records struct {
	batch  kmsg.RecordBatch
	left   int32
	least  int64         // the least offset delta that the next record may have
	window []byte        // unpacked and not yet read
	stream io.ReadCloser // the rest, if the batch is compressed
	skip   int64         // what remains in the stream of an oversized record
	err    error
	buffer []byte
}

// open starts on r.batch.
func (r *records) open() {
	r.close()
	r.left, r.least, r.skip, r.err = r.batch.NumRecords, 0, 0, nil
	packed, codec := r.batch.Records, compress.Compression(r.batch.Attributes&attributeCodec)
	if codec == compress.None {
		r.window = packed
		return
	}
	r.buffer = *unpackBuffers.Get().(*[]byte)
	switch codec {
	case compress.Snappy:
		// kafka-go's snappy reader allocates whatever length the data claims.
		for size := 4 * len(packed); ; size *= 2 {
			r.buffer = slices.Grow(r.buffer[:0], size)
			r.window, r.err = xerial.DecodeCapped(r.buffer, packed)
			if !errors.Is(r.err, xerial.ErrDstTooSmall) || size >= maxSnappyRatio*len(packed) {
				return
			}
		}
	case compress.Zstd:
		// kafka-go's zstd reader accepts any window size.
		var decoder *zstd.Decoder
		decoder, r.err = zstdReader(packed)
		if r.err == nil {
			r.stream = pooledZstd{decoder}
		}
	case compress.Gzip, compress.Lz4:
		r.stream = codec.Codec().NewReader(bytes.NewReader(packed))
	default:
		r.err = fmt.Errorf("compression codec %d is unknown", codec)
	}
}

func (r *records) close() {
	if r.stream != nil {
		_ = r.stream.Close() // it only returns a decoder to its pool
	}
	if r.buffer != nil {
		unpackBuffers.Put(new(r.buffer))
	}
	r.stream, r.left, r.window, r.buffer = nil, 0, nil, nil
}

// fill makes the window hold n bytes, or all that is left.
func (r *records) fill(n int) {
	if len(r.window) >= n || r.stream == nil {
		return
	}
	r.buffer = slices.Grow(append(r.buffer[:0], r.window...), n+readAhead)
	read, err := io.ReadFull(r.stream, r.buffer[len(r.buffer):cap(r.buffer)])
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
		r.err = err
	}
	r.window = r.buffer[:len(r.buffer)+read]
}

// next reads one of the r.left records and returns its size. An error means that the rest of the batch is unreadable.
func (r *records) next(record *Record) (int, error) {
	if r.skip > 0 {
		_, r.err = io.CopyN(io.Discard, r.stream, r.skip)
		r.skip = 0
	}
	r.fill(binary.MaxVarintLen32)
	f := fields{rest: r.window}
	size := f.varint()
	if r.err != nil || size < 1 {
		return 0, worse(r.err, errMalformed)
	}
	r.window = f.rest
	held := int(min(size, maxRecordBytes))
	if r.fill(held); len(r.window) < held || r.stream == nil && int64(len(r.window)) < size {
		return 0, worse(r.err, errMalformed)
	}
	f.rest = r.window[1:held] // after the unused attributes
	inWindow := min(size, int64(len(r.window)))
	r.window, r.skip = r.window[inWindow:], size-inWindow
	r.left--

	record.Timestamp = r.batch.FirstTimestamp + f.varint()
	if r.batch.Attributes&attributeAppendTime != 0 {
		record.Timestamp = r.batch.MaxTimestamp
	}
	delta := f.varint()
	record.Offset = r.batch.FirstOffset + delta
	record.Key, record.Value, record.headers, record.Fault = f.bytes(), f.bytes(), nil, nil
	switch {
	case delta < r.least || delta > int64(r.batch.LastOffsetDelta)-int64(r.left):
		// Offsets rise and leave room for the records to come, so a fault always has one of its own in the batch.
		return 0, errMalformed
	case size > maxRecordBytes:
		record.Fault = fmt.Errorf("the message is too large: %d bytes", size)
	case f.short:
		return 0, errMalformed
	default:
		record.headers = f.rest
	}
	r.least = delta + 1
	return held, nil
}

// Time returns the record's timestamp, or the zero time if it has none.
func (r *Record) Time() time.Time {
	if r.Timestamp < 0 {
		return time.Time{}
	}
	return time.UnixMilli(r.Timestamp)
}
