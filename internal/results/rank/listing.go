package rank

import (
	"context"
	"errors"
	"slices"
	"strings"
)

const (
	blockRows = 1 << 12
	valueEnd  = "\xff" // is in no value and no search, since it is not UTF-8
)

// ErrTooLarge says that a selection's groups need more memory than was allowed.
var ErrTooLarge = errors.New("the rows do not fit in memory")

// Listing is the groups of a selection, in order of key. It is safe for concurrent use.
type Listing struct {
	Count, Bytes int // of the rows that it holds in memory

	figures int
	blocks  func(visit func(*block) error) error
}

// Open returns a listing that holds nothing, and reads the source again each time that it is used.
func Open(ctx context.Context, source Source, s Selection) *Listing {
	figures, sums := len(Figures(s.Table)), Sums
	if s.Alphabetical {
		sums = sumsByName
	}
	return &Listing{figures: figures, blocks: func(visit func(*block) error) error {
		b := newBlockWriter(figures)
		err := sums(ctx, source, s, func(row Row) error {
			if b.add(row); b.rows() < blockRows {
				return nil
			}
			return visit(b.finish())
		})
		if err != nil {
			return err
		}
		return visit(b.finish())
	}}
}

// Load returns a listing in memory, which needs the source no more. It fails with ErrTooLarge past mostBytes.
func Load(ctx context.Context, source Source, s Selection, mostBytes int) (*Listing, error) {
	l := Open(ctx, source, s)
	var held []*block
	err := l.blocks(func(b *block) error {
		held = append(held, b)
		l.Count += b.rows()
		if l.Bytes += b.bytes(); l.Bytes > mostBytes {
			return ErrTooLarge
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	l.blocks = func(visit func(*block) error) error {
		for _, b := range held {
			if err := visit(b); err != nil {
				return err
			}
		}
		return nil
	}
	return l, nil
}

// block is a run of rows, packed by column so that a search of them takes one quick pass.
type block struct {
	keys, folded texts     // a row's values, each followed by valueEnd
	cells        [][]int64 // by figure, then by row
	currencies   []string  // those that its rows have
	packer
}

// texts holds a string for each row, end to end.
type texts struct {
	all    string
	starts []int32 // and last, the end
}

func (t *texts) at(i int) string { return t.all[t.starts[i]:t.starts[i+1]] }

func (b *block) rows() int { return len(b.keys.starts) - 1 }

func (b *block) bytes() int {
	return len(b.keys.all) + len(b.folded.all) + 8*(1+len(b.cells))*b.rows() + oddBytes*len(b.odd)
}

// row unpacks a row of a block that has one currency.
func (b *block) row(i int) Row {
	values := strings.Split(strings.Clone(b.keys.at(i)), valueEnd)
	row := Row{Key: values[:len(values)-1], Currency: b.currencies[0]}
	for _, cells := range b.cells {
		row.Figures = append(row.Figures, b.unpack(cells[i]))
	}
	return row
}

type blockWriter struct {
	block
	keyBytes, foldedBytes []byte
}

func newBlockWriter(figures int) *blockWriter { return &blockWriter{block: emptyBlock(figures)} }

func emptyBlock(figures int) (b block) {
	b.keys.starts, b.folded.starts = make([]int32, 1, blockRows+1), make([]int32, 1, blockRows+1)
	for range figures {
		b.cells = append(b.cells, make([]int64, 0, blockRows))
	}
	return b
}

func (w *blockWriter) add(row Row) {
	for _, value := range row.Key {
		w.keyBytes = append(append(w.keyBytes, value...), valueEnd...)
		w.foldedBytes = append(append(w.foldedBytes, fold(value)...), valueEnd...)
	}
	w.keys.starts = append(w.keys.starts, int32(len(w.keyBytes)))
	w.folded.starts = append(w.folded.starts, int32(len(w.foldedBytes)))
	for i, figure := range row.Figures {
		w.cells[i] = append(w.cells[i], w.pack(figure))
	}
	if !slices.Contains(w.currencies, row.Currency) {
		w.currencies = append(w.currencies, row.Currency)
	}
}

// finish returns the block, and starts the next.
func (w *blockWriter) finish() *block {
	b := w.block
	b.keys.all, b.folded.all = string(w.keyBytes), string(w.foldedBytes)
	w.block, w.keyBytes, w.foldedBytes = emptyBlock(len(b.cells)), w.keyBytes[:0], w.foldedBytes[:0]
	return &b
}
