package records

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"regexp"
	"strings"

	"github.com/ordertally/ordertally/internal/files/rows"
)

// GuardMark is the first line of a file whose rows have been through Guard. It has no separator in it.
const GuardMark = "# An apostrophe keeps a spreadsheet from running a cell as a formula. Keep this line and ordertally takes it away again."

// cellStart is where a cell may start, whichever separator the spreadsheet goes by.
const cellStart = `(?:^|[,;|\t\r\n])[ "]*`

var (
	formula     = regexp.MustCompile(cellStart + `('*[=+@-])`)
	guardedCell = regexp.MustCompile(`(` + cellStart + `)'('*[=+@-])`)

	plainNumber       = regexp.MustCompile(`^[+-][0-9.,]*([;\t"]|$)`)
	numberBeforeComma = regexp.MustCompile(`^[+-][0-9.]*,`)
)

// Guard puts an apostrophe before each cell of a row that a spreadsheet would run, and before each that looks guarded
// already. The header tells whether a comma ends a number.
func Guard(row, header string) string {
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

// unguarded undoes Guard in a text that begins with GuardMark, which becomes an empty line.
func unguarded(text io.Reader) io.Reader {
	in := bufio.NewReader(text)
	if start, _ := in.Peek(len(GuardMark) + 1); !bytes.Contains(start, []byte(GuardMark)) { // a spreadsheet may have quoted it
		return in
	}
	_, _ = in.ReadSlice('\n') // an error comes again on reading
	return io.MultiReader(strings.NewReader("\n"), &unguard{in: in})
}

// unguard reads line by line. A line that is too long for a row is passed on in pieces, and refused later.
type unguard struct {
	in   *bufio.Reader
	left []byte
}

func (u *unguard) Read(p []byte) (int, error) {
	if len(u.left) == 0 {
		var line []byte
		err := bufio.ErrBufferFull
		for errors.Is(err, bufio.ErrBufferFull) && len(line) <= rows.MaxRowBytes {
			var piece []byte
			piece, err = u.in.ReadSlice('\n')
			line = append(line, piece...)
		}
		if len(line) == 0 {
			return 0, err
		}
		u.left = guardedCell.ReplaceAll(line, []byte("$1$2"))
	}
	n := copy(p, u.left)
	u.left = u.left[n:]
	return n, nil
}
