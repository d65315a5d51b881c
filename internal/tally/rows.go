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
	f.forgetIfRemoved(&current)
	part := Row{Section: Section(key[len(key)-1]), Key: key[:len(key)-1]}
	var next Row
	for _, message := range messages {
		if len(message) == 0 { // the scan asks only for a look at the row
			continue
		}
		next.readTrusted(message)
		if part.Section == Head && next.Deleted && !current.remembered() {
			f.deleteKeyless(&part, &next)
		}
		f.replace(part.Key, &current, &next)
	}

	counted, counts := before.Counts(), current.Counts()
	stays := counted && counts && bytes.Equal(before.OrderID, current.OrderID)
	if counted && !stays {
		part.OrderID, part.Deleted = before.OrderID, true
		f.sendPart(&part)
	}
	if counts && (!stays || !bytes.Equal(before.Cells, current.Cells)) {
		part.OrderID, part.Deleted, part.Cells = current.OrderID, false, current.Cells
		if part.Section == Head {
			part.UpdatedAt = current.UpdatedAt
		}
		f.sendPart(&part)
	}
	if part.Section == Head && stored == nil && !current.Deleted && !counts {
		f.deleteKeyless(&part, &current)
	}

	if current.Deleted {
		current.OrderID = nil // erasure leaves only the key
	}
	var value []byte
	if current.remembered() {
		value = current.AppendKeyed(f.scratch[:0])
	}
	f.write(Rows, key, stored, value)
	return nil
}

// deleteKeyless ends an order whose row is not known by this key. It was stored without one if the table's key was then
// just the order id, or if an earlier release stored it.
func (f *Fold) deleteKeyless(part, row *Row) {
	if len(row.OrderID) > 0 {
		f.sendPart(&Row{Section: Head, Key: part.Key, OrderID: row.OrderID, Deleted: true})
	} else if f.config.KeylessOrders {
		f.stop("a delete in %s names a row only by its key, and an earlier release stored the orders without their keys: "+
			"read them again with `aggregator reset --yes`", f.topicOf(row))
	}
}
