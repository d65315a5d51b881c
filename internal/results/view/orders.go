package view

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/ordertally/ordertally/internal/changelog"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/store"
	"github.com/ordertally/ordertally/internal/tally"
)

// The index holds the orders that count, in a store of its own, so that the results' copy is the same with or without it.
const (
	indexName = "view-orders"
	// indexLayout is part of the store's owner, so an index in any other layout is built again.
	indexLayout = "/orders-2"

	byID      = 1 // an id gives the order's key in byAddress
	byAddress = 2 // an address, addressEnd, an age and an id give the order as the state topic has it
	// The parts that orders store apart are copied only while the pipeline has a tally of lines, since nothing else reads
	// them. The one key of gaps says that some were passed over.
	partsApart = 3
	gaps       = 4
	gapKey     = "parts"

	addressEnd = "\xff" // in no address, since it is not UTF-8
	ageBytes   = 12
)

// ErrNoIndex says that the view was not asked to keep the orders.
var ErrNoIndex = errors.New("the view keeps no index of orders")

// IndexOrders makes the view follow the state topic too. It is called before Follow.
func (v *View) IndexOrders(folder *store.Folder) error {
	s, err := folder.Open(indexName, v.shown.ID+indexLayout)
	if err != nil {
		return err
	}
	v.index = &View{
		shown: v.shown, followed: v.followed, log: v.log, opened: v.opened, store: s, changed: make(chan struct{}),
		content: "orders", writer: indexWriter,
	}
	return nil
}

// Indexed reports whether the view keeps the orders, and whether it has caught up with them.
func (v *View) Indexed() (kept, whole bool) { return v.index != nil, v.index != nil && v.index.Whole() }

// appendAge makes newer orders sort first, and those with no time last.
func appendAge(dst []byte, created time.Time) []byte {
	seconds, nanos := uint64(math.MaxUint64), uint32(0)
	if !created.IsZero() {
		seconds, nanos = uint64(1<<62-created.Unix()), ^uint32(created.Nanosecond())
	}
	return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(dst, seconds), nanos)
}

func talliesLines(p *pipeline.Pipeline) bool {
	return slices.ContainsFunc(p.Tallies, func(d tally.Declaration) bool { return d.OfLines() })
}

// errLacksParts makes the view build the index again.
var errLacksParts = errors.New("a new tally of lines needs the lines of the largest orders")

// checkIndex fails if the index lacks what the pipeline's tallies need.
func checkIndex(p *pipeline.Pipeline, s *store.Store) error {
	gap, err := s.Get(gaps, []byte(gapKey))
	if gap != nil && talliesLines(p) {
		return errLacksParts
	}
	return err
}

// indexWriter returns the writer of one batch.
func indexWriter(p *pipeline.Pipeline, s *store.Store) changelog.Writer {
	keepsParts := talliesLines(p)
	pending := map[string][]byte{} // the batch's own writes to byID, which the store does not have yet
	return func(batch *store.Batch, table *tally.Table, key, value []byte) (err error) {
		if table == tally.Parts && (keepsParts || value == nil) {
			batch.Set(partsApart, key, value)
		} else if table == tally.Parts {
			batch.Set(partsApart, key, nil) // a dropped tally may have left an older value
			batch.Set(gaps, []byte(gapKey), []byte{1})
		}
		if table != tally.Orders {
			return nil
		}
		id := string(key)
		before, written := pending[id]
		if !written {
			if before, err = s.Get(byID, []byte(id)); err != nil {
				return err
			}
		}
		var place []byte
		if value != nil {
			current, err := tally.DecodeOrder(id, value)
			if err != nil {
				return err
			}
			if current.Counts() {
				place = append(appendAge([]byte(current.Address+addressEnd), current.CreatedAt), id...)
			}
		}
		if before != nil {
			batch.Set(byAddress, before, nil)
		}
		if place != nil {
			batch.Set(byAddress, place, value)
		}
		batch.Set(byID, key, place)
		pending[id] = place
		return nil
	}
}

// Orders is the orders that count, at one moment.
type Orders struct{ snapshot Snapshot }

// ReadOrders is Read for the index. It fails with ErrNoIndex if there is none.
func (v *View) ReadOrders(read func(Orders) error) error {
	if v.index == nil {
		return ErrNoIndex
	}
	return v.index.Read(func(s Snapshot) error { return read(Orders{s}) })
}

// Get returns the order with a normalised id.
func (o Orders) Get(id string) (current tally.Current, found bool, err error) {
	value, err := o.stored(id)
	if value == nil || err != nil {
		return current, false, err
	}
	current, err = tally.DecodeOrder(id, value)
	return current, err == nil, err
}

// stored returns an order as the state topic has it, or nil.
func (o Orders) stored(id string) ([]byte, error) {
	place, err := o.snapshot.get(byID, id)
	if place == nil || err != nil {
		return nil, err
	}
	return o.snapshot.get(byAddress, string(place))
}

// At passes a normalised address's orders to visit until it returns false: the newest first, then those with no created
// time, and by id among equals. Unless newest is zero, it begins with those created then.
func (o Orders) At(address string, newest time.Time, visit func(*tally.Current) bool) error {
	prefix := address + addressEnd
	from := prefix
	if !newest.IsZero() {
		from = string(appendAge([]byte(prefix), newest))
	}
	var current tally.Current
	var unreadable error
	err := o.snapshot.snapshot.Scan(byAddress, from, func(key, value []byte) bool {
		if len(key) < len(prefix) || string(key[:len(prefix)]) != prefix {
			return false
		}
		current, unreadable = tally.DecodeOrder(string(key[len(prefix)+ageBytes:]), value)
		return unreadable == nil && visit(&current)
	})
	return errors.Join(err, unreadable)
}
