package source

import (
	"bytes"
	"strings"

	"github.com/ordertally/ordertally/internal/jsonscan"
	"github.com/ordertally/ordertally/internal/source/plain"
	"github.com/ordertally/ordertally/internal/tally"
)

func (r *values) appendID(dst []byte, f *field, kind textKind) []byte {
	return r.appendIDOrKeep(dst, f, kind, "")
}

// appendIDOrKeep appends a field's id, normalised. It appends nothing after an error, or if the id was left out and is kept.
func (r *values) appendIDOrKeep(dst []byte, f *field, kind textKind, kept tally.Field) []byte {
	p, text := r.pick(f, kept, true)
	if p == nil {
		return dst
	}
	text, ok := idText(p.Value, text, p.Base64)
	if !ok {
		r.wrong(f, p, "is not a string or an integer, or is a float too large to be exact")
		return dst
	}
	if len(p.parts) > 1 {
		text = nil
		for i := range p.parts {
			text = appendIDPart(text, i, r.appendID(nil, &p.parts[i], kind))
		}
	}
	normal, err := kind.normalize(text)
	if r.fail(err); r.err != nil {
		return dst
	}
	return append(dst, normal...)
}

// appendIDPart joins the parts of an id with "/". It escapes that character as a URL does, so two keys never give one id.
func appendIDPart(dst []byte, index int, part []byte) []byte {
	if index > 0 {
		dst = append(dst, '/')
	}
	return append(dst, idEscapes.Replace(string(bytes.TrimSpace(part)))...)
}

var idEscapes = strings.NewReplacer("%", "%25", "/", "%2F")

// idText reads an id from a value and its text. A database may hold one as a decimal.
func idText(v jsonscan.Value, text []byte, isBase64 bool) ([]byte, bool) {
	ok := true
	switch {
	case v.IsObject():
		text, ok = plain.AppendScaledDecimal(nil, v)
	case v.IsString() && isBase64:
		text, ok = plain.AppendBase64Decimal(nil, text, 0)
	case v.IsString():
		return text, ok
	}
	if !ok {
		return nil, false
	}
	return wholeNumber(text)
}
