package shape

import (
	"slices"
	"strings"

	"github.com/ordertally/ordertally/internal/cell"
	"github.com/ordertally/ordertally/internal/files/rows"
)

// Swallowed returns the lines of a row as rows of their own, if a stray quote seems to have joined them:
//
//	2,"Big mug,20.00
//	3,Lamp,30.00
//	4,Monitor 27",50.00
//
// That is so if the first line is as wide as the table, and most of the others are too and have an amount in the
// money's column. An address or a note over several lines is not like that.
func (s *Shape) Swallowed(row *rows.Row, money int) (lines []rows.Row) {
	if s.Separator == 0 || strings.IndexByte(row.Text, '"') < 0 || !strings.ContainsAny(row.Text, "\r\n") {
		return nil
	}
	like := 0
	for i, text := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(row.Text), "\n") {
		if text == "" {
			continue
		}
		line := rows.Row{Line: row.Line + int64(i), Text: text, Cells: rows.SplitLine(text, s.Separator)}
		if fits := s.Check(&line) == nil; i == 0 && !fits {
			return nil
		} else if amount := line.At(money).Text; i > 0 && fits && cell.IsAmount(strings.Trim(amount, `"`)) {
			like++
		}
		lines = append(lines, line)
	}
	if like == 0 || 2*like < len(lines)-1 {
		return nil
	}
	return lines
}

// SpanningCell returns the first column whose cell has several lines.
func SpanningCell(row *rows.Row) int {
	return max(0, slices.IndexFunc(row.Cells, func(c rows.Cell) bool { return strings.ContainsAny(c.Text, "\r\n") }))
}
