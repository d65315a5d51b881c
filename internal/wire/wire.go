// Package wire writes and reads the fields that stored binary values are made of. A number is a varint, a text is its
// length and its bytes, and a time is its seconds and its nanoseconds.
package wire

import (
	"encoding/binary"
	"time"
)

// AppendNumber appends a number.
func AppendNumber[N int | int32 | int64](dst []byte, n N) []byte {
	if 0 <= n && n < 0x40 { // most are one byte
		return append(dst, byte(n)<<1)
	}
	return binary.AppendVarint(dst, int64(n))
}

// AppendText appends a text.
func AppendText[T string | []byte](dst []byte, text T) []byte {
	return append(AppendNumber(dst, len(text)), text...)
}

// AppendTime appends a time.
func AppendTime(dst []byte, t time.Time) []byte {
	return AppendNumber(AppendNumber(dst, t.Unix()), t.Nanosecond())
}

// Reader reads the fields of a value in order. Once it has failed, every field reads as zero.
type Reader struct {
	Rest   []byte // what has not been read
	Failed bool
}

// Fail notes that the value is unreadable.
func (r *Reader) Fail() { r.Rest, r.Failed = nil, true }

// Done reports whether the whole value has been read without a failure.
func (r *Reader) Done() bool { return !r.Failed && len(r.Rest) == 0 }

// Byte reads one byte.
func (r *Reader) Byte() (b byte) {
	if len(r.Rest) == 0 {
		r.Fail()
		return 0
	}
	b, r.Rest = r.Rest[0], r.Rest[1:]
	return b
}

// Number reads a number.
func (r *Reader) Number() int64 {
	if len(r.Rest) > 0 && r.Rest[0] < 0x80 { // most are one byte
		b := int64(r.Rest[0])
		r.Rest = r.Rest[1:]
		return b>>1 ^ -(b & 1)
	}
	n, size := binary.Varint(r.Rest)
	if size <= 0 {
		r.Fail()
		return 0
	}
	r.Rest = r.Rest[size:]
	return n
}

// Text reads a text, which is a part of the value and not a copy.
func (r *Reader) Text() (text []byte) {
	if rest := r.Rest; len(rest) > 0 && rest[0]&0x81 == 0 && int(rest[0]>>1) < len(rest) { // most have a length of one byte
		end := 1 + int(rest[0]>>1)
		r.Rest = rest[end:]
		return rest[1:end:end]
	}
	n := r.Number()
	if n < 0 || n > int64(len(r.Rest)) {
		r.Fail()
		return nil
	}
	text, r.Rest = r.Rest[:n:n], r.Rest[n:]
	return text
}

// Time reads a time.
func (r *Reader) Time() time.Time { return time.Unix(r.Number(), r.Number()) }
