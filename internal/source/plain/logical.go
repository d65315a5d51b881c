package plain

import (
	"encoding/base64"
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/ordertally/ordertally/internal/jsonscan"
)

// Unavailable is what Debezium writes in place of a large value that an update did not change.
const Unavailable = "__debezium_unavailable_value"

// maxDecimalBytes and maxScale are far above any amount, and keep a false decimal from costing time.
const (
	maxDecimalBytes = 40
	maxScale        = 100
)

// AppendDecimal appends a big-endian two's complement integer over 10^scale, as a JSON number. One that is too large
// to be an amount becomes a string that says so.
func AppendDecimal(dst, unscaled []byte, scale int) []byte {
	switch {
	case string(unscaled) == Unavailable:
		return strconv.AppendQuote(dst, Unavailable)
	case len(unscaled) == 0 || len(unscaled) > maxDecimalBytes || max(scale, -scale) > maxScale:
		return fmt.Appendf(dst, `"(a decimal of %d bytes and scale %d)"`, len(unscaled), scale)
	}
	var room [24]byte
	digits := room[:0]
	if len(unscaled) <= 8 {
		n := int64(int8(unscaled[0]))
		for _, b := range unscaled[1:] {
			n = n<<8 | int64(b)
		}
		digits = strconv.AppendInt(digits, n, 10)
	} else {
		n := new(big.Int).SetBytes(unscaled)
		if unscaled[0] >= 0x80 {
			n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(unscaled))))
		}
		digits = []byte(n.String())
	}
	if digits[0] == '-' {
		dst, digits = append(dst, '-'), digits[1:]
	}
	switch whole := len(digits) - scale; {
	case scale == 0 || scale < 0 && digits[0] == '0':
		return append(dst, digits...)
	case scale < 0:
		return append(append(dst, digits...), strings.Repeat("0", -scale)...)
	case whole > 0:
		return append(append(append(dst, digits[:whole]...), '.'), digits[whole:]...)
	default:
		return append(append(append(dst, "0."...), strings.Repeat("0", -whole)...), digits...)
	}
}

// AppendBase64Decimal is AppendDecimal for the bytes as JSON holds them. It fails if they are not base64.
func AppendBase64Decimal(dst, text []byte, scale int) ([]byte, bool) {
	var room [32]byte
	unscaled, err := base64.StdEncoding.AppendDecode(room[:0], text)
	if err != nil {
		return dst, false
	}
	return AppendDecimal(dst, unscaled, scale), true
}

// AppendScaledDecimal is AppendDecimal for an object such as {"scale":2,"value":"F20="}. It fails on any other value.
func AppendScaledDecimal(dst []byte, object jsonscan.Value) ([]byte, bool) {
	value := object.Member("value")
	text, _ := value.Text(nil)
	scale, err := strconv.Atoi(string(object.Member("scale").Raw))
	if err != nil || !value.IsString() {
		return dst, false
	}
	return AppendBase64Decimal(dst, text, scale)
}

// Clock says what a number that stands for a time counts, from 1970.
type Clock struct {
	Unit  time.Duration // a day for a date
	Local bool          // it reads a wall clock, in a zone that it does not name

	// ZoneAssumed is for a type that holds both moments and wall clocks, as Kafka Connect's Timestamp does.
	ZoneAssumed bool
}

// Day is the unit of a date.
const Day = 24 * time.Hour

// isoTimestamp is text. Debezium writes it for a column that has no zone, and ends it with Z all the same.
const isoTimestamp = "io.debezium.time.IsoTimestamp"

// connectClocks holds the times of Kafka Connect and Debezium, by the name that their schemas give.
var connectClocks = map[string]Clock{
	"org.apache.kafka.connect.data.Timestamp": {Unit: time.Millisecond, ZoneAssumed: true},
	"org.apache.kafka.connect.data.Date":      {Unit: Day},
	"io.debezium.time.Date":                   {Unit: Day},
	"io.debezium.time.Timestamp":              {Unit: time.Millisecond, Local: true},
	"io.debezium.time.MicroTimestamp":         {Unit: time.Microsecond, Local: true},
	"io.debezium.time.NanoTimestamp":          {Unit: time.Nanosecond, Local: true},
}

// Time returns the moment that n stands for, taking a wall clock for UTC's. One beyond any calendar stays beyond it.
func (c Clock) Time(n int64) time.Time {
	if c.Unit >= time.Second {
		const far = 1 << 40
		return time.Unix(max(-far, min(n, far))*int64(c.Unit/time.Second), 0).UTC()
	}
	perSecond := int64(time.Second / c.Unit)
	return time.Unix(n/perSecond, n%perSecond*int64(c.Unit)).UTC()
}

// Append appends the time as a JSON string: a date, or RFC 3339, with no zone if it is local.
func (c Clock) Append(dst []byte, n int64) []byte {
	if c.Unit == Day {
		return append(c.Time(n).AppendFormat(append(dst, '"'), time.DateOnly), '"')
	}
	if dst = c.Time(n).AppendFormat(append(dst, '"'), time.RFC3339Nano); c.Local {
		dst = dst[:len(dst)-len("Z")]
	} else if c.ZoneAssumed {
		return append(dst, '"', assumed)
	}
	return append(dst, '"')
}
