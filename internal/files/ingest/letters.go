package ingest

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ordertally/ordertally/internal/files/records"
	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/ops/deadletters"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/publish"
)

// mostHeldBytes bounds the letters that wait for the end of their load.
const mostHeldBytes = 32 << 20

// postbag writes the dead letters of a load, and closes the earlier ones that the load makes good.
//
// A letter says where the input topics ended after its load, so that a repair can tell what has come since. It is held until then.
type postbag struct {
	writer *publish.Writer
	load   pipeline.Load

	held      []pipeline.DeadLetter
	heldBytes int
	heldOf    map[string][]int // the places of the held letters, by order

	earlier map[string][]*earlierLetter // by order
}

// earlierLetter is an open letter of a file.
type earlierLetter struct {
	id, file string
	line     int64
	isLine   bool
	// mended says that the load has a good version of it, and again that the load has rejected a row of its order.
	mended, again bool
}

func newPostbag(ctx context.Context, writer *publish.Writer, index *deadletters.Index) (b *postbag, err error) {
	b = &postbag{writer: writer, load: pipeline.Load{Began: time.Now().UTC()}, heldOf: map[string][]int{}, earlier: map[string][]*earlierLetter{}}
	if b.load.Before, err = writer.Ends(ctx); err != nil {
		return nil, err
	}
	err = index.Each(ctx, func(d pipeline.DeadLetter) error {
		if d.Order != "" {
			b.earlier[d.Order] = append(b.earlier[d.Order], &earlierLetter{id: d.ID(), file: filepath.Base(d.File), line: d.Line, isLine: d.Part == pipeline.AddedLine})
		}
		return nil
	})
	if kafka.Denied(err) { // a producer needs no right to read them, and then closes none
		err = nil
	}
	return b, err
}

// reject holds a bad row.
func (b *postbag) reject(ctx context.Context, row *records.Row) error {
	d := pipeline.DeadLetter{
		Value: []byte(row.Text), Reason: row.Err.Error(), File: row.File, Line: row.Line,
		Columns: row.Columns, Reading: row.Reading, Order: strings.Clone(row.Order), Part: row.Part, Load: b.load,
	}
	for _, letter := range b.earlier[d.Order] {
		letter.again = true
	}
	if d.Part != pipeline.AddedLine {
		b.heldOf[d.Order] = append(b.heldOf[d.Order], len(b.held))
	}
	const fixedBytes = 400
	if b.held, b.heldBytes = append(b.held, d), b.heldBytes+len(d.Value)+len(d.Reason)+fixedBytes; b.heldBytes > mostHeldBytes {
		return b.flush(ctx)
	}
	return nil
}

// note takes a good row.
func (b *postbag) note(row *records.Row) {
	if len(b.held)+len(b.earlier) == 0 {
		return
	}
	for _, o := range row.Orders {
		for _, place := range b.heldOf[o.ID] { // this row is a later version than those
			b.held[place].Load.After = b.load.Before
		}
		for _, letter := range b.earlier[o.ID] {
			letter.mended = letter.mended || !letter.isLine
		}
	}
	for _, item := range row.Items {
		for _, letter := range b.earlier[item.OrderID] {
			samePlace := letter.line == row.Line && letter.file == filepath.Base(row.File)
			letter.mended = letter.mended || letter.isLine && (item.Replaces || samePlace)
		}
	}
}

// flush returns when all that the writer has, and the letters that are held, have been acknowledged.
func (b *postbag) flush(ctx context.Context) error {
	if len(b.held) == 0 {
		return b.writer.Flush(ctx)
	}
	ends, err := b.writer.Ends(ctx)
	for i := 0; i < len(b.held) && err == nil; i++ {
		if b.held[i].Load.After == nil {
			b.held[i].Load.After = ends
		}
		err = b.writer.DeadLetter(ctx, b.held[i])
	}
	if b.held, b.heldBytes, b.heldOf = nil, 0, map[string][]int{}; err != nil {
		return err
	}
	return b.writer.Flush(ctx)
}

// closeMended closes the earlier letters that the load has made good. It must have been flushed.
func (b *postbag) closeMended(ctx context.Context) error {
	for _, letters := range b.earlier {
		for _, letter := range slices.DeleteFunc(letters, func(l *earlierLetter) bool { return !l.mended || l.again }) {
			if err := b.writer.CloseLetter(ctx, pipeline.Closing{Letter: letter.id, Outcome: pipeline.Replaced}); err != nil {
				return err
			}
		}
	}
	return b.writer.Flush(ctx)
}
