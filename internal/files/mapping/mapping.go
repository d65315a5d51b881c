// Package mapping says which column of a table holds each field. It takes a column unasked only if its name is known and
// nothing in the file speaks against it. Otherwise it returns a Question, and proposes nothing.
package mapping

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/ordertally/ordertally/internal/cell"
	"github.com/ordertally/ordertally/internal/field"
	"github.com/ordertally/ordertally/internal/files/rows"
	"github.com/ordertally/ordertally/internal/files/shape"
)

// None stands for no column.
const None = -1

// Mapping says which column holds each field.
type Mapping struct {
	References
	At        [field.Count]int
	GoodsName int // stands in where the goods id is blank
	Pieces    int // the quantity, even where the cost does not need it
	Filters   []Filter
	// Layout is the known layout that it follows, if any, and DiscountAs what that says of the discounts.
	Layout, DiscountAs string

	// The whole table must bear out two things that its first rows cannot show. A bare price is the cost only while the
	// quantity in Unsure is 1, and prices times quantities are the total only while the Discounts are all 0.
	Unsure    int
	Discounts []int

	TotalChosen bool
	Warnings    []string
	// Optional asks for the fields without which the table gives only one of the two results.
	Optional []*Question

	addressless bool // it holds orders though it has no address
}

// Has reports whether a field has a column.
func (m *Mapping) Has(f field.Field) bool { return m.At[f] != None }

// HasCost reports whether lines have a cost.
func (m *Mapping) HasCost() bool { return m.Has(field.Cost) || m.Has(field.UnitPrice) }

// YieldsItems reports whether rows are items.
func (m *Mapping) YieldsItems() bool { return m.Has(field.GoodsID) && m.HasCost() }

// YieldsOrders reports whether rows are orders, or their lines.
func (m *Mapping) YieldsOrders() bool { return m.Has(field.Address) || m.addressless }

// SumsLines reports whether an order's total is the sum of its lines.
func (m *Mapping) SumsLines() bool { return m.YieldsOrders() && !m.Has(field.Total) }

// HoldsWholeOrders reports whether the table has both orders and their items.
func (m *Mapping) HoldsWholeOrders() bool { return m.YieldsOrders() && m.YieldsItems() }

// Money returns a column that has an amount in most rows.
func (m *Mapping) Money() int { return max(m.At[field.Total], m.At[field.Cost], m.At[field.UnitPrice]) }

// Given is what the user and the command have said.
type Given struct {
	Choices
	Mark    cell.DecimalMark // 0 to go by the evidence
	Layouts []string         // as in Purpose
	// NeedsNoAddress says that orders are tallied by something else, and ItemsMakeOrders that they are even if they have goods.
	NeedsNoAddress, ItemsMakeOrders bool
	// HasVersions says that an id may come again with another total.
	HasVersions bool
}

// mapper chooses a table's columns.
type mapper struct {
	*Mapping
	*shape.Shape
	Given
	candidates [field.Kinds][]candidate
	chosen     [field.Kinds]bool // by the user, or by a known layout
	ties       []*Question

	names []string // the headers, as field.Spell spells them
	// What the sample shows: its records, the place of the first one of each record's order, and the columns' numbers.
	records      []rows.Row
	firstOfOrder []int
	parsed       map[int][]decimal.Decimal
}

type candidate struct{ column, rank, filled int }

