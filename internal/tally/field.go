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

	// These hold amounts.
	Total    Field = "\x10"
	Paid     Field = "\x11"
	Refund   Field = "\x12"
	Cost     Field = "\x13"
	Quantity Field = "\x14"
)

// lastBuiltIn is the highest number of a built-in field.
const lastBuiltIn = 0x14

// The kinds from kindLabel on are followed by a name.
const (
	kindLabel  = 0x20
	kindAmount = 0x21
)

// MaxNameBytes is the longest name of a user's own field.
const MaxNameBytes = 63

// Label returns the field of a user's own text.
func Label(name string) Field { return named(kindLabel, name) }

// Amount returns the field of a user's own amount.
func Amount(name string) Field { return named(kindAmount, name) }

func named(kind byte, name string) Field { return Field([]byte{kind, byte(len(name))}) + Field(name) }

func holdsAmount(kind byte) bool { return Total[0] <= kind && kind < kindLabel || kind == kindAmount }
