package source

import (
	"bytes"
	"cmp"
	"errors"
	"strconv"
	"time"

	"github.com/shopspring/decimal"

	"github.com/ordertally/ordertally/internal/cell"
	"github.com/ordertally/ordertally/internal/datetime"
	"github.com/ordertally/ordertally/internal/jsonscan"
	"github.com/ordertally/ordertally/internal/source/plain"
	"github.com/ordertally/ordertally/internal/tally"
	"github.com/ordertally/ordertally/pkg/order"
)

func (r *values) time(f *field, kept tally.Field) (t time.Time) {
	p, text := r.pick(f, kept, false)
	if p == nil {
		return t
	}
	if t, ok := p.count(text); ok {
		r.zoneless = p.Timezone == "" && units[p.Unit] == plain.Day
		return t
	}
	if len(text) > len(time.DateTime) && t.UnmarshalText(text) == nil {
		if p.Timezone != "" && f.finder.encoding.ZoneAssumed(f.finder.root.Value, p.Value) {
			return onWallClock(t, p.zone)
		}
		return t
	}
	if p.IsObject() {
		t, err := p.dateTime(p.Value)
		if err != nil {
			r.wrong(f, p, err.Error())
		}
		return t
	}
	if len(text) == len(time.DateOnly+"Z") { // Debezium's IsoDate, which is a day and not a moment
		text = bytes.TrimSuffix(text, []byte("Z"))
	}
	stamp, err := cell.ParseStamp(string(text))
	if err == nil {
		isDate := !bytes.Contains(text, []byte(":"))
		r.zoneless = isDate && p.Timezone == "" && !stamp.Zoned()
		t, err = stamp.Time(cmp.Or(r.dateOrder, datetime.AnyOrder), p.zoneOf(isDate))
	}
	if err != nil && parseAmount(text, new(order.Amount)) {
		r.wrong(f, p, "is a number: give its unit (s, ms, us, ns or days)")
	} else if err != nil {
		r.wrong(f, p, err.Error())
	}
	return t
}

func (p *place) zoneOf(isDate bool) *time.Location {
	if isDate {
		return p.dateZone
	}
	return p.zone
}

// count reads a time that is a number of the place's units. A date, or a number with a timezone, is a wall clock's.
func (p *place) count(text []byte) (t time.Time, ok bool) {
	if p.Unit == "" {
		return t, false
	}
	clock := plain.Clock{Unit: units[p.Unit]}
	if n, err := strconv.ParseInt(string(text), 10, 64); err == nil {
		t = clock.Time(n)
	} else if n, ok := parseNumber(text); ok && n.BigInt().IsInt64() {
		fraction := n.Sub(n.Truncate(0)).Mul(decimal.NewFromInt(int64(clock.Unit)))
		t = clock.Time(n.IntPart()).Add(time.Duration(fraction.IntPart()))
	} else {
		return t, false
	}
	if p.Timezone != "" || clock.Unit == plain.Day {
		t = onWallClock(t, p.zoneOf(clock.Unit == plain.Day))
	}
	return t, true
}

// onWallClock returns the moment at which a zone's clocks show what t does.
func onWallClock(t time.Time, zone *time.Location) time.Time {
	moment := time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), zone)
	if t.Hour() == 0 && moment.Hour() == 23 { // the clocks skip that midnight, and Date has answered with the day before
		return moment.Add(time.Hour)
	}
	return moment
}

// dateTime reads a google.type.DateTime, as Protobuf's decoder writes it.
func (p *place) dateTime(v jsonscan.Value) (t time.Time, err error) {
	number := func(v jsonscan.Value, name string) int {
		n, parseErr := strconv.Atoi(v.Member(name).String())
		err = cmp.Or(err, parseErr)
		return n
	}
	zone := p.zone
	if offset := v.Member("utc_offset"); !offset.Null() {
		zone = time.FixedZone("", number(offset, "seconds"))
	} else if named := v.Member("time_zone"); !named.Null() {
		zone, err = cell.Zone(named.Member("id").String())
	}
	year, month, day := number(v, "year"), time.Month(number(v, "month")), number(v, "day")
	t = time.Date(year, month, day, number(v, "hours"), number(v, "minutes"), number(v, "seconds"), number(v, "nanos"), time.UTC)
	if err != nil || year == 0 || t.Month() != month {
		return time.Time{}, errors.New("is not a time")
	}
	return onWallClock(t, zone), nil
}
