package tally

import (
	"fmt"
	"time"
)

// period appends the name of the period that a time is in. The time is a wall clock's, kept as if it were UTC, and the
// offset is that clock's from UTC in seconds.
type period func(dst []byte, wall time.Time, offset int64) []byte

var periods = map[string]period{
	// The offset tells apart the two hours that have one name when the clocks go back.
	"hour": func(dst []byte, wall time.Time, offset int64) []byte {
		dst = wall.AppendFormat(dst, "2006-01-02T15:00")
		return wall.In(time.FixedZone("", int(offset))).AppendFormat(dst, "-07:00")
	},
	"day": func(dst []byte, wall time.Time, _ int64) []byte { return appendDate(dst, wall) },
	"week": func(dst []byte, wall time.Time, _ int64) []byte {
		year, week := wall.ISOWeek()
		return fmt.Appendf(dst, "%04d-W%02d", year, week)
	},
	"month": func(dst []byte, wall time.Time, _ int64) []byte {
		return appendDate(dst, wall)[:len(dst)+len("2006-01")]
	},
	"year": func(dst []byte, wall time.Time, _ int64) []byte { return appendDate(dst, wall)[:len(dst)+len("2006")] },
}

// appendDate is several times faster than Time.AppendFormat.
func appendDate(dst []byte, wall time.Time) []byte {
	year, month, day := wall.Date()
	digit := func(n int) byte { return byte('0' + n%10) }
	return append(dst, digit(year/1000), digit(year/100), digit(year/10), digit(year), '-', digit(int(month)/10), digit(int(month)), '-', digit(day/10), digit(day))
}

// append appends the period of a created time, or None if there is no time or it is outside the years 0 to 9999.
func (p period) append(dst []byte, created time.Time, offset int64) []byte {
	const first, last = -62167219200, 253402300799
	if seconds := created.Unix() + offset; !created.IsZero() && first <= seconds && seconds <= last {
		return p(dst, time.Unix(seconds, 0).UTC(), offset)
	}
	return append(dst, None...)
}
