package mapping

import (
	"errors"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/ordertally/ordertally/internal/cell"
	"github.com/ordertally/ordertally/internal/datetime"
	"github.com/ordertally/ordertally/internal/files/rows"
)

var (
	errGarbled     = errors.New("has bytes that are not valid text: name the file's encoding, such as --encoding gbk or --encoding windows-1252")
	errAboveHeader = errors.New("it looks like a record, but stands above the header")

	// ruleLine is what database clients print around a table.
	ruleLine = regexp.MustCompile(`^([-+|,;\s]*--[-+|,;\s]*|\(\d+ rows?( affected)?\))$`)
)

// table is a text file or a sheet, and all that is known of how to read it.
type table struct {
	name     string
	settings *settings
	split    func(separator byte) iter.Seq2[*rows.Row, error]

	layout
	headers    []string // blank if there is no header
	firstRow   string   // quoted, for messages
	lastFilled bool     // the last column is never blank, so a row that has slipped would show beyond it
	numbered   bool     // every order id but the last has a digit
	mapping
	doubts      []*question // warnings about the table as a whole
	totalChosen bool
	filters     []filter
	own         []ownColumn

	// These come from the survey.
	marks      [bareAmount]cell.DecimalMark
	orders     [bareAmount]datetime.Orders
	currency   string // the code or sign of every row, or blank if no row names one
	headed     string // the currency that the headers name
	mixed      bool   // rows name different currencies, so each has its own instead
	lastLine   int64  // below it are only footers
	discountAs string
	overfilled error // --fill-down gives one order too many rows
	grouped    bool  // a row's meaning can depend on others with its order id

	groups  map[string]*group
	perLine [2]bool // paid and refund are each line's own, not the order's
}

// prepare finds the layout and the mapping. It returns false for a table with no rows.
func (t *table) prepare(separators []byte) (found bool, err error) {
	if t.layout, err = t.settings.findLayout(t.split, separators); err != nil || len(t.sample) == 0 {
		return false, err
	}
	t.headers, t.firstRow = make([]string, t.width), fmt.Sprintf("%.200q", t.sample[0].Text)
	if fields, _ := t.byPosition(); t.header.Line == 0 && fields != nil {
		t.headers = make([]string, len(fields))
	} else if t.header.Line > 0 {
		t.headers = nil
		for _, c := range t.header.Cells[:t.header.Width()] {
			t.headers = append(t.headers, strings.Clone(c.Text))
		}
	}
	t.lastFilled = !slices.ContainsFunc(t.body(), func(r rows.Row) bool {
		return len(r.Cells) == len(t.headers) && r.Width() < len(t.headers) && !t.isSum(&r, 0)
	})
	for _, c := range t.settings.filters {
		if index := t.find(c); index != none {
			t.filters = append(t.filters, filter{c, index})
		}
	}
	err = t.mapColumns()
	body := slices.DeleteFunc(slices.Clone(t.body()), func(r rows.Row) bool { return isRemark(&r) })
	t.numbered = len(body) > 1 && !slices.ContainsFunc(body[:len(body)-1], func(r rows.Row) bool { return !hasDigit(r.At(t.columns[orderID]).Text) })
	// The sample would keep the start of every file of the run in memory.
	t.sample, t.header.Text = nil, strings.Clone(t.header.Text)
	t.header.Cells = make([]rows.Cell, len(t.header.Cells))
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
	if len(row.Cells) <= 3 || len(row.Cells)%3 != 0 || !t.has(cost) || row.Err != nil || row.Line < t.header.Line {
		return false
	}
	for i := t.columns[cost]; i < len(row.Cells); i += 3 {
		if !isAmount(row.Cells[i].Text) {
			return false
		}
	}
	return true
}

func (t *table) classify(row *rows.Row) verdict {
	id, width := row.At(t.columns[orderID]).Text, row.Width()
	switch {
	case width == 0:
		return verdict{skipped: "separators alone"}
	case t.partial && strings.Contains(row.Text, partialMark):
		return verdict{skipped: "marks repaired lines"}
	case row.Line < t.header.Line:
		money := row.At(max(t.columns[total], t.columns[cost], t.columns[unitPrice])).Text
		if id != "" && 2*width > len(t.headers) && t.checkShape(row) == nil && isAmount(money) && !t.isSum(row, t.columns[orderID]) {
			return verdict{err: errAboveHeader}
		}
		return verdict{skipped: "above the header"}
	case (id == "" || id[0] == '-' || id[0] == '+' || id[0] == '(') && ruleLine.MatchString(row.Text):
		return verdict{skipped: "a rule or a count of rows"}
	case row.Line == 1 && separatorLine.MatchString(row.Text):
		return verdict{skipped: "names the separator"}
	case t.header.Line > 0 && strings.TrimPrefix(id, "\ufeff") == t.headers[t.columns[orderID]] && t.isHeader(row):
		return verdict{skipped: "the header again"}
	case t.lastLine > 0 && row.Line > t.lastLine:
		return verdict{skipped: "a footer"}
	case t.isSum(row, t.columns[orderID]), row.Line == t.lastLine && t.endsInSum(row):
		return verdict{skipped: "taken for a row of sums"}
	}
	if err := t.checkShape(row); err != nil {
		return verdict{err: err}
	}
	return t.filtered(row)
}

func (t *table) isHeader(row *rows.Row) bool {
	return slices.EqualFunc(row.Cells[:row.Width()], t.headers, func(c rows.Cell, header string) bool { return headerName(c.Text) == headerName(header) })
}

// checkShape refuses a row whose cells may have slipped into other columns.
func (t *table) checkShape(row *rows.Row) error {
	n, want := len(row.Cells), len(t.headers)
	trailing := n > want && row.Width() <= want && (n == t.width || t.lastFilled)
	if row.Err != nil || t.separator == 0 || n == want || n == len(t.header.Cells) || trailing {
		return row.Err
	}
	hint := ""
	if n > want && t.separator == ',' {
		hint = ": a cell with a comma, such as an amount with a decimal comma, needs quotes"
	} else if n > want {
		hint = ": a cell that holds the separator needs quotes"
	}
	return fmt.Errorf("the row has %d cells, not %d%s", n, want, hint)
}
