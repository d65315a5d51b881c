package orderfile

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"
)

const maxLineBytes = 1 << 20

type line struct {
	number  int64
	text    string // without its line ending or a byte order mark
	ending  string
	tooLong bool // text holds only the start
}

// lines reads lines, and lets its user look ahead.
type lines struct {
	in     *bufio.Reader
	ahead  []line
	count  int64
	buffer []byte
	err    error
}

// peek returns the line that is n after the next one.
func (l *lines) peek(n int) (line, error) {
	for len(l.ahead) <= n {
		next, err := l.read()
		if err != nil {
			return line{}, err
		}
		l.ahead = append(l.ahead, next)
	}
	return l.ahead[n], nil
}

func (l *lines) next() (line, error) {
	if len(l.ahead) == 0 {
		return l.read()
	}
	next := l.ahead[0]
	l.ahead = l.ahead[1:]
	return next, nil
}

// ready reports whether another line can be read without waiting.
func (l *lines) ready() bool {
	buffered, _ := l.in.Peek(l.in.Buffered())
	return bytes.IndexByte(buffered, '\n') >= 0
}

func (l *lines) read() (line, error) {
	if l.err != nil {
		return line{}, l.err
	}
	l.buffer, l.err = l.buffer[:0], bufio.ErrBufferFull
	for errors.Is(l.err, bufio.ErrBufferFull) {
		var part []byte
		if part, l.err = l.in.ReadSlice('\n'); len(l.buffer) <= maxLineBytes {
			l.buffer = append(l.buffer, part...)
		}
	}
	// A line that a failure has cut short could still read as a row, with a smaller amount.
	if l.err != nil && (!errors.Is(l.err, io.EOF) || len(l.buffer) == 0) {
		return line{}, l.err
	}
	l.count++
	whole := strings.TrimPrefix(string(l.buffer), "\ufeff") // on any line, since files get concatenated
	text := strings.TrimRight(whole, "\r\n")
	return line{number: l.count, text: text, ending: whole[len(text):], tooLong: len(l.buffer) > maxLineBytes}, nil
}
