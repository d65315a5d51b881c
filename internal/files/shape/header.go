package shape

import (
	"slices"
	"strings"

	"github.com/ordertally/ordertally/internal/cell"
	"github.com/ordertally/ordertally/internal/field"
	"github.com/ordertally/ordertally/internal/files/rows"
)

// The Hadoop jobs' files need no header.
var positional = [][]field.Field{
	{field.OrderID, field.GoodsID, field.Cost},
	{field.OrderID, field.Total, field.Paid, field.Address, field.CreatedAt, field.PaidAt, field.Refund},
}

// score says how much a sample looks like a table under one separator. An earlier number decides before a later one.
type score [5]int

// judge finds the header and the usual width.
func (s *Shape) judge(named []string) score {
	start := s.Sample[:min(len(s.Sample), headerRows)]
	s.measure()
	given := s.bestRow(start, 1, func(row *rows.Row) int { return countNamed(row, named) })
	if s.Header.Line == 0 {
		s.bestRow(start, 2, KnownHeaders)
	}
	var readable int
	if s.Header.Line == 0 {
		s.Positional, readable = s.byPosition()
		if i := slices.IndexFunc(start, s.looksLikeHeader); i >= 0 {
			if i+1 < len(start) && s.looksLikeHeader(start[i+1]) && filled(&start[i+1]) > filled(&start[i]) {
				i++ // the first row only groups the columns under it
			}
			s.Header = start[i]
		}
	}
	alike, fits := s.measure(), 0
	// Blanks cut up "Order ID,Item name" as well as its commas do, so they count only where nothing else could.
	if s.Separator == rows.Blanks && strings.ContainsAny(s.Header.Text, ",;|") {
		return score{}
	} else if s.Separator == rows.Blanks && strings.Contains(s.Header.Text, "\t") {
		return score{1: 1}
	}
	if wide := s.Header.Width(); wide > 1 && (s.width == 0 || s.width >= wide && s.width <= len(s.Header.Cells)+1) {
		fits = 1
	}
	if s.width < 2 || s.Separator == rows.Blanks && s.Header.Line == 0 {
		alike = 0
	}
	return score{given, fits, readable, s.Header.Width(), alike}
}

// measure finds the usual width of the rows below the header, and returns how many have it. A workbook's rows end at
// their last value, so there it is the widest's.
func (s *Shape) measure() int {
	widths := map[int]int{}
	s.width = 0
	for _, row := range s.Body() {
		n := len(row.Cells)
		if widths[n]++; s.Separator == 0 && n > s.width || s.Separator != 0 && widths[n] >= widths[s.width] {
			s.width = n
		}
	}
	return widths[s.width]
}

// bestRow takes for the header the first row with the highest count, if that is at least the least. A title such as
// "Date, Currency" above a wide table is too narrow to be one.
func (s *Shape) bestRow(start []rows.Row, least int, count func(*rows.Row) int) (most int) {
	for _, row := range start {
		wide := 3*row.Width() > s.width || s.Separator == rows.Blanks
		if n := count(&row); n >= least && n > most && row.Width() > 1 && wide {
			most, s.Header = n, row
		}
	}
	return most
}

func countCells(row *rows.Row, holds func(text string) bool) (n int) {
	for _, c := range row.Cells {
		if c.Text != "" && holds(c.Text) {
			n++
		}
	}
	return n
}

func filled(row *rows.Row) int { return countCells(row, func(string) bool { return true }) }

func countNamed(row *rows.Row, named []string) int {
	return countCells(row, func(text string) bool {
		return slices.ContainsFunc(named, func(name string) bool {
			return !cell.IsAmount(name) && (text == name || field.Spell(name) != "" && field.Spell(text) == field.Spell(name))
		})
	})
}

// KnownHeaders counts the cells of a row that name a field.
func KnownHeaders(row *rows.Row) int {
	return countCells(row, func(text string) bool {
		if len(text) > 100 || cell.IsDigit(text[0]) {
			return false
		}
		_, known := field.Of(text)
		return known
	})
}

func isValue(text string) bool {
	return cell.HasDigit(text) && (cell.IsAmount(text) || cell.IsTime(text))
}

// looksLikeHeader holds for a row that names most columns and has no amount or time. A title names too few.
func (s *Shape) looksLikeHeader(row rows.Row) bool {
	filled, withDigits := filled(&row), countCells(&row, cell.HasDigit)
	if s.Positional != nil && withDigits > 0 { // it is a first record that is bad
		return false
	}
	return filled > 1 && 3*filled >= 2*min(s.width, max(row.Width(), s.width-1)) && 2*withDigits <= filled && countCells(&row, isValue) == 0
}

// isLegend holds for a row that has a sentence about each column, as some marketplaces write under the header.
func isLegend(row *rows.Row) bool {
	return countCells(row, isValue) == 0 && 2*countCells(row, func(text string) bool { return strings.Count(text, " ") >= 2 }) > max(row.Width(), 4)
}

// byPosition returns the fields of the Hadoop format that most of the sample fits, and how many rows have an amount
// where it should be.
func (s *Shape) byPosition() (fields []field.Field, readable int) {
	for _, format := range positional {
		fitting, good, n := 0, 0, len(format)
		money := max(slices.Index(format, field.Cost), slices.Index(format, field.Total))
		for _, row := range s.Sample {
			fits := row.Width() <= n && (len(row.Cells) == n || row.Width() == n || s.Separator == 0 && row.Width() > n/2)
			if fits || s.InTriples(n) && len(row.Cells)%n == 0 {
				fitting++
				if cell.IsAmount(row.At(money).Text) && (n == 3 || !cell.IsAmount(row.At(3).Text)) {
					good++
				}
			}
		}
		if 2*fitting >= len(s.Sample) && good > readable {
			fields, readable = format, good
		}
	}
	return fields, readable
}

// InTriples reports whether a line may hold several items.
func (s *Shape) InTriples(columns int) bool { return s.Separator == rows.Blanks && columns == 3 }
