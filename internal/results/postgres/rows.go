package postgres

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/ordertally/ordertally/internal/tally"
)

// change is a record of a result's topic. A nil value deletes the key.
type change struct{ key, value []byte }

// rows reads changes as the text of a COPY. A line has the number of its change, and then the result's columns. A value
// has a line for each currency, and a deletion has one with only the key's columns. Changes are encoded as they are
// asked for, so the server works meanwhile.
type rows struct {
	result  *tally.Table
	changes []change
	number  int64

	// pgx passes on only the text of Read's error, and may still be reading after a COPY has lost its connection.
	refused atomic.Pointer[error]

	text  bytes.Buffer
	cells [][]byte
}

func (r *rows) Read(p []byte) (int, error) {
	for ; len(r.changes) > 0 && r.text.Len() < len(p); r.changes = r.changes[1:] {
		if err := r.encode(r.changes[0]); err != nil {
			r.refused.Store(new(err))
			return 0, err
		}
	}
	return r.text.Read(p)
}

func (r *rows) encode(c change) (err error) {
	if c.value == nil {
		r.cells, err = r.result.SplitKey(r.cells[:0], c.key)
	} else if err = r.result.Check(c.key, c.value); err == nil {
		r.cells, err = r.result.Cells(r.cells[:0], c.value)
	}
	if err != nil {
		return refusef("the record of %s with key %.100q is not a result: rebuild the results with `aggregator reset --yes`", r.result.Name, c.key)
	}
	r.number++
	for row := range slices.Chunk(r.cells, len(r.result.Columns)) {
		line := strconv.AppendInt(r.text.AvailableBuffer(), r.number, 10)
		for _, cell := range row {
			line = appendCell(append(line, '\t'), storable(cell))
		}
		for range len(r.result.Columns) - len(row) {
			line = append(line, "\t\\N"...)
		}
		r.text.Write(append(line, '\n'))
	}
	return nil
}

// storable escapes a text that has a NUL, which PostgreSQL refuses. The pipeline trims every text, so the space at the
// end keeps it apart from all others. At twice the longest address, a key still fits in a B-tree's 2,704 bytes.
func storable(text []byte) []byte {
	if bytes.IndexByte(text, 0) < 0 {
		return text
	}
	text = bytes.ReplaceAll(text, []byte(`\`), []byte(`\\`))
	return fmt.Appendf(nil, "%s ", bytes.ReplaceAll(text, []byte{0}, []byte(`\0`)))
}

func appendCell(line, cell []byte) []byte {
	for _, c := range cell {
		switch c {
		case '\\':
			line = append(line, `\\`...)
		case '\t':
			line = append(line, `\t`...)
		case '\n':
			line = append(line, `\n`...)
		case '\r':
			line = append(line, `\r`...)
		default:
			line = append(line, c)
		}
	}
	return line
}
