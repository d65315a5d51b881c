package order

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ordertally/ordertally/internal/jsonscan"
)

const maxNameBytes = 48

// ValidName reports whether a label or an amount can have that name: up to 48 small letters, digits, '-' and '_', with a
// letter first.
func ValidName(name string) bool {
	for i := range len(name) {
		if c := name[i]; c-'a' > 'z'-'a' && (i == 0 || c-'0' > 9 && c != '-' && c != '_') {
			return false
		}
	}
	return name != "" && len(name) <= maxNameBytes
}

// NormalizeLabel returns a label's value as the pipeline groups by it.
func NormalizeLabel(value string) (string, error) { return normalize("label", value, MaxTextBytes) }

func checkName(name string) error {
	if ValidName(name) {
		return nil
	}
	return fmt.Errorf("%s cannot name a label or an amount: use up to %d small letters, digits, '-' and '_', with a letter first", quote(name), maxNameBytes)
}

// normalizeOwn leaves the caller's maps as they are.
func normalizeOwn(labels map[string]string, amounts map[string]Amount) (map[string]string, map[string]Amount, error) {
	if len(labels)+len(amounts) > MaxLabels {
		return nil, nil, fmt.Errorf("there can be at most %d labels and amounts, and there are %d", MaxLabels, len(labels)+len(amounts))
	}
	normal, copied := labels, false
	for name, value := range labels {
		text, err := normalize(name, value, MaxTextBytes)
		if err = firstError(checkName(name), err); err != nil {
			return nil, nil, err
		}
		if text != value && !copied {
			normal, copied = maps.Clone(labels), true
		}
		if text != value {
			normal[name] = text
		}
	}
	for name, amount := range amounts {
		if err := firstError(checkName(name), checkAmount(name, amount)); err != nil {
			return nil, nil, err
		}
	}
	return normal, amounts, nil
}

// Unread says why [Order.UnmarshalJSON] has left out some labels, amounts or quantities, or is nil. That is no error of
// its own, since a producer may use those names for something else. A pipeline whose tallies use them refuses the order.
func (o Order) Unread() error { return o.unread }

// Unread is as [Order.Unread], and also covers the LineID.
func (it Item) Unread() error { return it.unread }

// own is the members of a message that only a pipeline's own tallies read.
type own struct {
	lineID   string
	quantity Amount
	labels   map[string]string
	amounts  map[string]Amount
}

// own reads them, or gives none and the reason. It is called last, and leaves the verdict on the other members as it is.
func (m *members) own(isLine bool) (read own, unread error) {
	if v := &m.values; v[fieldLabels].Raw == nil && v[fieldAmounts].Raw == nil && v[fieldQuantity].Raw == nil && v[fieldLineID].Raw == nil {
		return read, nil
	}
	err, used := m.err, m.used
	m.err, m.used = nil, 0
	if isLine {
		read.lineID, read.quantity = m.id(fieldLineID), m.amount(fieldQuantity)
	}
	if m.has(fieldLabels) {
		read.labels = named(m, fieldLabels, m.label)
	}
	if m.has(fieldAmounts) {
		read.amounts = named(m, fieldAmounts, m.amount)
	}
	if unread = m.verdict(); unread == nil && len(read.labels)+len(read.amounts) > 0 {
		read.labels, read.amounts, unread = normalizeOwn(read.labels, read.amounts)
	}
	if unread == nil && isLine {
		read.lineID, unread = normalize("lineId", read.lineID, MaxIDBytes)
	}
	m.err, m.used = err, used
	if unread = firstError(unread, checkAmount("quantity", read.quantity)); unread != nil {
		return own{}, unread
	}
	return read, nil
}

// named reads an object's members, under their names in small letters. One that is null is left out.
func named[T string | Amount](m *members, f field, read func(field) T) map[string]T {
	object, values := m.values[f], map[string]T{}
	if !object.IsObject() {
		m.wrong(f, "an object")
	}
	for written, value := range object.Members {
		name := strings.ToLower(string(written))
		if _, twice := values[name]; twice {
			m.fail(f, fmt.Errorf("has %s twice", quote(name)))
		}
		if m.values[f] = value; !value.Null() && m.err == nil {
			if values[name] = read(f); m.err != nil {
				m.err = fmt.Errorf("%s in %w", quote(name), m.err)
			}
		}
	}
	return values
}

// label takes a number, true or false for its text.
func (m *members) label(f field) string {
	if v := m.values[f]; !v.IsString() && !v.IsObject() && !v.IsArray() {
		return string(v.Raw)
	}
	return m.text(f)
}

func appendOwn(dst []byte, quantity Amount, labels map[string]string, amounts map[string]Amount) []byte {
	if !quantity.IsZero() {
		dst = appendAmount(dst, `,"quantity":`, quantity)
	}
	if len(labels) > 0 {
		dst = appendNamed(append(dst, `,"labels":`...), labels, appendText)
	}
	if len(amounts) > 0 {
		dst = appendNamed(append(dst, `,"amounts":`...), amounts, appendAmount)
	}
	return dst
}

func appendNamed[T string | Amount](dst []byte, values map[string]T, appendValue func([]byte, string, T) []byte) []byte {
	for i, name := range slices.Sorted(maps.Keys(values)) {
		dst = appendValue(jsonscan.AppendString(append(dst, "{,"[min(i, 1)]), name), ":", values[name])
	}
	return append(dst, '}')
}
