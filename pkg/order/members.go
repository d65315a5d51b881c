package order

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"unicode/utf8"
)

// field is a member name that some message knows.
type field uint8

const (
	fieldOrderID field = iota
	fieldTotal
	fieldAddress
	fieldPaid
	fieldRefund
	fieldCurrency
	fieldCreatedAt
	fieldPaidAt
	fieldUpdatedAt
	fieldDeleted
	fieldGoodsID
	fieldCost
	fieldOrders
	fieldUnknown
)

var fieldNames = [fieldUnknown]string{
	"orderId", "total", "address", "paid", "refund", "currency", "createdAt", "paidAt", "updatedAt", "deleted",
	"goodsId", "cost", "orders",
}

func (f field) String() string { return fieldNames[f] }

// fieldNamed matches exactly: encoding/json's struct decoding ignores case, so an unknown "Total" would replace "total".
func fieldNamed(name []byte) field {
	switch string(name) {
	case "orderId":
		return fieldOrderID
	case "total":
		return fieldTotal
	case "address":
		return fieldAddress
	case "paid":
		return fieldPaid
	case "refund":
		return fieldRefund
	case "currency":
		return fieldCurrency
	case "createdAt":
		return fieldCreatedAt
	case "paidAt":
		return fieldPaidAt
	case "updatedAt":
		return fieldUpdatedAt
	case "deleted":
		return fieldDeleted
	case "goodsId":
		return fieldGoodsID
	case "cost":
		return fieldCost
	case "orders":
		return fieldOrders
	}
	return fieldUnknown
}

// members holds the raw JSON of a message's known members, and the first error met in reading them.
type members struct {
	raw      [fieldUnknown + 1][]byte
	repeated [fieldUnknown + 1]bool
	escaped  bool // some string may hold an escape
	err      error
}

func (m *members) split(data []byte) error {
	if len(data) > MaxMessageBytes {
		return fmt.Errorf("the message is larger than %d bytes", MaxMessageBytes)
	}
	if m.splitFlat(data) {
		return nil
	}
	*m = members{}
	return m.splitGeneral(data)
}

func (m *members) set(name, value []byte) {
	f := fieldNamed(name)
	m.repeated[f] = m.raw[f] != nil
	m.raw[f] = value
}

func (m *members) splitGeneral(data []byte) error {
	m.escaped = true
	if !utf8.Valid(data) {
		return errors.New("the message is not valid UTF-8")
	}
	if err := json.Unmarshal(data, new(json.RawMessage)); err != nil {
		return fmt.Errorf("the message is not JSON: %w", err)
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	if open, _ := decoder.Token(); open != json.Delim('{') {
		return errors.New("the message is not a JSON object")
	}
	for decoder.More() {
		token, err := decoder.Token()
		var value json.RawMessage
		if err == nil {
			err = decoder.Decode(&value)
		}
		if err != nil {
			return fmt.Errorf("the message is not JSON: %w", err)
		}
		name, _ := token.(string)
		m.set([]byte(name), value)
	}
	return nil
}

// plainByte marks the bytes that stand for themselves in a JSON string.
var plainByte = func() (plain [256]bool) {
	for c := range plain {
		plain[c] = c >= ' ' && c != '"' && c != '\\'
	}
	return plain
}()

// splitFlat splits the usual message: one object of strings without escapes, plain numbers, true, false and null.
// It returns false for anything else, valid or not, and leaves that to splitGeneral.
func (m *members) splitFlat(data []byte) bool {
	if len(data) == 0 || data[0] != '{' {
		return false
	}
	for i := 1; ; i++ {
		start := skipSpaces(data, i)
		end := endOfString(data, start)
		if end < 0 || end == len(data) || data[end] != ':' {
			return false
		}
		name := data[start+1 : end-1]
		start = skipSpaces(data, end+1)
		if i = endOfString(data, start); i < 0 {
			i = endOfLiteral(data, start)
		}
		if i < 0 || i == len(data) {
			return false
		}
		m.set(name, data[start:i])
		if data[i] != ',' {
			return data[i] == '}' && i+1 == len(data)
		}
	}
}

func skipSpaces(data []byte, i int) int {
	for i < len(data) && data[i] == ' ' {
		i++
	}
	return i
}

// endOfString returns the index after the plain string that starts at start, or -1.
func endOfString(data []byte, start int) int {
	if start == len(data) || data[start] != '"' {
		return -1
	}
	var bits byte
	for i := start + 1; i < len(data); i++ {
		c := data[i]
		if !plainByte[c] {
			if c != '"' || bits >= utf8.RuneSelf && !utf8.Valid(data[start:i]) {
				return -1
			}
			return i + 1
		}
		bits |= c
	}
	return -1
}

// endOfLiteral returns the index after the true, false, null or number without an exponent at i, or -1.
func endOfLiteral(data []byte, i int) int {
	for _, word := range [...]string{"true", "false", "null"} {
		if len(data)-i >= len(word) && string(data[i:i+len(word)]) == word {
			return i + len(word)
		}
	}
	if i < len(data) && data[i] == '-' {
		i++
	}
	end := skipDigits(data, i)
	if end == i || data[i] == '0' && end > i+1 {
		return -1
	}
	if end < len(data) && data[end] == '.' {
		if i, end = end+1, skipDigits(data, end+1); end == i {
			return -1
		}
	}
	return end
}

func skipDigits(data []byte, i int) int {
	for i < len(data) && '0' <= data[i] && data[i] <= '9' {
		i++
	}
	return i
}
