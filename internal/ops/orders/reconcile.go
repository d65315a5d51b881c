package orders

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"
	"time"

	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/spill"
	"github.com/ordertally/ordertally/internal/tally"
	"github.com/ordertally/ordertally/pkg/order"
)

// shown is how many orders of each group are listed.
const shown = 20

// Group is a line of a reconciliation. The export and the four groups after it add up to the pipeline.
type Group int

// The groups.
const (
	Exported  Group = iota
	Missing         // from the pipeline
	Extra           // in the pipeline
	Different       // their money is the pipeline's less the export's
	Outside         // extra, but created outside the period that was named, so no fault
	Held
	groups
)

// Share is a group's orders and their totals.
type Share struct {
	Orders int64
	Money  order.Amount
}

// Reconciliation is how the pipeline's orders compare with an export's.
type Reconciliation struct {
	Currencies map[string]*[groups]Share
	Examples   [groups][]string
	Faults     int64 // orders that are missing, extra or different
}

// export is what an export's orders show as a whole. A field that none of them has is not compared.
type export struct {
	orders                 int
	address, paid, refunds bool
	period                 Period
}

func (e *export) note(o *order.Order) {
	e.orders++
	e.address, e.paid, e.refunds = e.address || cmp.Or(o.Address, order.NoAddress) != order.NoAddress, e.paid || !o.Paid.IsZero(), e.refunds || !o.Refund.IsZero()
}

// Period is the time that an export is said to cover: from Start, and before End. A zero time leaves that side open.
type Period struct{ Start, End time.Time }

// leavesOut reports whether an order is known to be outside the period. One with no created time is not.
func (p Period) leavesOut(created time.Time) bool {
	return !created.IsZero() && (!p.Start.IsZero() && created.Before(p.Start) || !p.End.IsZero() && !created.Before(p.End))
}

func (e *export) differences(held, exported *order.Order) (fields []string) {
	compare := func(name, ours, theirs string, given bool) {
		if given && ours != theirs {
			fields = append(fields, fmt.Sprintf("%s is %s, and %s in the export", name, ours, theirs))
		}
	}
	compare("total", held.Total.String(), exported.Total.String(), true)
	compare("currency", held.Currency, exported.Currency, true)
	compare("address", held.Address, exported.Address, e.address)
	compare("paid", held.Paid.String(), exported.Paid.String(), e.paid)
	compare("refund", held.Refund.String(), exported.Refund.String(), e.refunds)
	return fields
}

// Reconcile compares the orders that count with those that read passes on, of which an id's last counts.
// It passes over only those that the export lacks and that were created outside the period.
func Reconcile(
	ctx context.Context, p *pipeline.Pipeline, period Period, progress pipeline.Progress, read func(add func(*order.Order)) error,
) (*Reconciliation, error) {
	var sorter spill.Sorter
	defer sorter.Close()
	all := export{period: period}
	value := []byte{fromExport}
	if err := read(func(o *order.Order) {
		all.note(o)
		value = o.AppendJSON(value[:1])
		sorter.Add(o.ID, value)
	}); err != nil {
		return nil, err
	} else if all.orders == 0 {
		return nil, errors.New("the export has no orders with a total: see how it is read with `ingest --dry-run`")
	}
	if err := readState(ctx, p, "", progress, &sorter); err != nil {
		return nil, err
	}
	r := &Reconciliation{Currencies: map[string]*[groups]Share{}}
	return r, sorter.Groups(ctx, progress.Of("comparing the orders"), func(id string, values iter.Seq[[]byte]) error {
		stored, exported, err := latest(values)
		if err != nil {
			return err
		}
		held, err := counting(p, id, stored)
		if exported != nil {
			exported.Currency = cmp.Or(tally.Admission{Currency: p.Currency}.Resolve(exported.Currency), p.Currency)
		}
		r.compare(&all, id, held, exported)
		return err
	})
}

func (r *Reconciliation) compare(all *export, id string, held *tally.Current, exported *order.Order) {
	if held != nil && exported != nil { // a side that names no currency does not contradict the other
		held.Currency, exported.Currency = cmp.Or(held.Currency, exported.Currency), cmp.Or(exported.Currency, held.Currency)
	}
	if held != nil {
		r.add(Held, &held.Order, 1, held.Total)
	}
	var debit order.Amount
	if exported != nil {
		r.add(Exported, exported, 1, exported.Total)
		debit = debit.Sub(exported.Total)
	}
	switch {
	case held == nil && exported == nil:
	case held == nil:
		r.add(Missing, exported, 1, debit)
		r.fault(Missing, id, "total "+exported.Total.String())
	case exported == nil && all.period.leavesOut(held.CreatedAt):
		r.add(Outside, &held.Order, 1, held.Total)
	case exported == nil:
		r.add(Extra, &held.Order, 1, held.Total)
		r.fault(Extra, id, "total "+held.Total.String())
	default:
		if fields := all.differences(&held.Order, exported); fields != nil {
			r.add(Different, &held.Order, 1, held.Total)
			r.add(Different, exported, 0, debit)
			r.fault(Different, id, strings.Join(fields, "; "))
		}
	}
}

func (r *Reconciliation) add(group Group, o *order.Order, orders int64, money order.Amount) {
	if r.Currencies[o.Currency] == nil {
		r.Currencies[o.Currency] = new([groups]Share)
	}
	share := &r.Currencies[o.Currency][group]
	share.Orders, share.Money = share.Orders+orders, share.Money.Add(money)
}

func (r *Reconciliation) fault(group Group, id, detail string) {
	if r.Faults++; len(r.Examples[group]) < shown {
		r.Examples[group] = append(r.Examples[group], fmt.Sprintf("%q: %s", id, detail))
	}
}
