package tally

// finishNewOrder is a shorter way through finishOrder for the most usual case. The order is new, has no joins, and the
// step brings at most one version of it and one line. With nothing to compare or to take out, these are written as they
// are. It reports whether that was the case, and otherwise changes nothing.
func (f *Fold) finishNewOrder(id []byte, incoming []Row) (done bool, err error) {
	if f.config.KeepsLines || len(f.fills) > 0 {
		return false, nil
	}
	var head []Row // the record's parts
	var only Cells // the line
	for i := range incoming {
		switch row := &incoming[i]; {
		case row.Deleted || row.Origin != nil || len(row.Key) > 0:
			return false, nil
		case row.Section == Head && head == nil && !row.hasJoins() && !f.removed(row):
			head = incoming[i : i+1]
		case row.Section == Items && only == nil && row.UpdatedAt.IsZero() && !f.config.LinesNeedOrder:
			only = row.Cells
		default:
			return false, nil
		}
	}
	v, ownLine := &f.after, false
	if head != nil {
		v.read(head[0].Cells)
		v.counts, v.offsets = true, nil
		if ownLine = v.lines > 0; v.get(Skip) != nil || v.lines > 1 || ownLine && only != nil {
			return false, nil
		} else if ownLine {
			only = v.get(Line)
		}
	}
	if head != nil || f.config.HoldsLines {
		if stored, err := f.get(Orders, id); stored != nil || err != nil {
			return false, err
		}
	}
	if only != nil {
		if stored, err := f.get(MaxCost, id); stored != nil || err != nil {
			return false, err
		}
		var l line
		if l.read(only); ownLine {
			l.currency, f.changes.HoldsLines = v.get(Currency), true
		}
		f.write(MaxCost, id, nil, f.appendCostRow(f.scratch[:0], id, &l, l.currency))
	}
	if head != nil {
		v.offsets = f.offsetsOf(f.ofOrders, v)
		f.count(f.ofOrders, v, nil, +1)
		o := record{offsets: v.offsets, parts: head}
		f.write(Orders, id, nil, o.append(f.scratch[:0]))
	}
	return true, nil
}
