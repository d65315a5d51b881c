package plain

import (
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/ordertally/ordertally/internal/jsonscan"
)

// MaxJSONBytes is the size of the most JSON that an Avro or Protobuf message may become. A few bytes can claim any
// number of values.
const MaxJSONBytes = 4 << 20

var (
	errShort    = errors.New("the message ends too soon")
	errNotUTF8  = errors.New("a string is not valid UTF-8")
	errTooDeep  = fmt.Errorf("the message nests more than %d deep", jsonscan.MaxDepth)
	errTooLarge = fmt.Errorf("the message is larger than %d bytes as JSON", MaxJSONBytes)
)

// output is JSON being written from a binary message. It keeps the first error, after which its content is void.
type output struct {
	out          []byte
	limit, depth int
	err          error
	place        string // the innermost field that held the error
}

func newOutput(dst []byte) output { return output{out: dst, limit: len(dst) + MaxJSONBytes} }

func (o *output) fail(err error) {
	if o.err == nil {
		o.err = err
	}
}

// ok reports whether to go on. Every loop asks it, which bounds the work.
func (o *output) ok() bool {
	if len(o.out) > o.limit {
		o.fail(errTooLarge)
	}
	return o.err == nil
}

// okAfter is ok for the end of a field, which an error is then put down to.
func (o *output) okAfter(field string) bool {
	if o.ok() {
		return true
	}
	if o.place == "" {
		o.place = field
	}
	return false
}

func (o *output) finish() ([]byte, error) {
	if !o.ok() && o.place != "" {
		return nil, fmt.Errorf("at %s: %w", o.place, o.err)
	}
	return o.out, o.err
}

func (o *output) open(bracket byte) {
	if o.depth++; o.depth > jsonscan.MaxDepth {
		o.fail(errTooDeep)
	}
	o.put(bracket)
}

// close takes the place of the comma that follows every member and element.
func (o *output) close(bracket byte) {
	o.depth--
	if last := len(o.out) - 1; o.out[last] == ',' {
		o.out = o.out[:last]
	}
	o.put(bracket)
}

func (o *output) put(c byte)      { o.out = append(o.out, c) }
func (o *output) raw(text string) { o.out = append(o.out, text...) }
func (o *output) int(n int64)     { o.out = strconv.AppendInt(o.out, n, 10) }

func (o *output) base64(data []byte) {
	o.out = append(base64.StdEncoding.AppendEncode(append(o.out, '"'), data), '"')
}

func (o *output) string(text []byte) {
	const hex = "0123456789abcdef"
	out, copied, all := append(o.out, '"'), 0, byte(0)
	for i := jsonscan.Plain(text); i < len(text); i++ {
		c := text[i]
		if all |= c; c >= ' ' && c != '"' && c != '\\' {
			continue
		}
		if out, copied = append(out, text[copied:i]...), i+1; c >= ' ' {
			out = append(out, '\\', c)
		} else {
			out = append(out, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		}
	}
	o.out = append(append(out, text[copied:]...), '"')
	if all >= utf8.RuneSelf && !utf8.Valid(text) {
		o.fail(errNotUTF8)
	}
}

// float writes the fewest digits that name f at its own width, so a 32-bit 19.99 stays 19.99.
func (o *output) float(f float64, bits int) {
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		o.raw(`"NaN"`)
	case math.IsInf(f, 1):
		o.raw(`"Infinity"`)
	case math.IsInf(f, -1):
		o.raw(`"-Infinity"`)
	case size != 0 && (size < 1e-6 || size >= 1e21):
		o.out = strconv.AppendFloat(o.out, f, 'e', -1, bits)
	default:
		o.out = strconv.AppendFloat(o.out, f, 'f', -1, bits)
	}
}

// quoted returns a name from a schema as a JSON string.
func quoted(name string) string {
	var o output
	o.string([]byte(strings.ToValidUTF8(name, "\ufffd")))
	return string(o.out)
}
