package repair

import (
	"regexp"
	"strings"
)

// cellStart is where a cell may start, whichever separator the spreadsheet goes by.
const cellStart = `(?:^|[,;|\t\r\n])[ "]*`

var (
	formula     = regexp.MustCompile(cellStart + `('*[=+@-])`)
	guardedCell = regexp.MustCompile(`(` + cellStart + `)'('*[=+@-])`)

	plainNumber       = regexp.MustCompile(`^[+-][0-9.,]*([;\t"]|$)`)
	numberBeforeComma = regexp.MustCompile(`^[+-][0-9.]*,`)
)

// guard puts an apostrophe before each cell of a row that a spreadsheet would run, and before each that looks guarded
// already. The header tells whether a comma ends a number.
func guard(row, header string) string {
	var out strings.Builder
	commas, done := !strings.ContainsAny(header, ";|\t"), 0
	for _, match := range formula.FindAllStringSubmatchIndex(row, -1) {
		at := match[2]
		if plainNumber.MatchString(row[at:]) || commas && !strings.HasSuffix(row[:at], `"`) && numberBeforeComma.MatchString(row[at:]) {
			continue
		}
		out.WriteString(row[done:at] + "'")
		done = at
	}
	return out.String() + row[done:]
}

// unguard undoes guard.
func unguard(row string) string { return guardedCell.ReplaceAllString(row, "$1$2") }
