package source

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/ordertally/ordertally/internal/jsonscan"
	"github.com/ordertally/ordertally/internal/source/plain"
)

// Spec is a source file: how the messages of the input topics become orders and items. A topic with no section is in
// the product's own JSON.
type Spec struct {
	Orders *Section `json:"orders,omitempty"`
	Items  *Section `json:"items,omitempty"`
	// Joins are further tables, by the names that the paths of Orders call them.
	Joins map[string]*Section `json:"joins,omitempty"`

	Name string `json:"-"` // of the file
}

// Section maps one topic, or the lines inside an order.
type Section struct {
	Topic    string           `json:"topic,omitempty"`
	Path     string           `json:"path,omitempty"` // of the lines
	Debezium bool             `json:"debezium,omitempty"`
	Key      string           `json:"key,omitempty"`    // "integer" for big-endian keys
	Fields   map[string][]Ref `json:"fields,omitempty"` // of each field's, the first that is not blank counts
	Labels   map[string][]Ref `json:"labels,omitempty"`
	Amounts  map[string][]Ref `json:"amounts,omitempty"`
	// A join has one of these: where its rows name their order, or where the order names the key of its row.
	OrderID []Ref    `json:"order-id,omitempty"`
	By      []Ref    `json:"by,omitempty"`
	Where   Match    `json:"where,omitempty"`
	Skip    Match    `json:"skip,omitempty"`
	Only    Match    `json:"only,omitempty"`
	Deleted Match    `json:"deleted,omitempty"`
	Lines   *Section `json:"lines,omitempty"`

	Mentions        []Mention `json:"-"`
	Line, TopicLine int       `json:"-"` // of its name in the file, and of its topic's
}

// Ref is a place in a message, and how to read it.
type Ref struct {
	Path     string         `json:"path,omitempty"`
	Parts    []string       `json:"parts,omitempty"` // in the place of Path: those of an id that is made of several
	Scale    int            `json:"scale,omitempty"`
	Scales   map[string]int `json:"scales,omitempty"` // for the currencies that differ
	Base64   bool           `json:"base64,omitempty"`
	Unit     string         `json:"unit,omitempty"`
	Timezone string         `json:"timezone,omitempty"`
	// Add and Subtract, in the place of Path, are the terms of an amount. Of each term's, the first that is not blank counts.
	Add      [][]Ref `json:"add,omitempty"`
	Subtract [][]Ref `json:"subtract,omitempty"`

	rank byte // among the tables that can give its field; 0 if only the order's own can
}

// Match is conditions, each of which holds for a message that has one of its values at its path. A condition's key is
// that path, or a JSON array of several, of which the first that a message has counts.
type Match map[string][]string

// PathsOf returns the paths of a condition's key.
func PathsOf(key string) (paths []string) {
	if !strings.HasPrefix(key, "[") || json.Unmarshal([]byte(key), &paths) != nil {
		return []string{key}
	}
	return paths
}

// Paths returns the path, the parts, or the paths of the terms.
func (r Ref) Paths() []string {
	switch {
	case r.Parts != nil:
		return r.Parts
	case r.isSum():
		return pathsOf(slices.Concat(slices.Concat(r.Add, r.Subtract)...))
	}
	return []string{r.Path}
}

func (r Ref) isSum() bool { return r.Add != nil || r.Subtract != nil }

func pathsOf(refs []Ref) (paths []string) {
	for _, ref := range refs {
		paths = append(paths, ref.Paths()...)
	}
	return paths
}

// Mention is where the file names the paths that a setting takes its value from.
type Mention struct {
	Setting  string
	Paths    []string
	Line     int
	Required bool
}

// The fields have the names of `ingest --column`.
var (
	amountFields = []string{"total", "paid", "refund", "cost", "unit-price", "quantity"}
	timeFields   = []string{"created-at", "paid-at", "updated-at"}
	lineFields   = []string{"goods-id", "cost", "unit-price", "quantity"}

	units = map[string]time.Duration{"s": time.Second, "ms": time.Millisecond, "us": time.Microsecond, "ns": time.Nanosecond, "days": plain.Day}
)

// String returns the file in one form, whatever its layout and comments were. Parse reads it.
func (s *Spec) String() string {
	text, _ := json.Marshal(s) // strings and numbers always marshal
	return string(text)
}

// In reports whether a message has one of the paths, if only as null.
func (m Mention) In(message jsonscan.Value) bool {
	return slices.ContainsFunc(m.Paths, func(path string) bool { return Lookup(message, path).Raw != nil })
}

// Section returns the section of the items topic or of the orders topic, or nil. The file itself may be nil.
func (s *Spec) Section(items bool) *Section {
	switch {
	case s == nil:
		return nil
	case items:
		return s.Items
	}
	return s.Orders
}

// ItemsInput returns the place among the pipeline's inputs of the topic that the items are read from. The file may be nil.
func (s *Spec) ItemsInput() int {
	if s != nil && s.Orders != nil && s.Items != nil && s.Items.Topic != "" && s.Items.Topic == s.Orders.Topic {
		return OrdersInput
	}
	return ItemsInput
}
