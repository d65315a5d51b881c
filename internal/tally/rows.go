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
		f.stored = append(f.stored[:0], stored...) // a copy, since it outlives other look-ups
		stored = f.stored
		current.readTrusted(stored)
	}
	before := current
	f.forgetIfRemoved(&current)
	part := Row{Section: Section(key[len(key)-1]), Key: key[:len(key)-1]}
	var next Row
	asked := f.asked[:0]
	for _, message := range messages {
		if len(message) == 0 { // the scan or a fan-out asks only for a look at the row
			continue
		}
		if next.readTrusted(message); next.Subscription {
			asked = append(asked, subscription{next.OrderID, next.Deleted})
			continue
		}
		if part.Section == Head && next.Deleted && !current.remembered() {
			f.deleteKeyless(&part, &next)
		}
		f.replace(part.Key, &current, &next)
	}

	if f.asked = asked; part.Section < FirstLookup {
		f.tellOrders(&part, &before, &current, stored == nil)
	} else if current.Subscribers, err = f.serve(key, &before, &current, asked); err != nil {
		return err
	}

	if current.Deleted {
		current.OrderID = nil // erasure leaves only the key
	}
	var value []byte
	if current.remembered() || current.Subscribers > 0 {
		current.Section = part.Section // a row that only its subscribers keep has had none
		value = current.AppendKeyed(f.scratch[:0])
	}
	f.write(Rows, key, stored, value)
	return nil
}

// tellOrders sends a row that names its order there, and takes it from the order that it has left. The part has the row's
// section and key.
func (f *Fold) tellOrders(part, before, current *Row, isNew bool) {
	counted, counts := before.Counts(), current.Counts()
	stays := counted && counts && bytes.Equal(before.OrderID, current.OrderID)
	if counted && !stays {
		part.OrderID, part.Deleted = before.OrderID, true
		f.sendPart(part)
	}
	if counts && (!stays || !bytes.Equal(before.Cells, current.Cells)) {
		part.OrderID, part.Deleted, part.Cells = current.OrderID, false, current.Cells
		if part.Section == Head {
			part.UpdatedAt = current.UpdatedAt
		}
		f.sendPart(part)
	}
	if part.Section == Head && isNew && !current.Deleted && !counts {
		f.deleteKeyless(part, current)
	}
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