// Choose maps a table's columns from its first rows. It returns what it has found even with a Question.
func Choose(table *shape.Shape, given Given) (Mapping, error) {
	mapping := Mapping{References: ReferencesOf(table.Headers), GoodsName: None, Unsure: None}
	m := mapper{Mapping: &mapping, Shape: table, Given: given, parsed: map[int][]decimal.Decimal{}}
	for _, header := range table.Headers {
		m.names = append(m.names, field.Spell(header))
	}
	m.takeChoices()
	m.applyLayout()
	m.TotalChosen, m.Pieces = m.chosen[field.Total], m.At[field.Quantity]
	m.gather()
	for _, f := range []field.Field{field.OrderID, field.GoodsID, field.Address, field.Currency} {
		m.pick(f, f)
	}
	m.addressless = !m.Has(field.Address) && given.NeedsNoAddress && (given.ItemsMakeOrders || !m.Has(field.GoodsID))
	m.pickMoney()
	if m.Has(field.Quantity) {
		m.Pieces = m.At[field.Quantity]
	} else if !m.chosen[field.Quantity] && len(m.candidates[field.Quantity]) == 1 {
		m.Pieces = m.first(field.Quantity)
	}
	for _, f := range []field.Field{field.Total, field.Paid, field.Refund, field.CreatedAt, field.PaidAt, field.UpdatedAt} {
		if m.YieldsOrders() || !m.HasCost() {
			m.pick(f, f)
		} else {
			m.At[f] = None
		}
	}
	m.findRecords()
	err := m.verdict()
	return mapping, err
}

func (m *mapper) takeChoices() {
	for f := range field.Count {
		m.At[f] = None
		if c := m.Columns[f]; c != nil {
			m.At[f] = c.In(m.Headers)
			c.Found = c.Found || c.IsNone()
			m.chosen[f] = m.Has(f) || c.IsNone()
		}
	}
	for _, c := range m.Choices.Filters {
		if index := c.In(m.Headers); index != None {
			m.Filters = append(m.Filters, Filter{c, index})
		}
	}
}

func (m *mapper) unused(column int) bool {
	return !slices.Contains(m.At[:], column) && column != m.GoodsName
}

func (m *mapper) dropped(row *rows.Row) bool {
	return slices.ContainsFunc(m.Filters, func(f Filter) bool { return f.Drops(row) })
}

// filled counts the sample's cells of a column that are not blank.
func (m *mapper) filled(column int) (n int) {
	for _, row := range m.Body() {
		if row.At(column).Text != "" && !m.dropped(&row) {
			n++
		}
	}
	return n
}

// findRecords picks the sample's rows that would be read, and groups them by order.
func (m *mapper) findRecords() {
	firsts, ids := map[string]int{}, m.At[field.OrderID]
	for _, row := range m.Body() {
		id := row.At(ids).Text
		if shape.IsRemark(&row) || m.Check(&row) != nil || m.dropped(&row) || ids != None && (m.IsSum(&row, ids) || id != "" && id == m.Headers[ids]) {
			continue
		}
		if _, seen := firsts[id]; !seen || id == "" {
			firsts[id] = len(m.records)
		}
		m.records, m.firstOfOrder = append(m.records, row), append(m.firstOfOrder, firsts[id])
	}
}

var mentionsQuantity = regexp.MustCompile(`qty|quantit|数量|數量|件数|menge|anzahl|cantidad|количеств|колво|jumlah|adet`)

// gather lists the columns that could hold each field, leaving out those that have been given another meaning.
func (m *mapper) gather() {
	lineitems := slices.ContainsFunc(m.names, func(name string) bool { return strings.HasPrefix(name, "lineitem") })
	for column, name := range m.names {
		if name == "name" && lineitems {
			name = "ordername"
		}
		meant, known := field.Of(name)
		if !known && mentionsQuantity.MatchString(name) {
			meant, known = field.Meaning{Field: field.LikeQuantity}, true
		} else if column < len(m.Positional) {
			meant, known = field.Meaning{Field: m.Positional[column]}, true
		}
		if known && m.unused(column) {
			m.candidates[meant.Field] = append(m.candidates[meant.Field], candidate{column, meant.Rank, m.filled(column)})
		}
	}
}

