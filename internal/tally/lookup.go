package tally

import (
	"bytes"
	"slices"
)

// A lookup is a join in which the order names the row, by its key. The order's home subscribes at the row's home, which
// answers at once and again at each change. The order keeps the last answer as a part, under the key that it asked for,
// so an answer for a key that it has since left is dropped.
//
// A row may have a million subscribers. Telling them is then a fan-out, which goes on over many steps.

const (
	// Each row tells this many even when the step's budget is spent, so that a long fan-out does not hold up the short ones.
	fewestTold = 4
	// mostFanOuts is how many one step takes up again.
	mostFanOuts = 1000
)

var (
	noRow      = Cells(nil).WithSkip()
	subscribed = []byte{Format, kindSubscriber} // every value of Subscribers
)

// subscribe has an order follow the rows that it now names, and leave those that it no longer does.
func (f *Fold) subscribe(o *record) {
	for _, section := range f.config.Lookups {
		var wanted []byte
		if head := o.head(); head != nil && head.Counts() {
			var room [12]choice
			choices, field := o.choose(room[:0]), Reference(section)
			if i := slices.IndexFunc(choices, func(c choice) bool { return c.Is(field) }); i >= 0 {
				wanted = choices[i].Value
			}
		}
		held, start := o.section(section)
		if len(held) > 0 && bytes.Equal(held[0].Key, wanted) {
			continue
		}
		if len(held) > 0 {
			f.ask(&Row{Section: section, Key: held[0].Key, OrderID: o.id, Deleted: true})
			o.parts = slices.Delete(o.parts, start, start+1)
		}
		if wanted != nil {
			f.ask(&Row{Section: section, Key: wanted, OrderID: o.id})
			o.parts = put(o.parts, &Row{Section: section, Key: wanted, Cells: noRow})
		}
	}
}

// ask goes through the shuffle topic even to this shard, whose rows this step has already folded.
func (f *Fold) ask(subscription *Row) {
	subscription.Subscription = true
	f.forward(f.home(subscription.Key), subscription.Key, subscription.AppendKeyed(f.scratch[:0]))
}

// applyAnswer takes what a row's home has told an order.
func applyAnswer(o *record, answer *Row) {
	if place, asked := find(o.parts, answer); asked {
		o.parts[place].Cells = answer.Cells
	}
}

// answer returns what a row's subscribers are told.
func (r *Row) answer() Cells {
	if r.Counts() {
		return r.Cells
	}
	return noRow
}

type subscription struct {
	orderID []byte
	ends    bool
}

// serve answers the orders that subscribe to a row, and tells the earlier ones if it has changed. It returns how many
// subscribers the row has now. The key is the row's in Rows.
func (f *Fold) serve(key []byte, before, current *Row, asked []subscription) (subscribers int64, err error) {
	answer := Row{Section: Section(key[len(key)-1]), Key: key[:len(key)-1], Cells: current.answer()}
	subscribers = before.Subscribers
	if err := f.fanOut(key, &answer, subscribers > 0 && !bytes.Equal(before.answer(), answer.Cells)); err != nil {
		return 0, err
	}
	slices.SortStableFunc(asked, func(a, b subscription) int { return bytes.Compare(a.orderID, b.orderID) })
	for i, s := range asked {
		if i+1 < len(asked) && bytes.Equal(s.orderID, asked[i+1].orderID) {
			continue // only an order's last word counts
		}
		f.key = append(append(f.key[:0], key...), s.orderID...)
		stored, err := f.get(Subscribers, f.key)
		if err != nil {
			return 0, err
		}
		var value []byte
		if !s.ends {
			value, answer.OrderID = subscribed, s.orderID
			f.sendPart(&answer)
		}
		subscribers += int64(min(len(value), 1) - min(len(stored), 1))
		f.write(Subscribers, f.key, stored, value)
	}
	return subscribers, nil
}

// fanOut tells a row's subscribers, as far as this step may. A value of FanOuts says how far that was: whether the row
// has changed since the first were told, and then the order to go on from.
func (f *Fold) fanOut(key []byte, answer *Row, changed bool) error {
	stored, err := f.get(FanOuts, key)
	if err != nil || stored == nil && !changed {
		return err
	}
	stored = bytes.Clone(stored) // it outlives the scan
	var from, next []byte
	again := false
	if stored != nil {
		from = stored[fanOutStart:]
		again = stored[fanOutStart-1] != 0 || changed && len(from) > 0
	}
	told := 0
	err = f.state.Scan(Subscribers.ID, slices.Concat(key, from), func(subscriber, _ []byte) (more bool) {
		if answer.OrderID, more = bytes.CutPrefix(subscriber, key); !more {
			return false
		} else if told++; told > fewestTold && f.fannedOut >= f.config.Budget {
			next = append([]byte{Format, kindFanOut, byte(flagIf(again, 1))}, answer.OrderID...)
			return false
		}
		f.sendPart(answer)
		f.fannedOut += messageCost + len(subscriber) + len(answer.Cells)
		return true
	})
	if next == nil && again {
		next = []byte{Format, kindFanOut, 0}
	}
	f.write(FanOuts, key, stored, next)
	return err
}

// fanOutStart is where the order id begins in a value of FanOuts.
const fanOutStart = 3

// resumeFanOuts adds an empty message for rows whose fan-outs are under way, so that the step folds them.
func (f *Fold) resumeFanOuts() error {
	if f.empty[FanOuts.ID] {
		return nil
	}
	resumed := 0
	return f.state.Scan(FanOuts.ID, nil, func(key, _ []byte) bool {
		f.keepKeyed(key[:len(key)-1], Section(key[len(key)-1]), nil)
		resumed++
		return resumed < mostFanOuts
	})
}
