package view

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/ordertally/ordertally/internal/results/rank"
	"github.com/ordertally/ordertally/internal/tally"
)

// Behind is the orders that make some rows of a tally.
type Behind struct {
	IDs   []string // of the newest, in the order of [Orders.At]
	Count int
}

// Behind finds the orders that count in the chosen rows, and passes their shares in those rows to add. It keeps the ids of
// no more than the newest most. It reads every order, or those of one address if the selection names one.
func (o Orders) Behind(ctx context.Context, chosen rank.Selection, most int, add func(*tally.Share)) (found Behind, err error) {
	read, err := o.shares(chosen)
	if err != nil {
		return found, err
	}
	prefix := ""
	if address, named := chosen.Equal[slices.Index(chosen.Table.Tally.By, "address")]; named {
		prefix = address + addressEnd
	}
	var newest []string // each an age and an id
	trim := func() {
		slices.Sort(newest)
		newest = newest[:min(most, len(newest))]
	}
	var unreadable error
	err = o.snapshot.scanPrefix(byAddress, prefix, func(key, value []byte) bool {
		aged, counts := key[bytes.Index(key, []byte(addressEnd))+1:], false
		unreadable = read(aged[ageBytes:], value, func(share *tally.Share) {
			counts = true
			add(share)
		})
		if counts {
			found.Count++
			if newest = append(newest, string(aged)); len(newest) > 2*most {
				trim()
			}
		}
		return unreadable == nil && ctx.Err() == nil
	})
	trim()
	for _, aged := range newest {
		found.IDs = append(found.IDs, aged[ageBytes:])
	}
	return found, cmp.Or(errors.Join(err, unreadable), ctx.Err())
}

// SharesOf passes one order's shares in the chosen rows to add.
func (o Orders) SharesOf(id string, chosen rank.Selection, add func(*tally.Share)) error {
	read, err := o.shares(chosen)
	if err != nil {
		return err
	}
	value, err := o.stored(id)
	if value == nil {
		return err
	}
	return read([]byte(id), value, add)
}

// shares returns a function that visits a stored order's shares in the chosen rows.
func (o Orders) shares(chosen rank.Selection) (func(id, value []byte, visit func(*tally.Share)) error, error) {
	gap, err := o.snapshot.get(gaps, gapKey)
	if gap != nil && chosen.Table.Tally.OfLines() {
		return nil, ErrLoading // the index is about to be built again
	}
	wanted := chosen.Filter()
	reader := tally.ShareReader{Table: chosen.Table, Currency: []byte(o.snapshot.pipeline.Currency)}
	reader.Parts = func(prefix string, visit func([]byte)) error {
		return o.snapshot.scanPrefix(partsApart, prefix, func(_, value []byte) bool {
			visit(value)
			return true
		})
	}
	return func(id, value []byte, visit func(*tally.Share)) error {
		return reader.Read(id, value, func(share *tally.Share) {
			if wanted(share.Cells) {
				visit(share)
			}
		})
	}, err
}
