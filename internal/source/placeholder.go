package source

import (
	"bytes"
	"encoding/base64"
	"slices"
	"strings"

	"github.com/ordertally/ordertally/internal/source/plain"
)

// Debezium writes a placeholder for a large value that an update did not change, in a form that fits the column's type.
var (
	unavailableBytes = base64.StdEncoding.EncodeToString([]byte(plain.Unavailable))

	// unavailableStarts is how the forms for an hstore and for arrays begin.
	unavailableStarts = []string{
		`{"` + plain.Unavailable + `"`,
		`["` + plain.Unavailable + `"]`,
		`["` + unavailableBytes + `"]`,
		`["b68a35a7-17ad-35b3-af2a-ae46edb4545a"]`, // of UUIDs: the one that Java derives from the placeholder
		`[95,95,100,101,98,101,122,105,117,109,95,117,110,97,118,97,105,108,97,98,108,101,95,118,97,108,117,101]`, // of integers: its bytes
	}
)

// isUnavailable reports whether a string's text, or an object or an array, is the placeholder.
func isUnavailable(text []byte) bool {
	return len(text) >= len(plain.Unavailable) && isPlaceholder(text)
}

func isPlaceholder(text []byte) bool {
	if text[0] != '{' && text[0] != '[' {
		return string(text) == plain.Unavailable || string(text) == unavailableBytes
	}
	return slices.ContainsFunc(unavailableStarts, func(start string) bool {
		return len(text) >= len(start) && text[2] == start[2] && bytes.HasPrefix(text, []byte(start))
	})
}

// spreadUnavailable gives a column's placeholder to every path that leads into that column.
func (f *finder) spreadUnavailable(column *node) {
	for _, inner := range f.nodes {
		if strings.HasPrefix(inner.path, column.path+".") {
			inner.Value = column.Value
		}
	}
}
