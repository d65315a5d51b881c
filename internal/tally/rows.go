package tally

import (
	"github.com/ordertally/ordertally/pkg/order"
)

// row is a line that has a key of its own. Its home is that of the key, which remembers the line's order: a database's
// delete does not name it, and an update does not name the one that the line has left.
type row struct {
	header
	key, id string
	line    order.Line
	offset  int64 // that it came from
}

// finishRows tells each order that has lost, gained or changed a line.
func (f *Fold) finishRows() error {
	return f.eachKey(&f.rows, func(key string, values []decoder) error {
		stored, err := f.get(Rows, key)
		var current row
		if stored != nil {
			current, err = decodeRow(key, stored)
		}
		if err != nil {
			return err
		}
		before := current
		for i := range values {
			values[i].expect(kindRow)
			next := values[i].row(key)
			if left, ok := f.supersedes(&next.header, &current.header); ok {
				inherit(left, Goods, &next.line.GoodsID, current.line.GoodsID)
				inherit(left, Total, &next.line.Cost, current.line.Cost)
				current = next
			}
		}
		stays := before.counts() && current.counts() && before.id == current.id
		if before.counts() && !stays {
			f.edit(&edit{kind: kindLine, id: before.id, key: key})
		}
		if same := stays && dearest(current.line).equal(dearest(before.line)); current.counts() && !same {
			f.edit(&edit{kind: kindLine, id: current.id, key: key, line: current.line, partition: current.partition, offset: current.offset})
		}
		var value []byte
		if current.offset = 0; current.remembered() {
			value = current.append(f.scratch[:0])
		}
		f.write(Rows, key, stored, value)
		return nil
	})
}
