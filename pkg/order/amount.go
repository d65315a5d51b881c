package order

import (
	"cmp"
	"fmt"
	"math/bits"
	"regexp"
	"strconv"
	"strings"

	"github.com/shopspring/decimal"
)

// Amount is an exact sum of money. The zero value is 0. Compare amounts with [Amount.Cmp].
type Amount struct {
	_ [0]func() // == would compare the pointer

	// The value is units / 10^scale, with no trailing zero in the fraction, or *big where 18 digits cannot hold it.
	units int64
	big   *decimal.Decimal
	scale uint8
}

const (
	smallDigits = 18
	smallLimit  = 1e18 // twice this still fits in an int64, so one addition cannot overflow

	maxAmountText = 100
)

var (
	powers = [...]int64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18}

	// The exponent is short because arithmetic on 1e9999 would build all of its digits.
	inputSyntax = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?0*\d{1,3})?$`)
	plainSyntax = regexp.MustCompile(`^-?\d+(\.\d+)?$`)
)

// ParseAmount reads an input amount such as "222.8", "-5" or "1.2E+3", within [MaxIntegerDigits] and
// [MaxFractionDigits].
func ParseAmount(text string) (Amount, error) {
	if a, ok := parseSmall(text); ok {
		return a, nil
	}
	return parseGeneral(text)
}

// MustAmount is [ParseAmount] for constants: it panics on an error.
func MustAmount(text string) Amount {
	a, err := ParseAmount(text)
	if err != nil {
		panic(err)
	}
	return a
}

// NewAmount returns d as an amount.
func NewAmount(d decimal.Decimal) Amount {
	if a, ok := parseSmall(d.String()); ok {
		return a
	}
	return Amount{big: &d}
}

func parseGeneral(text string) (Amount, error) {
	if len(text) > maxAmountText || !inputSyntax.MatchString(text) {
		return Amount{}, fmt.Errorf("%s is not an amount", quote(text))
	}
	d, err := decimal.NewFromString(text)
	if err != nil {
		return Amount{}, fmt.Errorf("%s is not an amount: %w", quote(text), err)
	}
	a := NewAmount(d)
	if err := a.Validate(); err != nil {
		return Amount{}, fmt.Errorf("%s %w", quote(text), err)
	}
	return a, nil
}

// parseSmall reads -?digits[.digits] of up to 18 digits, which nearly every amount is.
func parseSmall[T string | []byte](text T) (Amount, bool) {
	negative := len(text) > 0 && text[0] == '-'
	if negative {
		text = text[1:]
	}
	var units int64
	at, scale := 0, 0
	for ; at < len(text) && text[at]-'0' <= 9; at++ {
		units = units*10 + int64(text[at]-'0')
	}
	whole := at
	if at+1 < len(text) && text[at] == '.' {
		for at++; at < len(text) && text[at]-'0' <= 9; at++ {
			units = units*10 + int64(text[at]-'0')
		}
		scale = at - whole - 1
	}
	if whole == 0 || at < len(text) || whole+scale > smallDigits {
		return Amount{}, false
	}
	if negative {
		units = -units
	}
	return small(units, uint8(scale)), true
}

func small(units int64, scale uint8) Amount {
	for scale > 0 && units%10 == 0 {
		units /= 10
		scale--
	}
	return Amount{units: units, scale: scale}
}

// Validate fails if the amount has more digits than an input may. A sum may have any number.
func (a Amount) Validate() error {
	if a.big == nil {
		return nil
	}
	whole, fraction, _ := strings.Cut(a.big.Abs().String(), ".")
	if len(whole) > MaxIntegerDigits {
		return fmt.Errorf("has more than %d digits before the point", MaxIntegerDigits)
	}
	if len(fraction) > MaxFractionDigits {
		return fmt.Errorf("has more than %d digits after the point", MaxFractionDigits)
	}
	return nil
}

// Decimal returns the amount as a decimal.
func (a Amount) Decimal() decimal.Decimal {
	if a.big != nil {
		return *a.big
	}
	return decimal.New(a.units, -int32(a.scale))
}

// aligned returns both amounts in units of one scale, if they stay small there.
func aligned(a, b Amount) (x, y int64, scale uint8, ok bool) {
	if a.big != nil || b.big != nil {
		return 0, 0, 0, false
	}
	if a.scale == b.scale {
		return a.units, b.units, a.scale, true
	} else if a.scale < b.scale {
		y, x, scale, ok = aligned(b, a)
		return x, y, scale, ok
	}
	shift := a.scale - b.scale
	if limit := powers[smallDigits-shift]; b.units >= limit || b.units <= -limit {
		return 0, 0, 0, false
	}
	return a.units, b.units * powers[shift], a.scale, true
}

// Add returns a + b. Sums have no limit.
func (a Amount) Add(b Amount) Amount {
	if x, y, scale, ok := aligned(a, b); ok && -smallLimit < x+y && x+y < smallLimit {
		return small(x+y, scale)
	}
	return NewAmount(a.Decimal().Add(b.Decimal()))
}

// Sub returns a - b.
func (a Amount) Sub(b Amount) Amount {
	if b.big != nil {
		return NewAmount(a.Decimal().Sub(*b.big))
	}
	b.units = -b.units
	return a.Add(b)
}

// Mul returns a × b, exactly.
func (a Amount) Mul(b Amount) Amount {
	high, low := bits.Mul64(uint64(max(a.units, -a.units)), uint64(max(b.units, -b.units)))
	if a.big == nil && b.big == nil && high == 0 && low < smallLimit && a.scale+b.scale < smallDigits {
		return small(a.units*b.units, a.scale+b.scale)
	}
	return NewAmount(a.Decimal().Mul(b.Decimal()))
}

// Cmp returns -1, 0 or 1 as a is less than, equal to or greater than b.
func (a Amount) Cmp(b Amount) int {
	if x, y, _, ok := aligned(a, b); ok {
		return cmp.Compare(x, y)
	}
	return a.Decimal().Cmp(b.Decimal())
}

// IsZero reports whether the amount is 0.
func (a Amount) IsZero() bool { return a.big == nil && a.units == 0 }

// String prints the amount with no exponent and no trailing zeros.
func (a Amount) String() string { return string(a.append(nil)) }

// AppendText appends what [Amount.String] prints. It never fails.
func (a Amount) AppendText(dst []byte) ([]byte, error) { return a.append(dst), nil }

// MarshalText returns what [Amount.String] prints, so an amount is a string in JSON.
func (a Amount) MarshalText() ([]byte, error) { return a.append(nil), nil }

// UnmarshalText reads what [Amount.String] prints, of any length.
func (a *Amount) UnmarshalText(text []byte) error {
	if parsed, ok := parseSmall(text); ok {
		*a = parsed
		return nil
	}
	if !plainSyntax.Match(text) {
		return fmt.Errorf("%s is not an amount", quote(string(text)))
	}
	d, err := decimal.NewFromString(string(text))
	if err != nil {
		return fmt.Errorf("%s is not an amount: %w", quote(string(text)), err)
	}
	*a = NewAmount(d)
	return nil
}

func (a Amount) append(dst []byte) []byte {
	if a.big != nil {
		return append(dst, a.big.String()...)
	}
	if a.units < 0 {
		dst = append(dst, '-')
	}
	// The digits are written from the last, which needs no division but by ten.
	var room [smallDigits + 2]byte
	at, point := len(room), len(room)-int(a.scale)
	for rest := uint64(max(a.units, -a.units)); rest > 0 || at >= point; rest /= 10 {
		if at == point && a.scale > 0 {
			at--
			room[at] = '.'
		}
		at--
		room[at] = '0' + byte(rest%10)
	}
	return append(dst, room[at:]...)
}

// quote shows a user's text in an error, cut so that a huge value cannot make a huge message.
func quote(text string) string {
	const most = 60
	if len(text) > most {
		return strconv.Quote(strings.ToValidUTF8(text[:most], "")) + "…"
	}
	return strconv.Quote(text)
}
