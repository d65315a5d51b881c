package source

import (
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/ordertally/ordertally/internal/jsonscan"
	"github.com/ordertally/ordertally/internal/lifecycle"
)

const inspectAdvice = "`aggregator inspect TOPIC` prints a --source file to start from"

const headerAdvice = "A schema id in a header is not read: set value.schema.id.serializer to PrefixSchemaIdSerializer in Confluent's " +
	"serializer, or apicurio.registry.headers.enabled=false and apicurio.registry.as-confluent=true in Apicurio's"

// schemaHeaders are where Confluent's and Apicurio's serializers can put the id of a value's schema.
var schemaHeaders = []string{"__value_schema_id", "apicurio.value.globalId", "apicurio.value.contentId"}

// ExplainByHeaders returns the real cause of a dead letter whose schema id is in a header, and any other as it is.
// Such a value may begin with a zero, and then its first bytes have been taken for an id.
func ExplainByHeaders(cause error, value []byte, header func(name string) []byte) error {
	i := slices.IndexFunc(schemaHeaders, func(name string) bool { return header(name) != nil })
	if _, err := jsonscan.Parse(value); i < 0 || err == nil || value == nil || Away(cause) || lifecycle.Stops(cause) {
		return cause
	}
	return fmt.Errorf("the message has the header %s. %s", schemaHeaders[i], headerAdvice)
}

// explain adds to the cause of a dead letter what the message looks like, and what to set. The input is nil without a source.
func explain(cause error, message []byte, in *input) error {
	v, err := jsonscan.Parse(message)
	_, missing := errors.AsType[*missingError](cause)
	pathsFit := in != nil && in.envelope != nil && in.sections[0].orderID.given()
	var hint string
	switch text := cause.Error(); {
	case len(message) == 0:
		return fmt.Errorf("the value is %q, which is not a tombstone: to delete, send a null value", message)
	case err != nil && (slices.ContainsFunc(message, isControl) || !utf8.Valid(message) && message[0] != '{'):
		hint = "it looks binary, and Avro and Protobuf are read only in a schema registry's framing, with --schema-registry. " + headerAdvice
	case v.IsArray():
		hint = "it is an array: send each record as a message of its own"
	case (missing || in == nil && strings.HasSuffix(text, "is missing")) && !pathsFit && envelopeAdvice(v) != "":
		hint = envelopeAdvice(v)
	case (IsChangeEvent(v) || v.Member(cloudEventOp).IsString()) && (in == nil || in.log == nil):
		hint = "it is a Debezium change event: set `debezium: true` in a --source file; " + inspectAdvice
	case missing, in == nil && strings.HasSuffix(text, "is missing") && !strings.HasPrefix(text, "items["):
		if IsChangeEvent(v) {
			v = v.Member("after")
		}
		if hint = "the message has " + strings.Join(memberNames(v), ", "); in == nil {
			hint += ": other names must be mapped; " + inspectAdvice
		}
	case in != nil:
	case strings.HasPrefix(text, "__deleted is true"):
		hint = "rows of a table can: set `debezium: true` under items in a --source file"
	case strings.HasPrefix(text, "updatedAt") && strings.Contains(text, "2020-02-21T08:30:00Z"):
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
