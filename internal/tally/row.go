package tally

import (
	"errors"
	"fmt"
	"time"

	"github.com/ordertally/ordertally/internal/lifecycle"
	"github.com/ordertally/ordertally/internal/wire"
)

// Format is the one that this release stores. Every value of the state and shuffle topics begins with its format, and
// then with one of the kinds below. Package migrate knows the earlier formats.
const Format = 3

const (
	kindPart       = 'p' // a Row on its way to its order, keyed by the order id; also a value of Parts
	kindRow        = 'r' // a Row on its way to the home of its own key; also a value of Rows
	kindOrder      = 'o' // a value of Orders
	kindDelta      = 's' // a change to a tally, keyed by its group
	kindReport     = 't' // what one shard tells all about a truncate or a snapshot
	kindSubscriber = 'u' // a value of Subscribers
	kindFanOut     = 'f' // a value of FanOuts
	kindBundle     = 'b' // several forwards in one record
	kindReceipt    = 'q' // the end of a step's forwards
)

var (
	// ErrDamaged marks state or a forwarded message that no shard could have written.
	ErrDamaged = errors.New("the pipeline's own records are damaged")
	// ErrNewerFormat marks state or a forwarded message that a later release wrote.
	ErrNewerFormat = errors.New("written by a newer ordertally: upgrade this one")

	errUnreadable = fmt.Errorf("%w: a value is unreadable", ErrDamaged)
)

// open returns a value's kind, and a reader of the rest.
func open(value []byte) (kind byte, r wire.Reader, err error) {
	switch {
	case len(value) >= 2 && value[0] == Format:
		return value[1], wire.Reader{Rest: value[2:]}, nil
	case len(value) > 0 && value[0] > Format && value[0] < ' ': // text is more likely another program's message
		return 0, r, fmt.Errorf("format %d was %w", value[0], ErrNewerFormat)
	}
	return 0, r, errUnreadable
}

// Superseded reports whether a value of the state topic is of an earlier format. The upgrade has written a later record
// for its key, and a reader meets it only until compaction removes it.
func Superseded(value []byte) bool { return len(value) > 0 && 0 < value[0] && value[0] < Format }

// Section says what a row is to its order. The numbers are stored.
type Section byte

// The sections.
const (
	Head  Section = iota // a version of the order itself
	Items                // a line with no key: such lines accumulate, and only the dearest is kept
	Lines                // a line with a key, which later rows with that key replace or delete
	// FirstJoin is the section of the first join whose rows name their order. The others follow it.
	FirstJoin
	// FirstLookup is likewise for the joins whose rows the order names.
	FirstLookup Section = 64

	// These stand only at the end of a stored record, and are none of its parts.
	lastDelete  Section = 254
	waitingItem Section = 255
)

// MaxJoins is how many joins of both kinds a pipeline may have.
const MaxJoins = 16

// Row is what one message says about one order. Inside the order's record it is called a part.
type Row struct {
	Section Section
	OrderID []byte // may be empty in the delete of a row that has a key
	Key     []byte // what tells the row from the others of its table, if it has a key of its own
	Cells   Cells

	Deleted  bool
	Replaces bool // the item takes the place of the order's earlier items
	// WithOrder says that this delete of the items takes effect only if the order's own delete with that time does.
	WithOrder bool
	// Repeated says that a delete usually follows another of the same row, as Debezium's tombstone follows its delete
	// event. It then need not match anything.
	Repeated  bool
	UpdatedAt time.Time // in the state, the newest that has been seen

	// Logged says that the row comes from a database's log. Within a partition the log's order then decides which
	// version is the later, and across partitions the position.
	Logged    bool
	Partition int32
	Position  lifecycle.Position
	// Inserted says that the row is new to a table whose key may not be unique.
	Inserted bool
	// Loans lists the fields that were left out, for which a version in another partition may yet give better values.
	Loans []Loan

	// Subscription says that this is no version of a row: the order begins to follow the row, or with Deleted ends that.
	Subscription bool
	// Subscribers is, in Rows, how many orders follow the row.
	Subscribers int64

	// Origin is the message. A row has it only while some of its cells are left out: if its home has no earlier version
	// to take them from, the message becomes a dead letter there.
	Origin *Origin
}

// Origin is a message as it was read.
type Origin struct {
	Input      int // the place of its topic among the pipeline's inputs
	Partition  int32
	Offset     int64
	Key, Value []byte
	Cut        bool // the key or the value is not whole
}

// Reject is a message that turned out to be a dead letter only beside the state.
type Reject struct {
	Origin
	Reason string
}

// A row is stored as its section, these flags, each field whose flag is set, and its cells.
const (
	isDeleted = 1 << iota
	hasUpdatedAt
	isLogged // the partition follows
	hasKey
	hasOrderID
	isReplacing
	isRepeated
	hasOrigin
	hasPosition
	isInserted
	hasLoans
	isSubscription
	hasSubscribers
	isWithOrder
	allFlags = 1<<iota - 1
)

func flagIf(set bool, flag int) int {
	if set {
		return flag
	}
	return 0
}

// AppendPart appends the row as a message for its order's home, whose key is the order id.
func (r *Row) AppendPart(dst []byte) []byte {
	return r.append(append(dst, Format, kindPart), r.Key, nil)
}

// AppendKeyed appends the row as a message for the home of its own key, which is that message's key too.
func (r *Row) AppendKeyed(dst []byte) []byte {
	return r.append(append(dst, Format, kindRow), nil, r.OrderID)
}

