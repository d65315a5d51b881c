// Package datetime reads dates and times as people and programs write them.
package datetime

import (
	"errors"
	"strings"
	"time"
)

// Orders is a set of orders of day, month and year.
type Orders uint8

// The orders.
const (
	DMY Orders = 1 << iota
	MDY
	YMD

	AnyOrder = DMY | MDY | YMD
)

var (
	// ErrNoTime says that a text has no reading.
	ErrNoTime = errors.New("is not a time")
	// ErrAmbiguous says that a date has several readings.
	ErrAmbiguous = errors.New("does not show which number is the day")
)

// Stamp is a time as it was written.
type Stamp struct {
	date                        [3]int
	fixed                       bool // date is year, month and day, whatever the column's order
	longYear                    bool // the last number is a whole year
	hour, minute, second, nanos int
	zone                        *time.Location
}

// Zoned reports whether the time names its zone.
func (s *Stamp) Zoned() bool { return s.zone != nil }

// Possible returns the orders under which the date exists. It is all of them if the date shows its own order, or is
// no date in any, so that a column's orders are those that all its cells have in common.
func (s *Stamp) Possible() (possible Orders) {
	for order := DMY; order <= YMD; order <<= 1 {
		if _, ok := s.day(order); ok {
			possible |= order
		}
	}
	if possible == 0 {
		return AnyOrder
	}
	return possible
}

func (s *Stamp) day(order Orders) (ymd [3]int, ok bool) {
	switch d := s.date; {
	case s.fixed:
		ymd = d
	case order == DMY:
		ymd = [3]int{d[2], d[1], d[0]}
	case order == MDY:
		ymd = [3]int{d[2], d[0], d[1]}
	case !s.longYear:
		ymd = d
	}
	if ymd[0] < 100 { // as POSIX reads two digits
		ymd[0] = 1969 + (ymd[0]+31)%100
	}
	return ymd, 1 <= ymd[1] && ymd[1] <= 12 && 1 <= ymd[2] && ymd[0] > 1000 && ymd[0] < 9999 &&
		(ymd[2] <= 28 || ymd[2] <= time.Date(ymd[0], time.Month(ymd[1]+1), 0, 0, 0, 0, 0, time.UTC).Day())
}

// Time returns the moment, if the column's orders agree on it. The zone serves if the time names none.
func (s *Stamp) Time(orders Orders, zone *time.Location) (time.Time, error) {
	if s.fixed {
		orders = YMD
	} else if orders == 0 { // the column contradicts itself
		return time.Time{}, ErrAmbiguous
	}
	var date [3]int
	for order := DMY; order <= YMD; order <<= 1 {
		if orders&order == 0 {
			continue
		}
		if ymd, ok := s.day(order); ok && date[0] != 0 && ymd != date {
			return time.Time{}, ErrAmbiguous
		} else if ok {
			date = ymd
		}
	}
	if date[0] == 0 {
		return time.Time{}, ErrNoTime
	}
	if s.zone != nil {
		zone = s.zone
	}
	moment := time.Date(date[0], time.Month(date[1]), date[2], s.hour, s.minute, s.second, s.nanos, zone)
	// Where the clocks skip midnight, Date can answer with the evening before, which is another day's total.
	if s.hour == 0 && moment.Hour() == 23 {
		moment = moment.Add(time.Hour)
	}
	return moment, nil
}

// Parse reads a date, and then a time of day and a zone if they are there.
func Parse(text string) (Stamp, error) {
	if s, ok := usualStamp(text); ok {
		return s, nil
	}
	return scanStamp(text)
}

// usualStamp reads the form 2020-02-21 08:30:00.
func usualStamp(text string) (s Stamp, ok bool) {
	if len(text) != len(time.DateTime) || text[4] != '-' || text[7] != '-' || text[10] != ' ' || text[13] != ':' || text[16] != ':' {
		return s, false
	}
	var highest byte
	pair := func(i int) int {
		a, b := text[i]-'0', text[i+1]-'0'
		highest = max(highest, a, b)
		return int(10*a + b)
	}
	s = Stamp{date: [3]int{100*pair(0) + pair(2), pair(5), pair(8)}, fixed: true, hour: pair(11), minute: pair(14), second: pair(17)}
	return s, highest <= 9 && s.hour < 24 && s.minute < 60 && s.second < 60
}

