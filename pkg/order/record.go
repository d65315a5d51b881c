package order

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/ordertally/ordertally/internal/jsonscan"
)

// Order is one version of an order. A later one with the same ID replaces it whole.
type Order struct {
	ID      string
	Total   Amount
	Address string // blank counts under [NoAddress]
	Paid    Amount
	Refund  Amount

	Currency  string    // optional
	CreatedAt time.Time // optional
	PaidAt    time.Time // optional

	// Labels and Amounts are optional: further text and money, by names of your own, for your own tallies. A name has
	// small letters, digits, '-' and '_'. There may be [MaxLabels] of both together.
	Labels  map[string]string
	Amounts map[string]Amount

	// Items is optional: the order's own lines, which are replaced and deleted with it.
	Items []Line

	// UpdatedAt is optional. A version older than the newest seen for the ID is ignored as stale.
	UpdatedAt time.Time

	// Deleted takes the order out of the totals. Only ID and UpdatedAt matter then.
	Deleted bool

	unread  error
	written *writtenTimes
}

// Line is an item inside its order.
type Line struct {
	GoodsID string
	Cost    Amount // of the whole line

	// These are optional, and are for your own tallies. A line has its order's labels too.
	Quantity Amount
	Labels   map[string]string
	Amounts  map[string]Amount
}

// LineError says that one of an order's Items is invalid, and the rest of the order is not.
type LineError struct {
	// Index is the line's place, from 0.
	Index int
	// Err is what is wrong with it.
	Err error
}

// Error gives the index and the cause.
func (e *LineError) Error() string { return fmt.Sprintf("items[%d]: %v", e.Index, e.Err) }

// Unwrap returns the cause.
func (e *LineError) Unwrap() error { return e.Err }

// Item is one line of an order, sent apart from it. Items accumulate: only the dearest of each order is kept.
type Item struct {
	OrderID  string
	GoodsID  string
	Cost     Amount
	Currency string // optional

	// LineID tells the item from its order's others. A pipeline that tallies lines needs it, and there a later item with
	// the same LineID replaces this one.
	LineID string
	// These are optional, as in a [Line].
	Quantity Amount
	Labels   map[string]string
	Amounts  map[string]Amount

	// Replaces forgets the order's earlier items first: set it on the first line of a whole order.
	Replaces bool
	// OrderUpdatedAt is optional: the UpdatedAt of the version that the line belongs to. A newer one replaces the
	// order's earlier items, and an older one is ignored as stale.
	OrderUpdatedAt time.Time

	// Deleted forgets all of the order's items. GoodsID must be blank then.
	Deleted bool
	// WithOrder says that this delete goes with the delete of the order whose UpdatedAt is OrderUpdatedAt. It takes effect
	// only if that one does, and so is stale if the order has a later version.
	WithOrder bool

	unread  error
	written *writtenTimes
}

// Normalize returns the order as the pipeline counts it, with its text trimmed and in NFC, or says why it is invalid.
func (o Order) Normalize() (Order, error) {
	err := o.normalize()
	return o, err
}

func (o *Order) normalize() error {
	id, idErr := NormalizeID(o.ID)
	updatedErr := checkTime("updatedAt", o.UpdatedAt)
	if o.Deleted {
		*o = Order{ID: id, UpdatedAt: o.UpdatedAt, Deleted: true, written: o.written}
		return firstError(idErr, updatedErr)
	}
	address, addressErr := NormalizeAddress(o.Address)
	currency, currencyErr := NormalizeCurrency(o.Currency)
	o.ID, o.Address, o.Currency = id, address, currency
	err := firstError(idErr, addressErr, currencyErr,
		checkAmount("total", o.Total), checkAmount("paid", o.Paid), checkAmount("refund", o.Refund),
		checkTime("createdAt", o.CreatedAt), checkTime("paidAt", o.PaidAt), updatedErr)
	if err == nil && len(o.Labels)+len(o.Amounts) > 0 {
		o.Labels, o.Amounts, err = normalizeOwn(o.Labels, o.Amounts)
	}
	if err == nil && len(o.Items) > 0 {
		o.Items, err = normalizeLines(o.Items)
	}
	return err
}

// normalizeLines leaves the caller's slice as it is.
func normalizeLines(lines []Line) ([]Line, error) {
	if len(lines) > MaxLines {
		return nil, &LineError{MaxLines, fmt.Errorf("an order may have at most %d lines", MaxLines)}
	}
	const longestEscape, mostBesideGoods = len(`\u0000`), 260
	most := 0
	for _, line := range lines {
		most += longestEscape*len(line.GoodsID) + mostBesideGoods + (len(line.Labels)+len(line.Amounts))*longestEscape*MaxTextBytes
	}
	normal, size, mayBeLarge := lines, 0, most > MaxLinesBytes
	for i, line := range lines {
		goods, err := normalize("goodsId", line.GoodsID, MaxTextBytes)
		if mayBeLarge {
			var room [128]byte
			size += len(line.appendJSON(room[:0]))
		}
		if size > MaxLinesBytes {
			err = fmt.Errorf("an order's lines may take at most %d bytes", MaxLinesBytes)
		} else if err == nil && goods == "" {
			err = errors.New("goodsId is blank")
		}
		hasOwn := len(line.Labels)+len(line.Amounts) > 0
		if err == nil && hasOwn {
			line.Labels, line.Amounts, err = normalizeOwn(line.Labels, line.Amounts)
		}
		if err = firstError(err, checkAmount("cost", line.Cost), checkAmount("quantity", line.Quantity)); err != nil {
			return nil, &LineError{i, err}
		}
		if goods != line.GoodsID || hasOwn {
			if &normal[0] == &lines[0] {
				normal = slices.Clone(lines)
			}
			normal[i] = line
			normal[i].GoodsID = goods
		}
	}
	return normal, nil
}