// pick gives a field the best of the candidates of some kinds, unless it has a column.
//
// For the address among Address (filled in 3 rows of 100), State and City (both full): Address has the best name, but
// is filled less than half as often as the fullest, so it loses with a warning. State and City are then equally good,
// which is a tie for the user to settle.
func (m *mapper) pick(f field.Field, kinds ...field.Field) {
	var all []candidate
	fullest := 0
	for _, kind := range kinds {
		for _, c := range m.candidates[kind] {
			all, fullest = append(all, c), max(fullest, c.filled)
		}
	}
	if m.chosen[f] || m.Has(f) || len(all) == 0 {
		return
	}
	slices.SortStableFunc(all, func(a, b candidate) int { return a.rank - b.rank })
	sparse := func(c candidate) bool { return 2*c.filled < fullest }
	named := all[max(0, slices.IndexFunc(all, sparse))] // the best of those that lose, if any do
	all = slices.DeleteFunc(all, sparse)
	best := all[0]
	m.At[f] = best.column
	if sparse(named) && f != field.GoodsID && (named.rank < best.rank || named.rank == best.rank && named.filled > 0 && slices.Contains(field.Amounts, f)) {
		m.warn("%s is %s, so %s is taken for the %s; if that is wrong, add %s", m.Label(named.column),
			[]string{"empty", "mostly blank"}[min(1, named.filled)], m.Label(best.column), f, m.Flag(f, named.column))
	}
	if len(all) > 1 && all[1].rank == best.rank {
		m.ties = append(m.ties, m.Which(f, fmt.Errorf("both %s and %s could be the %s", m.Label(best.column), m.Label(all[1].column), f), f != field.OrderID))
	} else if f == field.GoodsID && len(all) > 1 {
		m.GoodsName = all[1].column
	}
}

func (m *mapper) warn(format string, args ...any) {
	m.Warnings = append(m.Warnings, fmt.Sprintf(format, args...))
}

// first returns the first column that could hold one of some kinds.
func (m *mapper) first(kinds ...field.Field) int {
	for _, kind := range kinds {
		if len(m.candidates[kind]) > 0 {
			return m.candidates[kind][0].column
		}
	}
	return None
}

// pickMoney decides what the money columns mean. The same header differs by its company:
//
//	Order, Address, Amount              total=Amount: with no goods, any amount is the order's
//	Order, SKU, Amount                  cost=Amount
//	Order, SKU, Unit price, Qty         unit-price and quantity, whose product is the cost
//	Order, SKU, Unit price, Qty, Cost   cost=Cost, which needs no product
//	Order, SKU, Price, Qty              cost=Price, but unsure: the survey stops at a Qty other than 1
func (m *mapper) pickMoney() {
	if !m.Has(field.GoodsID) {
		// With no sign of order lines, any amount is the order's.
		if m.pick(field.Total, field.Total); !m.HasCost() {
			if m.pick(field.Total, field.BareAmount); len(m.candidates[field.Quantity])+len(m.candidates[field.LikeQuantity]) == 0 && !m.Has(field.Quantity) {
				m.pick(field.Total, field.BarePrice, field.Cost)
			}
		}
		if m.Has(field.Total) {
			m.At[field.Cost], m.At[field.UnitPrice], m.At[field.Quantity] = None, None, None
			return
		}
	}
	if !m.Has(field.UnitPrice) && !m.Has(field.Quantity) {
		m.pick(field.Cost, field.Cost, field.BareAmount)
	}
	if !m.Has(field.Cost) {
		if m.pick(field.UnitPrice, field.UnitPrice); m.chosen[field.Quantity] && m.Has(field.Quantity) {
			m.pick(field.UnitPrice, field.BarePrice)
		}
		if m.pick(field.Quantity, field.Quantity); !m.Has(field.UnitPrice) {
			m.pick(field.Cost, field.BarePrice)
			m.pick(field.Cost, field.Cost, field.BareAmount)
			if m.Unsure = m.At[field.Quantity]; !m.Has(field.Quantity) && !m.chosen[field.Quantity] {
				m.Unsure = m.first(field.LikeQuantity)
			}
		}
	}
	if m.Has(field.Cost) || !m.Has(field.UnitPrice) {
		m.At[field.UnitPrice], m.At[field.Quantity] = None, None
	}
	if !m.Has(field.Cost) {
		m.Unsure = None
	}
}
