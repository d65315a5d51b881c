package source

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/ordertally/ordertally/internal/jsonscan"
)

const inspectAdvice = "`aggregator inspect TOPIC` prints a --source file to start from"

// explain adds to the cause of a dead letter what the message looks like, and what to set. The input is nil without a source.
func explain(cause error, message []byte, in *input) error {
	v, err := jsonscan.Parse(message)
	_, missing := errors.AsType[*missingError](cause)
	var hint string
	switch text := cause.Error(); {
	case len(message) == 0 || string(message) == "null":
		return fmt.Errorf("the value is %q, which is not a tombstone: to delete, send a null value", message)
	case err != nil && bytes.ContainsFunc(message, func(r rune) bool { return r < '\t' }):
		hint = "it looks binary, and Avro and Protobuf are read only in a schema registry's framing, with --schema-registry"
	case v.IsArray():
		hint = "it is an array: send each record as a message of its own"
	case IsChangeEvent(v) && (in == nil || in.log == nil):
		hint = "it is a Debezium change event: set `debezium: true` in a --source file; " + inspectAdvice
	case missing, in == nil && strings.HasSuffix(text, "is missing") && !strings.HasPrefix(text, "items["):
		if IsChangeEvent(v) {
			v = v.Member("after")
		}
		if hint = "the message has " + strings.Join(memberNames(v), ", "); in == nil {
			hint += ": names must match by case, or be mapped; " + inspectAdvice
		}
	case in != nil:
	case strings.HasPrefix(text, "__deleted is true"):
		hint = "rows of a table can: set `debezium: true` under items in a --source file"
	case strings.HasPrefix(text, "updatedAt") && strings.Contains(text, "RFC 3339 time"):
		hint = "for other times, give updated-at a unit (s, ms, us or ns) or a timezone in a --source file"
	case strings.HasSuffix(text, "is not an amount"):
		name, _, _ := strings.Cut(text, " ")
		return fmt.Errorf("%w%s", cause, amountHint(v.Member(name), false))
	}
	if hint == "" {
		return cause
	}
	return fmt.Errorf("%w; %s", cause, hint)
}

// IsChangeEvent reports whether a message is Debezium's envelope.
func IsChangeEvent(v jsonscan.Value) bool {
	return v.Member("op").IsString() && (v.Member("after").Raw != nil || v.Member("before").Raw != nil)
}

func memberNames(v jsonscan.Value) (names []string) {
	const most = 12
	for name := range v.Members {
		if names = append(names, fmt.Sprintf("%.40q", name)); len(names) == most {
			return append(names, "…")
		}
	}
	if names == nil {
		return []string{"no fields"}
	}
	return names
}

// IsBase64Decimal reports whether a value could be the bytes of a decimal.
func IsBase64Decimal(v jsonscan.Value) bool {
	const longest = 16
	unscaled, err := base64.StdEncoding.Strict().DecodeString(v.String())
	return v.IsString() && err == nil && len(unscaled) > 0 && len(unscaled) <= longest
}

func amountHint(v jsonscan.Value, isBase64 bool) string {
	word := !strings.ContainsFunc(v.String(), func(r rune) bool { return !unicode.IsLetter(r) })
	if IsBase64Decimal(v) && !isBase64 && (!word || strings.HasPrefix(v.String(), "A")) {
		return "; it looks like a decimal in base64: give the field `base64: true` and its column's `scale` in a --source file"
	} else if v.IsObject() {
		return "; it is an object: name a path inside it in a --source file"
	}
	return ""
}