// Normalize returns the item as the pipeline counts it, with its text trimmed and in NFC, or says why it is invalid.
func (it Item) Normalize() (Item, error) {
	err := it.normalize()
	return it, err
}

func (it *Item) normalize() error {
	id, idErr := NormalizeID(it.OrderID)
	goods, goodsErr := normalize("goodsId", it.GoodsID, MaxTextBytes)
	currency, currencyErr := NormalizeCurrency(it.Currency)
	lineID, lineErr := normalize("lineId", it.LineID, MaxIDBytes)
	it.OrderID, it.GoodsID, it.Currency, it.LineID = id, goods, currency, lineID
	if lineErr == nil && len(it.Labels)+len(it.Amounts) > 0 {
		it.Labels, it.Amounts, lineErr = normalizeOwn(it.Labels, it.Amounts)
	}
	switch {
	case goodsErr != nil:
	case it.Deleted && goods != "":
		goodsErr = errors.New("one item cannot be deleted: leave out goodsId to forget all of the order's items")
	case !it.Deleted && goods == "":
		goodsErr = errors.New("goodsId is blank")
	}
	return firstError(idErr, goodsErr, currencyErr, lineErr,
		checkAmount("cost", it.Cost), checkAmount("quantity", it.Quantity), checkTime("orderUpdatedAt", it.OrderUpdatedAt))
}

// NormalizeID returns an order id as the pipeline keys it.
func NormalizeID(id string) (string, error) {
	id, err := normalize("orderId", id, MaxIDBytes)
	if err == nil && id == "" {
		err = errors.New("orderId is blank")
	}
	return id, err
}

// NormalizeAddress returns an address as the pipeline keys it.
func NormalizeAddress(address string) (string, error) {
	address, err := normalize("address", address, MaxTextBytes)
	return cmp.Or(address, NoAddress), err
}

// NormalizeCurrency returns a currency as the pipeline compares it: trimmed and in upper case.
func NormalizeCurrency(currency string) (string, error) {
	if currency == "" {
		return "", nil
	}
	if utf8.ValidString(currency) {
		currency = strings.ToUpper(currency)
	}
	return normalize("currency", currency, MaxCurrencyBytes)
}

func normalize(field, text string, limit int) (string, error) {
	if len(text) <= limit && plainlyNormal(text) {
		return text, nil
	}
	return normalizeGeneral(field, text, limit)
}

// plainlyNormal reports whether text is trimmed and holds only ASCII with no controls and the common Chinese characters,
// U+4000 to U+9FFF, which NFC never changes.
func plainlyNormal(text string) bool {
	for i := jsonscan.Plain(text); i < len(text); i++ {
		if c := text[i]; c-' ' > '~'-' ' {
			if c < 0xe4 || c > 0xe9 || i+2 >= len(text) || text[i+1]&0xc0 != 0x80 || text[i+2]&0xc0 != 0x80 {
				return false
			}
			i += 2
		}
	}
	return text == "" || text[0] != ' ' && text[len(text)-1] != ' '
}

func normalizeGeneral(field, text string, limit int) (string, error) {
	if !utf8.ValidString(text) {
		return "", fmt.Errorf("%s %s is not valid UTF-8", field, quote(text))
	}
	text = norm.NFC.String(strings.TrimSpace(text))
	if len(text) > limit {
		return "", fmt.Errorf("%s %s is longer than %d bytes", field, quote(text), limit)
	}
	return text, nil
}

func checkAmount(field string, a Amount) error {
	if a.big == nil {
		return nil
	}
	return checkLargeAmount(field, a)
}

func checkLargeAmount(field string, a Amount) error {
	if err := a.Validate(); err != nil {
		return fmt.Errorf("%s %s %w", field, quote(a.String()), err)
	}
	return nil
}

func checkTime(field string, t time.Time) error {
	const first, last = -62167219200, 253402300799 // the years 0 to 9999, which RFC 3339 can write
	if seconds := t.Unix(); seconds < first || seconds > last {
		return fmt.Errorf("%s is in the year %d, which RFC 3339 cannot write", field, t.UTC().Year())
	}
	return nil
}

func firstError(errs ...error) error {
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return nil
}
