package tally

// Field names one value of a row. Its bytes are its stored form: a kind, and for a user's own field the length of its
// name and the name. So a new field needs only a new constant, and no new format.
type Field string

// The built-in fields. Their numbers are stored, and must not change.
const (
	// These hold text.
	Address  Field = "\x01"
	Currency Field = "\x02"
	GoodsID  Field = "\x03"
	// Skip holds nothing. A row that has it is remembered, but does not count.
	Skip Field = "\x04"
	// CreatedAt holds a time.
	CreatedAt Field = "\x05"
	// Line holds the cells of one of an order's own lines, and is there once for each.
	Line Field = "\x06"
	// Joined holds nothing. It is the first cell of an order that has joins.
	Joined Field = "\x07"

	// LineID holds text. It tells an item from the others of its order.
	LineID Field = "\x08"

	// These hold amounts.
	Total    Field = "\x10"
	Paid     Field = "\x11"
	Refund   Field = "\x12"
	Cost     Field = "\x13"
	Quantity Field = "\x14"
	rowCount Field = "\x15" // of the joined rows that a summary stands for
)

// lastBuiltIn is the highest number of a built-in field.
const lastBuiltIn = 0x15

// The kinds from kindLabel on are followed by a name.
const (
	kindLabel     = 0x20
	kindAmount    = 0x21
	kindReference = 0x22
	kindCondition = 0x23
)

// MaxNameBytes is the longest name of a user's own field.
const MaxNameBytes = 63

// Label returns the field of a user's own text.
func Label(name string) Field { return named(kindLabel, name) }

// Amount returns the field of a user's own amount.
func Amount(name string) Field { return named(kindAmount, name) }

// Reference returns the field that holds the key of the row which an order names in a lookup.
func Reference(lookup Section) Field { return Field([]byte{kindReference, 1, byte(lookup)}) }

// Condition returns the field that holds the outcome of one of an order's conditions on its joined rows.
func Condition(number int) Field { return Field([]byte{kindCondition, 1, byte(number)}) }

func named(kind byte, name string) Field { return Field([]byte{kind, byte(len(name))}) + Field(name) }

func holdsAmount(kind byte) bool { return Total[0] <= kind && kind < kindLabel || kind == kindAmount }

// HoldsAmount reports whether the field's values are amounts.
func (f Field) HoldsAmount() bool { return holdsAmount(f[0]) }

// IsCondition reports whether Condition has returned the field.
func (f Field) IsCondition() bool { return f[0] == kindCondition }

// Name returns what users call the field, or "" if they never see it.
func (f Field) Name() string {
	if f[0] == kindLabel || f[0] == kindAmount {
		return string(f[2:])
	}
	for _, fields := range []map[string]Field{textFields, amountFields, {"created-at": CreatedAt}} {
		for name, field := range fields {
			if field == f {
				return name
			}
		}
	}
	return ""
}
