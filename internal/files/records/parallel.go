package records

import (
	"runtime"
	"slices"
	"sync"

	"github.com/ordertally/ordertally/internal/files/rows"
	"github.com/ordertally/ordertally/internal/files/shape"
)

const (
	chunkRows  = 512
	chunkBytes = 256 << 10
)

// step is a row on its way through a pass, with what the pass has worked out from it alone.
type step[T any] struct {
	rows.Row
	verdict
	filled bool // its id is the one above it
	worked T
}

type chunk[T any] struct {
	steps []step[T]
	cells []rows.Cell
	bytes int
	ready sync.WaitGroup
}

// each calls work on every row of a table but the header, on all cores, and then visit, in the rows' order.
func each[T any](t *table, work func(*step[T]), visit func(*step[T]) error) (err error) {
	underWay := 2 * runtime.GOMAXPROCS(0)
	full, empty, stop := make(chan *chunk[T], underWay), make(chan *chunk[T], underWay), make(chan struct{})
	for range underWay {
		empty <- new(chunk[T])
	}
	var splitErr error
	go func() {
		defer close(full)
		c := <-empty
		send := func(c *chunk[T]) {
			c.ready.Go(func() {
				for i := range c.steps {
					c.steps[i].verdict = t.classify(&c.steps[i].Row)
					work(&c.steps[i])
				}
			})
			full <- c
		}
		var above rows.Cell
		for row, err := range t.split(t.Separator) {
			if splitErr = err; err != nil {
				break
			}
			shape.BlankDashes(row)
			filled := t.settings.FillDown && t.fillDown(row, &above)
			if c.add(t, row, filled); len(c.steps) >= chunkRows || c.bytes >= chunkBytes {
				send(c)
				select {
				case c = <-empty:
					c.steps, c.cells, c.bytes = c.steps[:0], c.cells[:0], 0
				case <-stop:
					return
				}
			}
		}
		send(c)
	}()
	for c := range full {
		if c.ready.Wait(); err != nil {
			continue
		}
		for i := 0; i < len(c.steps) && err == nil; i++ {
			err = visit(&c.steps[i])
		}
		if err != nil {
			close(stop)
		} else {
			empty <- c
		}
	}
	if err != nil {
		return err
	}
	return splitErr
}

// add copies a row into the chunk. A line of several triples becomes a row for each, as do lines that a quote has swallowed.
func (c *chunk[T]) add(t *table, row *rows.Row, filled bool) {
	if row.Line == t.Header.Line {
		return
	}
	if t.settings.RowsInQuotes == "rows" {
		if lines := t.Swallowed(row, t.Money()); lines != nil {
			for _, line := range lines {
				shape.BlankDashes(&line)
				c.add(t, &line, filled)
			}
			return
		}
	}
	c.cells, c.bytes = append(c.cells, row.Cells...), c.bytes+len(row.Text)+len(row.Cells)
	own := *row
	own.Cells = c.cells[len(c.cells)-len(row.Cells):]
	if !t.InTriples(len(t.Headers)) || !t.areTriples(row) {
		c.push(own, filled)
		return
	}
	for triple := range slices.Chunk(own.Cells, 3) {
		c.push(rows.Row{Line: row.Line, Cells: triple, Text: triple[0].Text + " " + triple[1].Text + " " + triple[2].Text}, filled)
	}
}

// push leaves the rest of the step as it was, for the work to overwrite.
func (c *chunk[T]) push(row rows.Row, filled bool) {
	c.steps = slices.Grow(c.steps, 1)[:len(c.steps)+1]
	last := &c.steps[len(c.steps)-1]
	last.Row, last.filled = row, filled
}
