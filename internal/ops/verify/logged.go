package verify

import (
	"cmp"
	"slices"

	"github.com/ordertally/ordertally/internal/tally"
)

// noPartition is that of a version which a backup implies, but does not hold.
const noPartition = -1

// latestLogged returns the version that counts, of an order or a row from a database's log.
func latestLogged(events []event) outcome {
	var kept []event
	for _, e := range events {
		if !e.removed {
			kept = append(kept, e.withLender()...)
		}
	}
	ordered, certain := inDatabaseOrder(kept)
	last := event{Row: tally.Row{Deleted: true}}
	for _, e := range ordered {
		if !e.incomplete() {
			last = e
			continue
		}
		if last.Deleted || last.Loans != nil {
			e.Loans = []tally.Loan{{Lacking: true}} // no earlier version has the values, so it does not count
		}
		last = e.completed(last)
		events = append(events, last)
	}
	return outcome{last, events, certain}
}

// withLender undoes the loans in a backup. It returns the versions that gave the values, and the version that left them
// out. The input may then hold a better one between them.
func (e event) withLender() (versions []event) {
	loans := slices.SortedFunc(slices.Values(e.Loans), func(a, b tally.Loan) int { return b.From.Compare(&a.From) })
	e.Loans = nil
	for _, loan := range loans { // from the latest lender back
		cells := tally.Cells(nil).WithLeftOut(loan.Field)
		for cell := range e.Cells.All {
			if !cell.Is(loan.Field) {
				cells = cells.With(cell)
			}
		}
		if lender := e; !loan.Lacking {
			lender.Position, lender.partition = loan.From, noPartition
			versions = append(versions, lender)
		}
		e.Cells = cells
	}
	slices.Reverse(versions)
	return append(versions, e)
}

// inDatabaseOrder merges the partitions' versions by their positions, and keeps each partition's own order. It reports
// whether the last version is the same in whatever order the partitions are read.
func inDatabaseOrder(events []event) (ordered []event, certain bool) {
	if !slices.ContainsFunc(events, func(e event) bool { return e.partition != events[0].partition }) {
		return events, true
	}
	var logs [][]event
	for _, e := range events {
		i := slices.IndexFunc(logs, func(log []event) bool { return log[0].partition == e.partition })
		if i < 0 {
			i, logs = len(logs), append(logs, nil)
		}
		logs[i] = append(logs[i], e)
	}
	// Kafka Connect may have sent a run of versions again, so only a partition's end is a safe place to start from.
	for len(logs) > 0 {
		slices.SortStableFunc(logs, func(a, b []event) int { return compareVersions(b[len(b)-1], a[len(a)-1]) })
		end := len(logs[0]) - 1
		ordered = append(ordered, logs[0][end])
		if logs[0] = logs[0][:end]; end == 0 {
			logs = logs[1:]
		}
	}
	last := ordered[0]
	slices.Reverse(ordered)
	return ordered, !slices.ContainsFunc(ordered, func(e event) bool {
		sign := compareVersions(e, last)
		return (sign > 0 || sign == 0 && e.partition != last.partition) && !e.completed(last).same(last.completed(e))
	})
}

// compareVersions goes by the database's position, and by updated-at where that does not tell.
func compareVersions(a, b event) int {
	var byAbsence, byTime int
	if a.Position.IsZero() && b.Position.Known() {
		byAbsence = -1
	} else if a.Position.Known() && b.Position.IsZero() {
		byAbsence = 1
	}
	if !a.UpdatedAt.IsZero() && !b.UpdatedAt.IsZero() {
		byTime = a.UpdatedAt.Compare(b.UpdatedAt)
	}
	return cmp.Or(a.Position.Compare(&b.Position), byAbsence, byTime)
}
