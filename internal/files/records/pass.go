package records

import (
	"fmt"
	"hash/maphash"
	"strconv"

	"github.com/ordertally/ordertally/pkg/order"
)

// streamedIDs is how many ids of a stream are watched for repeats, since it may never end.
const streamedIDs = 500_000

// Row is one row of a file and what it comes to: records, a reason to skip it, or an error. It is valid only until
// the function that it was passed to returns.
type Row struct {
	Input     int // its place among the inputs
	File      string
	Line      int64
	Text      string
	Rejection // of a row that has an Err

	Orders  []order.Order
	Items   []order.Item
	Undated bool // the order's created time could not be read, and was left out
	Skipped string
	Err     error
}

// pass is one reading of a batch's files.
type pass struct {
	*Batch
	visit func(*Row) error
	row   Row

	part           int32 // the one being read
	streaming      bool
	seen           map[identity]sighting
	editions       map[identity]edition // the last of each repeated id
	lines          lineCounts           // of the current file
	scratch        []byte
	orders, blanks int64 // in the current file
	notes          []*note
	noteOf         map[noteKey]*note
}

// identity is 128 bits of hash that stand for an id. With no pointers, sightings cost the garbage collector nothing.
type identity [2]uint64

var identitySeeds = [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}

func identify(id string) identity {
	return identity{maphash.String(identitySeeds[0], id), maphash.String(identitySeeds[1], id)}
}

// sighting is the last row that had an id.
type sighting struct {
	content     uint64
	line        int64
	part, count int32
	summed      bool
	negative    bool
}

type noteKey struct{ file, kind string }

// note is something that is said once, with the first place and the count.
type note struct {
	text  string
	count int64
}

func (p *pass) begin(file string, line int64, text string) *Row {
	p.row = Row{Input: p.parts[p.part].input, File: file, Line: line, Text: text, Orders: p.row.Orders[:0], Items: p.row.Items[:0]}
	return &p.row
}

func (p *pass) end() error {
	if p.row.Skipped != "" {
		p.note(p.row.Skipped, func() string { return fmt.Sprintf("skipped (%s): %.60q", p.row.Skipped, p.row.Text) })
	}
	return p.visit(&p.row)
}

func (p *pass) note(kind string, text func() string) {
	key := noteKey{p.row.File, kind}
	if p.noteOf[key] == nil {
		p.noteOf[key] = &note{text: fmt.Sprintf("%s:%d: %s", p.row.File, p.row.Line, text())}
		p.notes = append(p.notes, p.noteOf[key])
	}
	p.noteOf[key].count++
}

func (p *pass) warn(kind string, text func() string) {
	p.note(kind, func() string { return "warning: " + text() })
}

func (p *pass) addItem(it order.Item) {
	if p.settings.Delete {
		it = order.Item{OrderID: it.OrderID, Deleted: true, OrderUpdatedAt: it.OrderUpdatedAt}
		t := p.parts[p.part].table
		it.WithOrder = !it.OrderUpdatedAt.IsZero() && t != nil && t.HoldsWholeOrders() && !t.Partial
	}
	p.row.Items = append(p.row.Items, it)
}

func (p *pass) addOrder(o *order.Order, mayRepeat, summed bool) (err error) {
	if o.UpdatedAt.IsZero() {
		o.UpdatedAt = p.settings.asOf
	}
	if mayRepeat && !o.Deleted {
		if o.ID, err = p.repeat(o, summed); err != nil {
			return err
		}
	}
	if p.orders++; o.Address == order.NoAddress {
		p.blanks++
	}
	o.Deleted = o.Deleted || p.settings.Delete
	p.row.Orders = append(p.row.Orders, *o)
	return nil
}

// repeat applies --repeats, and returns the id to publish the order under.
func (p *pass) repeat(o *order.Order, summed bool) (string, error) {
	id := identify(o.ID)
	last, again := p.seen[id]
	if !again && p.streaming && len(p.seen) >= streamedIDs {
		return o.ID, nil
	}
	p.scratch = o.AppendJSON(p.scratch[:0])
	now := sighting{maphash.Bytes(p.ids.seed, p.scratch), p.row.Line, p.part, last.count + 1, summed, isNegative(o.Total)}
	if again && now.negative && !last.negative && last.part != now.part && p.parts[p.part].table != nil && !p.settings.Delete {
		// Whether that file has the refund already, only the user knows.
		return "", fmt.Errorf("order %q is negative here, and would replace its sale at %s:%d: put a refund's row in its sale's file", o.ID, p.parts[last.part].name, last.line)
	}
	p.seen[id] = now
	switch {
	case !again:
	case p.settings.Repeats == "keep":
		return order.NormalizeID(o.ID + "#" + strconv.Itoa(int(now.count)))
	case p.settings.Delete:
	case (summed || last.summed) && last.part != now.part:
		p.warn("spans", func() string {
			return fmt.Sprintf("order %q is also at %s:%d. Lines are added up only within a file, so the later file's total and lines replace the other's; if they are different orders, send each file with an --id-prefix", o.ID, p.parts[last.part].name, last.line)
		})
	case last.content != now.content:
		p.warn("repeats", func() string {
			return fmt.Sprintf("order id %q is repeated with different content from %s:%d, and the last row wins; add --repeats keep to count every row", o.ID, p.parts[last.part].name, last.line)
		})
	}
	return o.ID, nil
}

// endFile notes what only a whole file shows.
func (p *pass) endFile(name string) {
	if p.lines = (lineCounts{}); 2*p.blanks > p.orders && p.settings.Purpose.By == nil {
		p.notes = append(p.notes, &note{text: fmt.Sprintf("%s: warning: %d of %d orders have a blank address, and count under %s; is --column address=HEADER needed?",
			name, p.blanks, p.orders, order.NoAddress)})
	}
	p.part, p.orders, p.blanks = p.part+1, 0, 0
}

func (p *pass) said() (texts []string) {
	for _, n := range p.notes {
		if n.count > 1 {
			n.text += fmt.Sprintf(" (%d rows in all)", n.count)
		}
		texts = append(texts, n.text)
	}
	return texts
}
