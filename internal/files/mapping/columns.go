package mapping

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ordertally/ordertally/internal/cell"
	"github.com/ordertally/ordertally/internal/files/rows"
	"github.com/ordertally/ordertally/pkg/order"
)

const (
	// MostShownRows is how many rows the figures of a Column cover.
	MostShownRows = 50_000

	shownValues = 3
	mostCounted = 1000
)

// Column is what a user is shown of a column or a path, in order to say what it is.
type Column struct {
	Header    string   `json:"header"`
	Values    []string `json:"values"`        // the first few that differ
	Different string   `json:"different"`     // how many values differ
	Sum       string   `json:"sum,omitempty"` // if it holds numbers
}

// Profile gathers a Column from its cells.
type Profile struct {
	values         []string
	seen           map[string]bool
	evidence       cell.MarkEvidence
	sums           [2]order.Amount // with a decimal point, and with a comma
	numbers, texts int
}

// Add notes a cell.
func (p *Profile) Add(c rows.Cell) {
	if cell.Absent(c.Text) {
		return
	} else if p.seen == nil {
		p.seen = map[string]bool{}
	}
	if len(p.seen) <= mostCounted && !p.seen[c.Text] {
		text := strings.Clone(c.Text)
		if p.seen[text] = true; len(p.values) < shownValues {
			p.values = append(p.values, fmt.Sprintf("%.60s", text))
		}
	}
	if p.texts > p.numbers+10 || !cell.IsAmount(c.Text) {
		p.texts++
		return
	}
	if p.numbers++; !c.Number {
		p.evidence.Add(c.Text, 0)
	}
	for i, mark := range []cell.DecimalMark{cell.Point, cell.Comma} {
		amount, _, _ := cell.Amount(c.Text, MarkOf(c, mark)) // one that does not fit the mark adds nothing
		p.sums[i] = p.sums[i].Add(amount)
	}
}

// Column returns what has been gathered. The mark is the user's, or 0. Numbers whose mark is unclear have no sum.
func (p *Profile) Column(header string, mark cell.DecimalMark) Column {
	c := Column{Header: header, Values: append([]string{}, p.values...), Different: strconv.Itoa(len(p.seen))}
	if len(p.seen) > mostCounted {
		c.Different = "over " + strconv.Itoa(mostCounted)
	}
	shown, _ := p.evidence.Decide()
	if i := slices.Index([]cell.DecimalMark{cell.Point, cell.Comma}, cmp.Or(mark, shown)); i >= 0 && p.numbers > 4*p.texts {
		c.Sum = p.sums[i].String()
	}
	return c
}

// MarkOf returns a cell's decimal mark. A number in a workbook or in JSON has a point whatever its column has.
func MarkOf(c rows.Cell, ofColumn cell.DecimalMark) cell.DecimalMark {
	if c.Number {
		return cell.Point
	}
	return ofColumn
}
