package order

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/ordertally/ordertally/internal/datetime"
)

// longestTime is the length of the longest text that is taken for a time.
const longestTime = 64

const wantedTime = "a time such as 2020-02-21T08:30:00Z"

// writtenTimes keeps those of a message's times that are not moments yet. A record that is passed on, as over HTTP, has
// them as they came, so that the pipeline reads them in its zone, or refuses them.
type writtenTimes struct{ created, paid, updated writtenTime }

// writtenTime is a time that names no zone, with its reading in UTC, or one that cannot be read, with the zero time.
type writtenTime struct {
	text string
	read time.Time
}

// or returns the times, or none if there are none.
func (w *writtenTimes) or() writtenTimes {
	if w == nil {
		return writtenTimes{}
	}
	return *w
}

// holds reports whether a record's field is still what was read from the text.
func (w writtenTime) holds(t time.Time) bool { return w.text != "" && t.Equal(w.read) }

func (w writtenTime) zoneless(t time.Time) bool { return !t.IsZero() && w.holds(t) }

func (w *writtenTime) resolve(t *time.Time, zone *time.Location) {
	if w.zoneless(*t) {
		*t, _ = spelledTime(w.text, zone)
		*w = writtenTime{}
	}
}

func (w writtenTime) append(dst []byte, name string, t time.Time) []byte {
	if w.holds(t) {
		return appendText(dst, name, w.text)
	}
	return appendTime(dst, name, t)
}

// In returns the order with those of its times that named no zone read in that one. Until then they are in UTC.
func (o Order) In(zone *time.Location) Order {
	if o.written != nil {
		o.written = new(*o.written)
		o.written.created.resolve(&o.CreatedAt, zone)
		o.written.paid.resolve(&o.PaidAt, zone)
		o.written.updated.resolve(&o.UpdatedAt, zone)
	}
	return o
}

// In is as [Order.In].
func (it Item) In(zone *time.Location) Item {
	if it.written != nil {
		it.written = new(*it.written)
		it.written.updated.resolve(&it.OrderUpdatedAt, zone)
	}
	return it
}

// Zoneless reports whether CreatedAt and UpdatedAt were written with no zone, and have not been given one by [Order.In].
func (o *Order) Zoneless() (created, updated bool) {
	if o.written == nil {
		return false, false
	}
	return o.written.created.zoneless(o.CreatedAt), o.written.updated.zoneless(o.UpdatedAt)
}

// Zoneless is as [Order.Zoneless], for OrderUpdatedAt.
func (it *Item) Zoneless() bool {
	return it.written != nil && it.written.updated.zoneless(it.OrderUpdatedAt)
}

// Undated says why the order's createdAt has been left out, or is nil. A pipeline with a result by time refuses the order.
func (o *Order) Undated() error {
	if o.written == nil || !o.CreatedAt.IsZero() || !o.written.created.holds(o.CreatedAt) {
		return nil
	}
	return fmt.Errorf("createdAt %s is not %s", quote(o.written.created.text), wantedTime)
}

// LeaveUndated says that the order has a created time which could not be read. See [Order.Undated].
func (o *Order) LeaveUndated() {
	written := o.written.or()
	written.created = writtenTime{text: "(unreadable)"}
	o.CreatedAt, o.written = time.Time{}, &written
}

// looseTime gives the zero time for one that it cannot read, and notes that one, or one with no zone, as it was written.
func (m *members) looseTime(f field) (t time.Time, ok bool) {
	if !m.has(f) {
		return t, true
	}
	text, _ := m.values[f].Text(nil)
	if t, ok := wholeSecondUTC(text); ok {
		return t, true
	}
	// RFC 3339 allows a lower-case t and z, which Go does not read.
	if t.UnmarshalText(text) == nil || t.UnmarshalText(bytes.ToUpper(text)) == nil {
		return t, true
	}
	written := writtenTime{text: strings.ToValidUTF8(strings.TrimSpace(string(text)), "?")}
	if len(written.text) > longestTime {
		written.text = "(too long)"
	}
	if written.text == "" || strings.HasPrefix(written.text, "0000-00-00") { // MySQL writes that for no time
		return time.Time{}, f == fieldCreatedAt || f == fieldPaidAt
	}
	var zoned bool
	if written.read, zoned = spelledTime(written.text, time.UTC); !zoned {
		m.note(f, written)
	}
	return written.read, !written.read.IsZero()
}

func (m *members) note(f field, written writtenTime) {
	if m.written == nil {
		m.written = new(writtenTimes)
	}
	switch {
	case f == fieldCreatedAt:
		m.written.created = written
	case written.read.IsZero():
	case f == fieldPaidAt:
		m.written.paid = written
	default:
		m.written.updated = written
	}
}

// spelledTime reads any time but one of RFC 3339. It gives the zero time for a text that is none.
func spelledTime(text string, zone *time.Location) (t time.Time, zoned bool) {
	if t, ok := unixTime(text); ok {
		return t, true
	}
	stamp, err := datetime.Parse(strings.ToUpper(text))
	if err == nil {
		t, err = stamp.Time(datetime.AnyOrder, zone)
	}
	return t, err == nil && stamp.Zoned()
}

// unixTime reads seconds, milliseconds, microseconds or nanoseconds since 1970. From September 2001 on, the number of
// digits tells them apart.
func unixTime(text string) (t time.Time, ok bool) {
	const secondsDigits, allDigits = 10, 19
	whole, fraction, _ := strings.Cut(text, ".")
	if len(whole) < secondsDigits || len(whole) > allDigits || len(whole)%3 != secondsDigits%3 || strings.Trim(whole+fraction, "0123456789") != "" {
		return t, false
	}
	nanos, err := strconv.ParseInt((whole + fraction + "000000000")[:allDigits], 10, 64)
	return time.Unix(0, nanos).UTC(), err == nil && whole[0] != '0'
}

func (m *members) time(f field) time.Time {
	if !m.has(f) {
		return time.Time{}
	}
	t, ok := m.looseTime(f)
	if !ok {
		m.wrong(f, wantedTime)
	} else if t.IsZero() {
		return t.Add(1) // the zero time would mean none, and a version with none replaces any other
	}
	return t
}

// wholeSecondUTC reads the usual form of a time, 2020-02-21T08:30:00Z, in a third of time.Parse's time.
func wholeSecondUTC(v []byte) (t time.Time, ok bool) {
	if len(v) != len("2020-02-21T08:30:00Z") || v[4] != '-' || v[7] != '-' || v[10] != 'T' || v[13] != ':' || v[16] != ':' || v[19] != 'Z' {
		return t, false
	}
	var highest byte
	pair := func(i int) int64 {
		a, b := v[i]-'0', v[i+1]-'0'
		highest = max(highest, a, b)
		return int64(10*a + b)
	}
	year, month, day, hour, minute, second := 100*pair(0)+pair(2), pair(5), pair(8), pair(11), pair(14), pair(17)
	// From 1901 to 2099 every fourth year is a leap year. The days that not every month has are left to time.Parse.
	if highest > 9 || year < 1970 || year > 2099 || month < 1 || month > 12 || day < 1 || day > 28 && month == 2 || day > 30 || hour > 23 || minute > 59 || second > 59 {
		return t, false
	}
	if month < 3 { // a year that starts in March ends with its leap day
		year, month = year-1, month+12
	}
	days := (year-1968)*1461/4 + (153*(month-3)+2)/5 + day - 672
	return time.Unix(((days*24+hour)*60+minute)*60+second, 0).UTC(), true
}
