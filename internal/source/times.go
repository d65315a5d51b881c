package source

import (
	"bytes"
	"math"
	"strconv"
	"time"

	"github.com/ordertally/ordertally/internal/cell"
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
		return t
	}
	if len(text) > len(time.DateTime) && t.UnmarshalText(text) == nil {
		return t
	}
	stamp, err := cell.ParseStamp(string(text))
	if err == nil {
		t, err = stamp.Time(cell.AnyOrder, p.zoneOf(!bytes.Contains(text, []byte(":"))))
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
	whole, fraction, _ := bytes.Cut(text, []byte("."))
	n, err := strconv.ParseInt(string(whole), 10, 64)
	if t = clock.Time(n); err == nil && fraction != nil {
		var part float64
		part, err = strconv.ParseFloat("0."+string(fraction), 64)
		t = t.Add(time.Duration(math.Copysign(part, float64(n)) * float64(clock.Unit)))
	}
	if p.Timezone != "" || clock.Unit == plain.Day {
		t = time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), p.zoneOf(clock.Unit == plain.Day))
	}
	return t, err == nil
}
