package jsonscan

import (
	"encoding/json"
	"unicode/utf8"
)

// AppendString appends text as a JSON string. Text that needs no escape is only copied.
func AppendString[T string | []byte](dst []byte, text T) []byte {
	if needsEscape([]byte(text[Plain(text):])) {
		quoted, _ := json.Marshal(string(text)) // a string always marshals
		return append(dst, quoted...)
	}
	return append(append(append(dst, '"'), text...), '"')
}

func needsEscape(text []byte) bool {
	for _, c := range text {
		if c < ' ' || c == '"' || c == '\\' {
			return true
		}
	}
	return len(text) > 0 && !utf8.Valid(text)
}
