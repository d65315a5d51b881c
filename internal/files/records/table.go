package records

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/ordertally/ordertally/internal/cell"
	"github.com/ordertally/ordertally/internal/datetime"
	"github.com/ordertally/ordertally/internal/field"
	"github.com/ordertally/ordertally/internal/files/mapping"
	"github.com/ordertally/ordertally/internal/files/rows"
	"github.com/ordertally/ordertally/internal/files/shape"
)

var (
	errAboveHeader = errors.New("it looks like a record, but stands above the header")

	// ruleLine is what database clients print around a table.
	ruleLine = regexp.MustCompile(`^([-+|,;\s]*--[-+|,;\s]*|\(\d+ rows?( affected)?\))$`)
)

// table is a text file or a sheet, and all that is known of how to read it.
type table struct {
	name     string
	settings *settings
	split    shape.Split

	shape.Shape
	mapping.Mapping
	firstRow string // quoted, for messages
	numbered bool   // every order id but the last has a digit
	own      []ownColumn

	// These come from the survey.
	marks       [field.Count]cell.DecimalMark
	orders      [field.Count]datetime.Orders
	currency    string // the code or sign of every row, or blank if no row names one
	headed      string // the currency that the headers name
	mixed       bool   // rows name different currencies, so each has its own instead
	lastLine    int64  // below it are only footers
	discountAs  string
	provenMarks [2]bool // point and comma
	reading     string  // what its rejected rows carry, once there is one
	grouped     bool    // a row's meaning can depend on others with its order id

	groups  map[string]*group
	perLine [2]bool // paid and refund are each line's own, not the order's
}

// prepare finds the shape and the mapping. It returns false for a table with no rows.
func (t *table) prepare(separators []byte) (found bool, err error) {
	s := t.settings
	if t.Shape, err = shape.Find(t.split, separators, s.Headers()); err != nil || len(t.Sample) == 0 {
		return false, err
	}
	if len(t.Headers) > 0 && t.Headers[0] == LetterColumn {
		return false, errors.New("it is a repair file that has lost its first line, or was saved as a workbook: restore that line, and save it as CSV")
	}
	addressless := s.Purpose.Repair.Has(carriedAddressless)
	t.firstRow = fmt.Sprintf("%.200q", t.Sample[0].Text)
	t.Mapping, err = mapping.Choose(&t.Shape, mapping.Given{
		Choices: s.Choices, Mark: s.mark, Layouts: s.Purpose.Layouts,
		NeedsNoAddress: s.Purpose.By != nil || addressless, ItemsMakeOrders: s.itemsMakeOrders || addressless, HasVersions: s.Repeats != "",
	})
	t.takeCarried(s.Purpose.Repair)
	for _, c := range s.own {
		if index := c.In(t.Headers); index != mapping.None {
			t.own = append(t.own, ownColumn{ownChoice: c, index: index})
		}
	}
	body := slices.DeleteFunc(slices.Clone(t.Body()), func(r rows.Row) bool { return shape.IsRemark(&r) })
	t.numbered = s.Purpose.Repair == nil && len(body) > 1 && !slices.ContainsFunc(body[:len(body)-1], func(r rows.Row) bool { return !cell.HasDigit(r.At(t.At[field.OrderID]).Text) })
	t.Forget()
	return true, err
}

// verdict is what a row is before its cells are read: one to skip, one to reject, or else a record.
type verdict struct {
	skipped string
	byFlag  bool
	err     error
}

// areTriples demands an amount in every third cell: otherwise a goods name with spaces has made the cells slip.
func (t *table) areTriples(row *rows.Row) bool {
	if len(row.Cells) <= 3 || len(row.Cells)%3 != 0 || !t.Has(field.Cost) || row.Err != nil || row.Line < t.Header.Line {
		return false
	}
	for i := t.At[field.Cost]; i < len(row.Cells); i += 3 {
		if !cell.IsAmount(row.Cells[i].Text) {
			return false
		}
	}
	return true
}

func (t *table) classify(row *rows.Row) verdict {
	id, width := row.At(t.At[field.OrderID]).Text, row.Width()
	switch {
	case width == 0:
		return verdict{skipped: "separators alone"}
	case t.Partial && strings.Contains(row.Text, shape.PartialMark):
		return verdict{skipped: "marks repaired lines"}
	case row.Line == t.Legend:
		return verdict{skipped: "explains the columns"}
	case row.Line < t.Header.Line:
		money := row.At(t.Money()).Text
		if id != "" && 2*width > len(t.Headers) && t.Check(row) == nil && cell.IsAmount(money) && !t.IsSum(row, t.At[field.OrderID]) {
			return verdict{err: errAboveHeader}
		}
		return verdict{skipped: "above the header"}
	case (id == "" || id[0] == '-' || id[0] == '+' || id[0] == '(') && ruleLine.MatchString(row.Text):
		return verdict{skipped: "a rule or a count of rows"}
	case row.Line == 1 && shape.SeparatorLine.MatchString(row.Text):
		return verdict{skipped: "names the separator"}
	case t.Header.Line > 0 && strings.TrimPrefix(id, "\ufeff") == t.Headers[t.At[field.OrderID]] && t.isHeader(row):
		return verdict{skipped: "the header again"}
	case t.lastLine > 0 && row.Line > t.lastLine:
		return verdict{skipped: "a footer"}
	case t.IsSum(row, t.At[field.OrderID]), row.Line == t.lastLine && t.endsInSum(row):
		return verdict{skipped: "taken for a row of sums"}
	}
	if err := t.Check(row); err != nil {
		return verdict{err: err}
	}
	return t.filtered(row)
}

func (t *table) isHeader(row *rows.Row) bool {
	return slices.EqualFunc(row.Cells[:row.Width()], t.Headers, func(c rows.Cell, header string) bool { return field.Spell(c.Text) == field.Spell(header) })
}

// endsInSum reports whether a table's last row is one of sums, whatever the language of its label.
func (t *table) endsInSum(row *rows.Row) bool {
	id, place := row.At(t.At[field.OrderID]).Text, row.At(t.At[field.Address]).Text
	return id == "" || shape.IsTotalWord(place) && !strings.Contains(place, " ") ||
		t.numbered && !cell.HasDigit(id) && place == "" && row.At(t.At[field.GoodsID]).Text == ""
}
