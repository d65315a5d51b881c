package tally

import (
	"bytes"
	"slices"

	"github.com/ordertally/ordertally/internal/lifecycle"
)

// Postgres leaves out a large value that an update has not changed, so the row takes it from its earlier version. After
// the topic has gained partitions, that version may be in another partition, and may not have been read yet.

// Loan says that a row has taken a field from an earlier version, or has yet to find it.
type Loan struct {
	Field   Field
	From    lifecycle.Position // of the version that gave it
	Lacking bool               // none has, so the row does not count
}

func (r *Row) lacking() bool {
	return len(r.Loans) > 0 && slices.ContainsFunc(r.Loans, func(l Loan) bool { return l.Lacking })
}

const nothingEarlier = "Debezium left out an unchanged value (__debezium_unavailable_value), and no earlier version has it: " +
	"set REPLICA IDENTITY FULL on the table, and write the row again"

// complete gives a row the cells that it left out, and reports whether it is to be kept. With no earlier version its
// message becomes a dead letter. A row of a log is kept all the same, to count if that version is read later.
func (f *Fold) complete(next, current *Row) bool {
	origin := next.Origin
	for cell := range next.Cells.All {
		field := Field(cell.Field)
		switch earlier := slices.IndexFunc(current.Loans, func(l Loan) bool { return l.Field == field }); {
		case !cell.LeftOut():
		case current.Deleted:
			next.Loans = append(next.Loans, Loan{Field: field, Lacking: true})
		case earlier >= 0:
			next.Loans = append(next.Loans, current.Loans[earlier])
		case next.Logged: // even within a partition, since a key can return to one after the topic has grown twice
			next.Loans = append(next.Loans, Loan{Field: field, From: current.Position})
		}
	}
	next.Cells, next.Origin = next.Cells.completed(nil, current.Cells), nil
	if next.lacking() {
		rejected := *origin
		rejected.Key, rejected.Value = bytes.Clone(origin.Key), bytes.Clone(origin.Value)
		f.changes.Rejects = append(f.changes.Rejects, Reject{rejected, nothingEarlier})
	}
	return next.Logged || !next.lacking()
}

// borrowFrom takes the cells that the row has on loan from a stale version, if that is later than their last lender.
func (r *Row) borrowFrom(stale *Row) {
	r.Loans = slices.Clone(r.Loans)
	for i, loan := range r.Loans {
		isField := func(cell *Cell) bool { return cell.Is(loan.Field) }
		given := stale.Cells.where(isField)
		if stale.Deleted || len(given.where((*Cell).LeftOut)) > 0 || !loan.Lacking && stale.Position.Compare(&loan.From) <= 0 {
			continue
		}
		r.Cells = append(r.Cells.where(func(cell *Cell) bool { return !isField(cell) }), given...)
		r.Loans[i] = Loan{Field: loan.Field, From: stale.Position}
	}
}
