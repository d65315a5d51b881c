package plain

import (
	"bytes"

	"github.com/ordertally/ordertally/internal/jsonscan"
)

// Two facts of a schema have no place in JSON: that Protobuf left a field out, and that the Z of a time was only
// assumed. A tab after the value notes them. It is white space, so a reader that needs neither sees the usual value.
const assumed = '\t'

// isAssumed reports whether the tab follows a value, which must be a slice of the message.
func isAssumed(message, v jsonscan.Value) bool {
	for rest := message.Raw; len(v.Raw) > 0; {
		i := bytes.IndexByte(rest, assumed)
		if i < 0 {
			break
		} else if i > 0 && &rest[i-1] == &v.Raw[len(v.Raw)-1] {
			return true
		}
		rest = rest[i+1:]
	}
	return false
}

// Omitted reports whether a value in a decoded message is the default of a Protobuf field that was not sent.
func (e Encoding) Omitted(message, v jsonscan.Value) bool {
	return e == Protobuf && isAssumed(message, v)
}

// ZoneAssumed reports whether a time in a decoded message is written as UTC's, although its column may have no zone.
func (e Encoding) ZoneAssumed(message, v jsonscan.Value) bool {
	return (e == Connect || e == Avro) && isAssumed(message, v)
}
