package records

import (
	"cmp"
	"encoding/csv"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/ordertally/ordertally/internal/cell"
	"github.com/ordertally/ordertally/internal/field"
	"github.com/ordertally/ordertally/internal/files/mapping"
	"github.com/ordertally/ordertally/internal/files/rows"
	"github.com/ordertally/ordertally/internal/files/shape"
	"github.com/ordertally/ordertally/internal/jsonscan"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/pkg/order"
)

// A rejected row is read again without the rest of its file, so it carries all that the file has shown. That is the
// reading flags, and these further keys.
const (
	CarriedJSON   = "json"        // the rows are JSON
	CarriedSource = "json-source" // their mapping, unless they have the product's own names
	CarriedDelete = "delete"

	carriedCurrency    = "currency"   // of a row that names none
	carriedGoodsName   = "goods-name" // the column, from 0, that stands in for a blank goods id
	carriedPerLine     = "per-line"   // paid or refund, if each line has its own
	carriedAddressless = "no-address" // rows are orders though they have no address
)

// LetterColumn heads the column of a repair file that names each row's dead letter.
const LetterColumn = "ordertally-letter"

// Rejection is what is needed to read a rejected row again.
type Rejection struct {
	Columns string // the header row, perhaps under shape.PartialMark; or the Mark of JSON
	Reading string
	Order   string
	Part    pipeline.Part
}

// carried returns the flags that bear on a row that has been decoded and has its order id.
func (s *settings) carried() url.Values {
	flags := s.Flags()
	for _, name := range []string{"encoding", "sheet", "fill-down", "column", "label", "amount"} {
		flags.Del(name)
	}
	if s.Delete {
		flags.Set(CarriedDelete, "")
	}
	return flags
}

func (j *jsonLines) reject(p *pass, m *message) Rejection {
	flags := j.settings.carried()
	if flags.Set(CarriedJSON, ""); j.mapped != nil && m.mark == "" {
		flags.Set(CarriedSource, j.mapped.spec.String())
	}
	r := Rejection{Columns: m.mark.Line(), Reading: flags.Encode()}
	if r.Order = j.idOf(p.row.Text); !m.isOrder && j.hasItems && !j.hasOrders || m.isItem && !m.isOrder {
		r.Part = pipeline.AddedLine
	} else if r.Order != "" && !j.stream && p.ids.repeated(r.Order) && j.settings.Repeats == "keep" {
		r.Part = pipeline.Entangled
	}
	return r
}

// idOf returns the order that a bad record names, or "".
func (j *jsonLines) idOf(text string) string {
	path := "orderId"
	if j.mapped != nil {
		path = j.mapped.paths()["order-id"]
	}
	record, err := jsonscan.Parse([]byte(text))
	if err != nil || valueAt(record, path) == "" {
		return ""
	}
	id, _ := order.NormalizeID(j.settings.IDPrefix + valueAt(record, path)) // a bad one is blank
	return id
}

func (t *table) reject(p *pass, s *step[line]) {
	if t.reading == "" {
		t.reading = t.carried().Encode()
	}
	r := Rejection{Columns: cmp.Or(t.Header.Text, t.spell(t.names())), Reading: t.reading, Order: s.worked.id}
	// A row whose id is bad, or may have slipped, could be a line of any order.
	partial := s.worked.id == "" || s.err != nil && t.At[field.OrderID] > 0
	g := t.groups[s.worked.id]
	if g != nil {
		partial = g.first != 0
	}
	switch {
	case t.settings.Repeats == "keep" && (s.worked.repeated && !t.hasLines() || r.Order == ""), g != nil && g.refunds != nil:
		r.Part = pipeline.Entangled
	case t.HoldsWholeOrders() && !t.SumsLines() && (partial || t.Partial):
		r.Columns, r.Part = shape.PartialMark+"\n"+r.Columns, pipeline.AddedLine
	case !t.YieldsOrders():
		r.Part = pipeline.AddedLine
	case t.hasLines():
		r.Part = pipeline.WithOthers
	case s.worked.repeated:
		r.Part = pipeline.OneVersion
	}
	if p.row.Rejection = r; s.filled && s.err == nil { // the row above it will be another
		var texts []string
		for _, c := range s.Cells {
			texts = append(texts, c.Text)
		}
		p.row.Text = t.spell(texts)
	}
}

// names returns the headers, or makes some up for a table that has none.
func (t *table) names() []string {
	names := slices.Clone(t.Headers)
	for i := 0; t.Header.Line == 0 && i < len(names); i++ {
		names[i] = "column-" + strconv.Itoa(i+1)
		if f := slices.Index(t.At[:], i); f >= 0 {
			names[i] = field.Field(f).String()
		}
	}
	return names
}

// spell spells some cells as a row of the table.
func (t *table) spell(cells []string) string {
	var text strings.Builder
	out := csv.NewWriter(&text)
	if t.Separator == rows.Blanks {
		out.Comma = ' '
	} else if t.Separator != 0 {
		out.Comma = rune(t.Separator)
	}
	_ = out.WriteAll([][]string{cells}) // a builder takes any write
	return strings.TrimSuffix(text.String(), "\n")
}

func (t *table) carried() url.Values {
	flags, refs := t.settings.carried(), mapping.ReferencesOf(t.names())
	for f := range field.Count {
		column := t.At[f]
		if f == field.Quantity {
			column = t.Pieces
		}
		flags.Add("column", refs.Flag(f, column).Value)
	}
	for _, c := range t.own {
		name, owner := "label", ofOrder+":"
		if c.isAmount {
			name = "amount"
		}
		if c.perLine {
			owner = ofLine + ":"
		} else if c.isAmount && !c.repeated {
			owner = ""
		}
		flags.Add(name, owner+c.name+"="+refs[c.index])
	}
	set := func(name, value string, holds bool) {
		if holds && !flags.Has(name) {
			flags.Set(name, value)
		}
	}
	// Where columns have different marks, the rows that come back must show theirs again.
	point, comma := t.provenMarks[0], t.provenMarks[1]
	set("decimal", "point", point && !comma)
	set("decimal", "comma", comma && !point && t.Separator != 0) // a workbook's numbers are written with a point
	for _, f := range field.Times {
		if names := orderNames(t.orders[f]); t.Has(f) && len(names) == 1 {
			set("date-order", names[0], names[0] != "ymd")
		}
	}
	set("discount-as", t.discountAs, t.Has(field.Discount))
	set(carriedCurrency, t.currency, t.currency != "" && !t.mixed)
	set(carriedGoodsName, strconv.Itoa(t.GoodsName), t.GoodsName != mapping.None)
	set(carriedAddressless, "", t.YieldsOrders() && !t.Has(field.Address))
	for i, f := range []field.Field{field.Paid, field.Refund} {
		if t.perLine[i] {
			flags.Add(carriedPerLine, f.String())
		}
	}
	return flags
}

// takeCarried gives a table of mended rows what their file showed.
func (t *table) takeCarried(carried url.Values) {
	if column, err := strconv.Atoi(carried.Get(carriedGoodsName)); err == nil && column >= 0 && column < len(t.Headers) {
		t.GoodsName = column
	}
	for i, f := range []field.Field{field.Paid, field.Refund} {
		t.perLine[i] = slices.Contains(carried[carriedPerLine], f.String())
	}
}

// noteMarks says which decimal marks the table's cells have proved.
func (s *survey) noteMarks() {
	for _, f := range field.Amounts {
		if s.Has(f) && s.evidence[f].Proves() {
			s.provenMarks[slices.Index([]cell.DecimalMark{cell.Point, cell.Comma}, s.marks[f])] = true
		}
	}
}
