package tally

import (
	"bytes"

	"github.com/ordertally/ordertally/internal/lifecycle"
)

// Postgres leaves out a large value that an update has not changed, so the row takes it from its earlier version. After
// the topic has gained partitions, that version may be in another partition, and may not have been read yet.

// Loan says which cells a row has taken from a version in another partition, or has yet to find.
type Loan struct {
	Fields  Cells              // a sign from WithLeftOut for each
	From    lifecycle.Position // of the version that gave them
	Lacking bool               // none has, so the row does not count
}

func (r *Row) lacking() bool { return r.Loan != nil && r.Loan.Lacking }

const nothingEarlier = "Debezium left out an unchanged value (__debezium_unavailable_value), and no earlier version has it: " +
	"set REPLICA IDENTITY FULL on the table, and write the row again"

// complete gives a row the cells that it left out, and reports whether it is to be kept. With no earlier version its
// message becomes a dead letter. A row of a log is kept all the same, to count if that version is read later.
func (f *Fold) complete(next, current *Row) bool {
	origin := next.Origin
	loan := Loan{Fields: next.Cells.where(func(cell *Cell) bool { return cell.LeftOut() }), Lacking: current.Deleted || current.lacking()}
	switch {
	case current.Deleted:
	case next.Logged && next.Partition != current.Partition:
		loan.From = current.Position
	case current.Loan == nil:
		loan.Fields = nil
	default:
		loan.Fields = loan.Fields.where(func(cell *Cell) bool { return current.Loan.Fields.Has(Field(cell.Field)) })
		loan.From = current.Loan.From
	}
	next.Cells, next.Origin = next.Cells.completed(nil, current.Cells), nil
	if len(loan.Fields) > 0 {
		next.Loan = &loan
	}
	if next.lacking() {
		rejected := *origin
		rejected.Key, rejected.Value = bytes.Clone(origin.Key), bytes.Clone(origin.Value)
		f.changes.Rejects = append(f.changes.Rejects, Reject{rejected, nothingEarlier})
	}
	return next.Logged || !next.lacking()
}

// borrowFrom takes the cells that the row has on loan from a stale version, if that is later than their last lender.
func (r *Row) borrowFrom(stale *Row) {
	if r.Loan == nil || stale.Deleted || !r.Loan.Lacking && stale.Position.Compare(&r.Loan.From) <= 0 {
		return
	}
	absent := stale.Cells.where(func(cell *Cell) bool { return cell.LeftOut() })
	given := r.Loan.Fields.where(func(cell *Cell) bool { return !absent.Has(Field(cell.Field)) })
	if len(given) == 0 {
		return
	}
	r.Cells = given.completed(r.Cells.where(func(cell *Cell) bool { return !given.Has(Field(cell.Field)) }), stale.Cells)
	r.Loan = &Loan{r.Loan.Fields, stale.Position, r.Loan.Lacking && len(given) < len(r.Loan.Fields)}
}
