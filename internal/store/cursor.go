package store

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"sort"

	"github.com/ordertally/ordertally/internal/keysort"
)

const (
	// scanBlocks is how many blocks a cursor comes to read at once, while it skips few. It starts with one.
	scanBlocks = 32
	// nearBytes is about as much as can be read for the cost of another call to the system.
	nearBytes = 2 * blockBytes
)

// cursor walks a run's entries. Its key and value are valid until it moves.
type cursor struct {
	run   *run
	ahead int // how many blocks to read next

	key, value []byte
	block      int    // the one that the entry is in, or -1
	rest       []byte // the block's later entries
	err        error

	window      []byte // bytes of the file
	windowStart int64
}

func (c *cursor) reset(r *run) {
	*c = cursor{run: r, ahead: 1, block: -1, window: c.window[:0]}
}

func (c *cursor) load(block int) bool {
	r := c.run
	start, end := r.start(block), r.blocks[block].end
	if c.block = block; r.file == nil {
		c.rest = r.memory[start : end-sumBytes]
		return true
	}
	if windowEnd := c.windowStart + int64(len(c.window)); start < c.windowStart || end > windowEnd {
		if start < windowEnd || start > windowEnd+nearBytes {
			c.ahead = 1
		}
		size := int(r.blocks[min(block+c.ahead, len(r.blocks))-1].end - start)
		c.window, c.windowStart = slices.Grow(c.window[:0], size)[:size], start
		c.ahead = min(2*c.ahead, scanBlocks)
		if c.err = r.readAt(c.window, start); c.err != nil {
			return false
		}
	}
	data := c.window[start-c.windowStart : end-c.windowStart]
	if c.rest = data[:len(data)-sumBytes]; r.sum(block, c.rest) != binary.LittleEndian.Uint32(data[len(c.rest):]) {
		c.rest, c.err = nil, fmt.Errorf("%s: %w", r.name(), errCorrupt)
	}
	return c.err == nil
}

// next moves to the next entry. It returns false at the end, or on an error.
func (c *cursor) next() bool {
	if len(c.rest) == 0 && (c.err != nil || c.block+1 == len(c.run.blocks) || !c.load(c.block+1)) {
		return false
	}
	keyLength, valueLength, at := uint64(c.rest[0]), uint64(c.rest[1]), 2
	if keyLength|valueLength >= 0x80 {
		var n int
		keyLength, at = binary.Uvarint(c.rest)
		valueLength, n = binary.Uvarint(c.rest[at:])
		at += n
	}
	c.key, c.value, c.rest = c.rest[at:][:keyLength], nil, c.rest[at+int(keyLength):]
	if valueLength > 0 {
		c.value, c.rest = c.rest[:valueLength-1], c.rest[valueLength-1:]
	}
	return true
}

// seek moves to the first entry at or after key. Keys that come in order go on within a block.
func (c *cursor) seek(key []byte) bool {
	r := c.run
	if c.err != nil || len(r.blocks) == 0 {
		return false
	}
	// The block is the last that starts at or before the key. Strides that double find a near one in few steps.
	from, to := 0, len(r.blocks)
	if c.block >= 0 && !r.startsAfter(c.block, key) {
		from, to = c.block, c.block+1
		for stride := 1; to < len(r.blocks) && !r.startsAfter(to, key); stride *= 2 {
			from, to = to, min(to+stride, len(r.blocks))
		}
	}
	block := from + sort.Search(to-from-1, func(i int) bool { return r.startsAfter(from+1+i, key) })
	if (block != c.block || bytes.Compare(c.key, key) > 0) && (!c.load(block) || !c.next()) {
		return false
	}
	for bytes.Compare(c.key, key) < 0 {
		if !c.next() {
			return false
		}
	}
	return true
}

// merge passes the newest entry of each key from the first at or after from, in key order, until visit returns false.
// The runs are oldest first.
func merge(runs []*run, from []byte, visit func(key, value []byte) bool) error {
	cursors := make([]cursor, len(runs)) // newest first, so that the newest entry of a key comes first
	var order keysort.Merge
	for i := range cursors {
		c := &cursors[i]
		c.reset(runs[len(runs)-1-i])
		if c.seek(from) {
			order.Add(i, c.key)
		} else if c.err != nil {
			return c.err
		}
	}
	var last []byte
	for order.Len() > 0 {
		c := &cursors[order.First()]
		if !bytes.Equal(c.key, last) {
			if last = append(last[:0], c.key...); !visit(c.key, c.value) {
				return nil
			}
		}
		switch {
		case c.next():
			order.Advance(c.key)
		case c.err != nil:
			return c.err
		default:
			order.Drop()
		}
	}
	return nil
}
