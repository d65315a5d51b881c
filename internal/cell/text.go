package cell

import (
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"
)

var (
	ruinedID   = regexp.MustCompile(`^\d([.,]\d+)?[eE]\+\d+$`)
	errorValue = regexp.MustCompile(`^#(N/A|REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!|#+)$`)
)

// Text takes off what an export puts around a value so that a spreadsheet leaves it alone: ="0012", or an apostrophe
// or a backtick before digits. A database's NULL is blank.
func Text(text string) string {
	if len(text) < 2 {
		return text
	}
	switch text[0] {
	case 'N', '\\':
		if text == "NULL" || text == `\N` {
			return ""
		}
	case '=':
		if len(text) > 2 && text[1] == '"' && text[len(text)-1] == '"' {
			return strings.TrimSpace(text[2 : len(text)-1])
		}
	case '\'', '`':
		if _, digits := plain(text[1:]); digits {
			return text[1:]
		}
	}
	return text
}

// ID reads an order id or a goods id.
func ID(text string) (string, error) {
	switch text = Text(text); {
	case strings.IndexByte(text, '+') > 0 && ruinedID.MatchString(text):
		return "", fmt.Errorf("%.60q has lost digits to a spreadsheet: export it again, with that column as text", text)
	case strings.HasPrefix(text, "#") && errorValue.MatchString(text):
		return "", fmt.Errorf("%.60q is a spreadsheet's error value", text)
	}
	return text, nil
}

// Absent reports whether a cell that may be left out is blank, or a usual word for that.
func Absent(text string) bool {
	switch text {
	case "", "-", "--", "—", `\N`, "NULL", "null", "Null", "None", "N/A", "n/a", "NA", "NaN", "nan", "NaT", "无", "无退款申请":
		return true
	}
	return false
}

// Dashes reports whether a cell is only the dashes that some exports write for a blank.
func Dashes(text string) bool {
	return text != "" && len(text) <= 3 && (text[0] == '-' && strings.Trim(text, "-") == "" || text == "—" || text == "–")
}

// Garbled reports whether text holds bytes that its encoding does not allow. A decoder turns them into U+FFFD.
func Garbled(text string) bool {
	return !ASCII(text) && (!utf8.ValidString(text) || strings.Contains(text, "\ufffd"))
}

// ASCII reports whether text reads the same in all the usual encodings.
func ASCII(text string) bool {
	var bits byte
	for ; len(text) >= 4; text = text[4:] {
		bits |= text[0] | text[1] | text[2] | text[3]
	}
	for i := range len(text) {
		bits |= text[i]
	}
	return bits < utf8.RuneSelf
}
