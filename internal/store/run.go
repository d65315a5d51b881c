package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync/atomic"
)

// A run's file is its blocks, then its filter, then its index.
//
//	block: entries in key order, and their CRC-32C
//	entry: the key's length, the value's length plus one or else 0 for a deleted key, the key, the value
//	index: for each block, its length, the length of its first key, and that key
//
// Lengths are uvarints. A block's checksum starts from the run's id and the block's number, so that a block from
// elsewhere does not pass.
const (
	blockBytes = 2 << 10
	sumBytes   = 4
	writeBytes = 256 << 10
)

var (
	errCorrupt = errors.New("a file is damaged")
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

// runInfo is what the manifest says of a run.
type runInfo struct {
	ID          uint64 `json:"id"`
	Entries     int    `json:"entries"`
	BlockBytes  int64  `json:"blockBytes"`
	FilterBytes int    `json:"filterBytes"`
	IndexBytes  int    `json:"indexBytes"`
	TailSum     uint32 `json:"tailSum"` // of the filter and the index
}

func (i runInfo) name() string { return fmt.Sprintf("%016x.run", i.ID) }

func (i runInfo) sum(block int, entries []byte) uint32 {
	return crc32.Update(uint32(i.ID)+uint32(block), castagnoli, entries)
}

// run is entries sorted by key. It never changes. Its blocks are in a file, or in memory while it is small.
type run struct {
	runInfo
	file   *os.File
	memory []byte
	swept  bool // a sweep made it, so it has no deleted key

	filter filter
	index  []byte
	blocks []block

	holders  atomic.Int32 // the store and its snapshots
	replaced atomic.Bool  // the last holder removes the file
}

// block is where a block ends, and where its first key lies in the index.
type block struct {
	end              int64
	keyStart, keyEnd uint32
}

func (r *run) startsAfter(block int, key []byte) bool {
	return bytes.Compare(r.index[r.blocks[block].keyStart:r.blocks[block].keyEnd], key) > 0
}

func (r *run) start(block int) int64 {
	if block == 0 {
		return 0
	}
	return r.blocks[block-1].end
}

func (r *run) release() {
	if r.holders.Add(-1) == 0 && r.file != nil {
		_ = r.file.Close() // a failed write has shown already, or will by a checksum
		if r.replaced.Load() {
			_ = os.Remove(r.file.Name()) // the next start removes what is left
		}
	}
}

// discard ends the store's hold on a run that the manifest does not list.
func (r *run) discard() {
	r.replaced.Store(true)
	r.release()
}

func (r *run) readAt(into []byte, offset int64) error {
	_, err := r.file.ReadAt(into, offset)
	if errors.Is(err, io.EOF) {
		return fmt.Errorf("%s: %w", r.name(), errCorrupt)
	}
	return err
}

func openRun(dir string, info runInfo) (r *run, err error) {
	r = &run{runInfo: info}
	if r.file, err = os.Open(filepath.Join(dir, info.name())); err != nil {
		return nil, err
	}
	r.holders.Store(1)
	tail := make([]byte, info.FilterBytes+info.IndexBytes)
	if err = r.readAt(tail, info.BlockBytes); err == nil && crc32.Checksum(tail, castagnoli) != info.TailSum {
		err = fmt.Errorf("%s: %w", info.name(), errCorrupt)
	}
	if err != nil {
		r.release()
		return nil, err
	}
	r.filter, r.index = tail[:info.FilterBytes], tail[info.FilterBytes:]
	for at, end := 0, int64(0); at < len(r.index); {
		length, n := binary.Uvarint(r.index[at:])
		keyLength, m := binary.Uvarint(r.index[at+n:])
		end, at = end+int64(length), at+n+m+int(keyLength)
		r.blocks = append(r.blocks, block{end, uint32(at - int(keyLength)), uint32(at)})
	}
	return r, nil
}

// runWriter builds a run from entries in key order.
type runWriter struct {
	*run
	buffer   []byte // the blocks that are not yet in the file
	open     int    // where the open block starts in the buffer
	firstKey []byte
	probes   []probe // of the open block's keys
	err      error
}

// newRunWriter begins a run of at most so many entries, in a file of dir, or in memory if dir is blank.
func newRunWriter(dir string, entries int, bytes int64) *runWriter {
	w := &runWriter{run: &run{runInfo: runInfo{ID: rand.Uint64()}, filter: newFilter(entries)}}
	w.holders.Store(1)
	w.blocks = make([]block, 0, bytes/blockBytes+1)
	if dir != "" {
		w.file, w.err = os.OpenFile(filepath.Join(dir, w.name()), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
		bytes = writeBytes + 2*blockBytes
	}
	w.buffer = make([]byte, 0, bytes)
	return w
}

// add takes a nil value for a deleted key.
func (w *runWriter) add(key, value []byte) {
	if len(w.buffer) == w.open {
		w.firstKey = append(w.firstKey[:0], key...)
	}
	length := uint64(len(value))
	if value != nil {
		length++
	}
	w.buffer = append(append(binary.AppendUvarint(binary.AppendUvarint(w.buffer, uint64(len(key))), length), key...), value...)
	w.probes = append(w.probes, probeOf(key))
	if w.Entries++; len(w.buffer)-w.open >= blockBytes {
		w.closeBlock()
	}
}

func (w *runWriter) closeBlock() {
	for _, p := range w.probes { // their slots lie all over memory, and the processor can wait for them all at once
		w.filter.add(p)
	}
	w.probes = w.probes[:0]
	w.buffer = binary.LittleEndian.AppendUint32(w.buffer, w.sum(len(w.blocks), w.buffer[w.open:]))
	length := len(w.buffer) - w.open
	w.index = append(binary.AppendUvarint(binary.AppendUvarint(w.index, uint64(length)), uint64(len(w.firstKey))), w.firstKey...)
	w.BlockBytes += int64(length)
	w.blocks = append(w.blocks, block{w.BlockBytes, uint32(len(w.index) - len(w.firstKey)), uint32(len(w.index))})
	if (w.file != nil || w.err != nil) && len(w.buffer) >= writeBytes {
		w.write(w.buffer)
		w.buffer = w.buffer[:0]
	}
	w.open = len(w.buffer)
}

func (w *runWriter) write(data []byte) {
	if w.err == nil {
		_, w.err = w.file.Write(data)
	}
}

// finish returns the run, unless the writer or its caller has failed. Nothing is synced: what a power cut spoils
// fails its checksum, and is read from Kafka again.
func (w *runWriter) finish(err error) (*run, error) {
	if len(w.buffer) > w.open {
		w.closeBlock()
	}
	if w.file == nil {
		w.memory = w.buffer
	} else {
		w.write(w.buffer)
		w.write(w.filter)
		w.write(w.index)
		w.FilterBytes, w.IndexBytes = len(w.filter), len(w.index)
		w.TailSum = crc32.Update(crc32.Checksum(w.filter, castagnoli), castagnoli, w.index)
	}
	if err = errors.Join(err, w.err); err != nil {
		w.discard()
		return nil, err
	}
	return w.run, nil
}