func scanStamp(text string) (s Stamp, err error) {
	in := scanner(text)
	if !s.scanDate(&in) {
		return s, ErrNoTime
	}
	in.skip("日", ",", " ", "T", "at ")
	if in != "" && !s.scanClock(&in) || in != "" && !s.scanZone(&in) || in != "" {
		return s, ErrNoTime
	}
	return s, nil
}

func (s *Stamp) scanDate(in *scanner) bool {
	var digits [3]int
	named := -1
	for i := range s.date {
		if s.date[i], digits[i] = in.number(); digits[i] == 8 && i == 0 {
			s.date, s.fixed = [3]int{s.date[0] / 10000, s.date[0] / 100 % 100, s.date[0] % 100}, true
			return true
		} else if digits[i] == 0 {
			if s.date[i] = in.month(); s.date[i] == 0 || named >= 0 || i == 2 {
				return false
			}
			named = i
		}
		if i < 2 && !in.skip("-", "/", ".", "年", "月", ",", " ") {
			return false
		}
	}
	switch d := s.date; {
	case digits[0] == 4:
		s.fixed = true
	case named == 0:
		s.date, s.fixed = [3]int{d[2], d[0], d[1]}, true
	case named == 1:
		s.date, s.fixed = [3]int{d[2], d[1], d[0]}, true
	}
	s.longYear = digits[2] == 4
	return true
}

func (s *Stamp) scanClock(in *scanner) bool {
	am, pm := in.skip("上午"), in.skip("下午")
	in.skip(" ")
	var digits int
	if s.hour, digits = in.number(); digits == 6 {
		s.hour, s.minute, s.second = s.hour/10000, s.hour/100%100, s.hour%100
	} else if digits == 0 || !in.skip(":", "时") {
		return false
	} else if s.minute, digits = in.number(); digits == 0 {
		return false
	} else if in.skip(":", "分") {
		s.second, _ = in.number()
	}
	if in.skip(".", ",") {
		for s.nanos, digits = in.number(); digits < 9; digits++ {
			s.nanos *= 10
		}
	}
	if *in != "" {
		in.skip("秒", " ", "\u202f")
		am, pm = in.skip("AM", "am") || am, in.skip("PM", "pm") || pm
		in.skip(" ")
	}
	if am && s.hour == 12 {
		s.hour = 0
	} else if pm && s.hour < 12 {
		s.hour += 12
	}
	return s.hour < 24 && s.minute < 60 && s.second < 60
}

func (s *Stamp) scanZone(in *scanner) (ok bool) {
	s.zone, ok = Offset(string(*in))
	*in = ""
	return ok
}

// Offset reads a zone such as Z, UTC, +08:00, -0500 or GMT+8.
func Offset(text string) (*time.Location, bool) {
	in := scanner(text)
	if in.skip("Z", "UTC", "GMT") && in == "" {
		return time.UTC, true
	}
	sign := 1
	if in.skip("-") {
		sign = -1
	} else if !in.skip("+") {
		return nil, false
	}
	hours, digits := in.number()
	var minutes int
	if digits == 4 {
		hours, minutes = hours/100, hours%100
	} else if in.skip(":") {
		minutes, _ = in.number()
	}
	return time.FixedZone("", sign*(3600*hours+60*minutes)), digits > 0 && hours <= 14 && minutes < 60 && in == ""
}

// scanner is the text that is left to read.
type scanner string

// number reads up to nine digits.
func (in *scanner) number() (n, digits int) {
	for ; digits < min(9, len(*in)) && '0' <= (*in)[digits] && (*in)[digits] <= '9'; digits++ {
		n = 10*n + int((*in)[digits]-'0')
	}
	*in = (*in)[digits:]
	return n, digits
}

// skip passes each of the words that comes next, in their order, and reports whether any did.
func (in *scanner) skip(words ...string) (found bool) {
	for _, word := range words {
		if *in == "" || '0' <= (*in)[0] && (*in)[0] <= '9' {
			break
		}
		if (*in)[0] == word[0] && strings.HasPrefix(string(*in), word) {
			*in, found = (*in)[len(word):], true
		}
	}
	return found
}

// month reads an English month's name, or returns 0.
func (in *scanner) month() int {
	for month := time.January; month <= time.December; month++ {
		for _, name := range []string{month.String(), month.String()[:3]} {
			if len(*in) >= len(name) && strings.EqualFold(string((*in)[:len(name)]), name) {
				*in = (*in)[len(name):]
				return int(month)
			}
		}
	}
	return 0
}
