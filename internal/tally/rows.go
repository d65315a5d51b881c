package tally

import "bytes"

// A row with a key of its own lives at the home of that key, which remembers the row's order: a database's delete does
// not name the order, and an update does not name the one that the row has left. Its key in Rows is its own key
// followed by its section, since one table may serve several sections.

// finishRow folds a row's versions, and tells each order that has lost, gained or changed the row.
func (f *Fold) finishRow(key []byte, messages [][]byte) error {
	stored, err := f.get(Rows, key)
	if err != nil {
		return err
	}
	current := Row{Deleted: true}
	if stored != nil {
		current.readTrusted(stored)
	}
	before := current
	var next Row
	for _, message := range messages {
		next.readTrusted(message)
		f.replace(&current, &next)
	}

	part := Row{Section: Section(key[len(key)-1]), Key: key[:len(key)-1]}
	counted, counts := before.Counts(), current.Counts()
	stays := counted && counts && bytes.Equal(before.OrderID, current.OrderID)
	if counted && !stays {
		part.OrderID, part.Deleted = before.OrderID, true
		f.sendPart(&part)
	}
	if counts && (!stays || !bytes.Equal(before.Cells, current.Cells)) {
		part.OrderID, part.Deleted, part.Cells = current.OrderID, false, current.Cells
		f.sendPart(&part)
	}

	var value []byte
	if current.remembered() {
		value = current.AppendKeyed(f.scratch[:0])
	}
	f.write(Rows, key, stored, value)
	return nil
}