func (r *Row) append(dst, key, orderID []byte) []byte {
	flags := flagIf(r.Deleted, isDeleted) | flagIf(!r.UpdatedAt.IsZero(), hasUpdatedAt) | flagIf(r.Logged, isLogged) |
		flagIf(len(key) > 0, hasKey) | flagIf(len(orderID) > 0, hasOrderID) | flagIf(r.Replaces, isReplacing) |
		flagIf(r.Repeated, isRepeated) | flagIf(r.Origin != nil, hasOrigin) | flagIf(!r.Position.IsZero(), hasPosition) |
		flagIf(r.Inserted, isInserted) | flagIf(len(r.Loans) > 0, hasLoans) | flagIf(r.Subscription, isSubscription) |
		flagIf(r.Subscribers != 0, hasSubscribers) | flagIf(r.WithOrder, isWithOrder)
	dst = wire.AppendNumber(append(dst, byte(r.Section)), flags)
	if flags&hasUpdatedAt != 0 {
		dst = wire.AppendTime(dst, r.UpdatedAt)
	}
	if r.Logged {
		dst = wire.AppendNumber(dst, r.Partition)
	}
	if len(key) > 0 {
		dst = wire.AppendText(dst, key)
	}
	if len(orderID) > 0 {
		dst = wire.AppendText(dst, orderID)
	}
	if r.Origin != nil {
		dst = r.Origin.append(dst)
	}
	if flags&hasPosition != 0 {
		dst = r.Position.Append(dst)
	}
	for i, loan := range r.Loans {
		more := i < len(r.Loans)-1
		dst = loan.From.Append(wire.AppendText(append(dst, byte(flagIf(more, 1)), byte(flagIf(loan.Lacking, 1))), string(loan.Field)))
	}
	if r.Subscribers != 0 {
		dst = wire.AppendNumber(dst, r.Subscribers)
	}
	return wire.AppendText(dst, []byte(r.Cells))
}

func (o *Origin) append(dst []byte) []byte {
	const most = 900_000 // leaves room, in a batch, for the rest of a forward
	key := o.Key[:min(len(o.Key), most/10)]
	value := o.Value[:min(len(o.Value), most-len(key))]
	cut := o.Cut || len(key)+len(value) < len(o.Key)+len(o.Value)
	dst = append(dst, byte(o.Input), byte(flagIf(cut, 1)))
	return wire.AppendText(wire.AppendText(wire.AppendNumber(wire.AppendNumber(dst, o.Partition), o.Offset), key), value)
}

// read reads what append wrote. The row's bytes are parts of the reader's.
func (r *Row) read(from *wire.Reader) {
	*r = Row{Section: Section(from.Byte())}
	flags := from.Number()
	if flags&^allFlags != 0 {
		from.Fail()
	}
	r.Deleted, r.Replaces, r.Repeated, r.Logged = flags&isDeleted != 0, flags&isReplacing != 0, flags&isRepeated != 0, flags&isLogged != 0
	if flags&hasUpdatedAt != 0 {
		r.UpdatedAt = from.Time()
	}
	if r.Logged {
		r.Partition = int32(from.Number())
	}
	if flags&hasKey != 0 {
		r.Key = from.Text()
	}
	if flags&hasOrderID != 0 {
		r.OrderID = from.Text()
	}
	if flags&hasOrigin != 0 {
		r.Origin = &Origin{Input: int(from.Byte()), Cut: from.Byte() != 0, Partition: int32(from.Number()), Offset: from.Number(), Key: from.Text(), Value: from.Text()}
	}
	if flags&hasPosition != 0 {
		r.Position.Read(from)
	}
	for more := flags&hasLoans != 0; more; {
		more = from.Byte() != 0
		loan := Loan{Lacking: from.Byte() != 0, Field: Field(from.Text())}
		loan.From.Read(from)
		r.Loans = append(r.Loans, loan)
	}
	if flags&hasSubscribers != 0 {
		r.Subscribers = from.Number()
	}
	r.WithOrder = flags&isWithOrder != 0
	r.Inserted, r.Subscription, r.Cells = flags&isInserted != 0, flags&isSubscription != 0, from.Text()
}

// readTrusted reads a message that this step has written or checked, or a value of the local store.
func (r *Row) readTrusted(message []byte) {
	from := wire.Reader{Rest: message[2:]}
	r.read(&from)
}

// Decode reads a message that AppendPart or AppendKeyed wrote, with its key. The row's bytes are parts of theirs.
func (r *Row) Decode(key, message []byte) error {
	kind, from, err := open(message)
	if err != nil {
		return err
	}
	r.read(&from)
	if !from.Done() || !r.Cells.whole(true) || kind != kindPart && kind != kindRow {
		return errUnreadable
	}
	if kind == kindPart {
		r.OrderID = key
	} else {
		r.Key = key
	}
	return nil
}

// Counts reports whether the row is whole, and neither deleted nor skipped.
func (r *Row) Counts() bool { return !r.Deleted && !r.lacking() && !r.Cells.Has(Skip) }

// isLine reports whether the row is a line, and not the order or one of its joined rows.
func (r *Row) isLine() bool { return r.Section == Items || r.Section == Lines }

// remembered reports whether the state keeps the row. A deleted one stays if it has a time or a place in a log, so
// that an older version cannot bring it back.
func (r *Row) remembered() bool { return !r.Deleted || !r.UpdatedAt.IsZero() || r.Logged }
