package order

import (
	"bytes"
	"database/sql/driver"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
)

// UnmarshalJSON reads a string as [Amount.UnmarshalText] does, or a number, exactly: it never passes through a float.
// A number with an exponent has the limits of [ParseAmount]. A null changes nothing.
func (a *Amount) UnmarshalJSON(data []byte) error {
	switch {
	case string(data) == "null":
		return nil
	case bytes.HasPrefix(data, []byte(`"`)):
		var text string
		if err := json.Unmarshal(data, &text); err != nil {
			return err
		}
		return a.UnmarshalText([]byte(text))
	case !bytes.ContainsAny(data, "eE"):
		return a.UnmarshalText(data)
	}
	parsed, err := ParseAmount(string(data))
	if err == nil {
		*a = parsed
	}
	return err
}

// Value gives database/sql what [Amount.String] prints, which a numeric or decimal column takes exactly.
func (a Amount) Value() (driver.Value, error) { return a.String(), nil }

// Scan reads a numeric, decimal, integer or text column for database/sql. It refuses a float, which may already be
// inexact, and NULL: scan a column that can be NULL into a sql.Null[Amount].
func (a *Amount) Scan(column any) error {
	switch column := column.(type) {
	case string:
		return a.UnmarshalText([]byte(column))
	case []byte:
		return a.UnmarshalText(column)
	case int64:
		return a.UnmarshalText(strconv.AppendInt(nil, column, 10))
	case nil:
		return errors.New("NULL is not an amount: scan into a sql.Null[order.Amount]")
	}
	return fmt.Errorf("a %T is not an exact amount: cast the column to numeric or to text", column)
}

// bigMark stands in the binary form where a small amount has its scale.
const bigMark = 0xff

// AppendBinary appends a compact form of the amount, which is the same for equal amounts. It never fails.
func (a Amount) AppendBinary(dst []byte) ([]byte, error) {
	if a.big != nil {
		return a.append(append(dst, bigMark)), nil
	}
	return binary.AppendVarint(append(dst, a.scale), a.units), nil
}

// UnmarshalBinary reads what [Amount.AppendBinary] appends.
func (a *Amount) UnmarshalBinary(data []byte) error {
	if len(data) > 0 && data[0] == bigMark {
		return a.UnmarshalText(data[1:])
	}
	if len(data) > 1 && data[0] <= smallDigits {
		if units, size := binary.Varint(data[1:]); size == len(data)-1 && -smallLimit < units && units < smallLimit {
			*a = small(units, data[0])
			return nil
		}
	}
	return errors.New("the bytes are not an amount")
}
