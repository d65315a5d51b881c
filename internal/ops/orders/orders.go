// Package orders lists the orders that count, from the state topic, and reconciles them with an export.
package orders

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/ordertally/ordertally/internal/changelog"
	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/spill"
	"github.com/ordertally/ordertally/internal/tally"
	"github.com/ordertally/ordertally/pkg/order"
)

// The first byte of a sorted value says where the rest is from.
const (
	fromState  = 's'
	fromExport = 'e'
)

// Filter chooses orders. A blank field chooses all; the others are normalised, and both days are included.
type Filter struct {
	ID, Address, Currency, From, To string

	// Explained, if set, gets what each order is made from, whether it counts or not.
	Explained *[]Making
}

func (f Filter) holds(c *tally.Current) bool {
	day := c.Day()
	inPeriod := f.From == "" && f.To == "" || day != order.NoDay && day >= f.From && day <= cmp.Or(f.To, day)
	return inPeriod && c.Address == cmp.Or(f.Address, c.Address) && c.Currency == cmp.Or(f.Currency, c.Currency)
}

// Each passes the orders that count to visit, sorted by id. One that names no currency has the pipeline's.
func Each(ctx context.Context, p *pipeline.Pipeline, filter Filter, progress pipeline.Progress, visit func(*tally.Current) error) error {
	if p.Daily == "" && filter.From+filter.To != "" {
		return errors.New("the pipeline has no days, so it has no periods: give it some with `aggregator reset --yes --daily ZONE`")
	}
	var sorter spill.Sorter
	defer sorter.Close()
	if err := readState(ctx, p, filter.ID, progress, &sorter); err != nil {
		return err
	}
	return sorter.Groups(ctx, progress.Of("writing the orders"), func(id string, values iter.Seq[[]byte]) error {
		stored, _, err := latest(values)
		if err == nil && filter.Explained != nil && len(stored) > 0 {
			var making Making
			making, err = MakingOf(p.Source.Joins, id, stored)
			*filter.Explained = append(*filter.Explained, making)
		}
		if err != nil {
			return err
		}
		held, err := counting(p, id, stored)
		if err != nil || held == nil || !filter.holds(held) {
			return err
		}
		return visit(held)
	})
}

// readState adds every stored version of the orders to a sorter, or those of just one.
func readState(ctx context.Context, p *pipeline.Pipeline, id string, progress pipeline.Progress, into *spill.Sorter) error {
	value := []byte{fromState}
	return p.Client.Scan(ctx, nil, kafka.HighWatermark, progress.Of("reading the orders"), func(r *kafka.Record) error {
		if table, key := tally.TableOf(tally.StateTables, r.Key); table != tally.Orders || id != "" && id != string(key) {
			return nil
		}
		value = append(value[:1], r.Value...)
		into.Add(string(r.Key), value)
		return cmp.Or(into.Err(), changelog.CheckOwn(r, func() error { return nil }))
	}, p.Changelog(tally.Orders))
}

// latest returns an order's value in the state, and its version in the export. Each may be missing.
func latest(values iter.Seq[[]byte]) (stored []byte, exported *order.Order, err error) {
	for value := range values {
		if value[0] == fromState {
			stored = append(stored[:0], value[1:]...)
			continue
		}
		next := new(order.Order)
		if err := next.UnmarshalJSON(value[1:]); err != nil {
			return nil, nil, err
		}
		if exported == nil || next.UpdatedAt.IsZero() || !next.UpdatedAt.Before(exported.UpdatedAt) {
			exported = next
		}
	}
	if exported != nil && exported.Deleted {
		exported = nil
	}
	return stored, exported, nil
}

// counting returns the order in a value of the state, or nil if none counts.
func counting(p *pipeline.Pipeline, id string, stored []byte) (held *tally.Current, err error) {
	if len(stored) == 0 {
		return nil, nil
	}
	current, err := tally.DecodeOrder(id, stored)
	if err != nil {
		return nil, fmt.Errorf("order %q in %s: %w", id, p.Changelog(tally.Orders).Name, err)
	}
	if current.Currency = cmp.Or(current.Currency, p.Currency); current.Counts() {
		held = &current
	}
	return held, nil
}
