package records

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/ordertally/ordertally/internal/files/mapping"
	"github.com/ordertally/ordertally/internal/files/rows"
	"github.com/ordertally/ordertally/internal/files/shape"
)

const gzipMagic, zipMagic = "\x1f\x8b", "PK\x03\x04"

// unread says what to do with files that start this way.
var unread = map[string]string{
	"\xd0\xcf\x11\xe0": "it is an xls or a password-protected workbook: save it as xlsx or CSV",
	"%PDF":             "it is a PDF: export the orders as CSV or xlsx",
	"PAR1":             "it is a Parquet file: export the orders as CSV",
	"<?xml":            "it is XML: save it as xlsx or CSV",
	"<html":            "it is a web page: open it in a spreadsheet, and save it as xlsx or CSV",
}

// Input is a file to read.
type Input struct {
	Name string
	// Open passes the content to use. It is called once for each pass.
	Open func(use func(*io.SectionReader) error) error
	// Stream is set instead for JSON Lines that are published as they come.
	Stream io.Reader
	JSON   JSONRules
}

func (s *settings) decode(in io.Reader) io.Reader {
	return transform.NewReader(in, unicode.BOMOverride(s.encoding.NewDecoder()))
}

// text passes an input to use, unpacked and decoded.
func (s *settings) text(input Input, use func(io.Reader) error) error {
	if input.Stream != nil {
		return use(s.decode(input.Stream))
	}
	return input.Open(func(file *io.SectionReader) error {
		buffered := bufio.NewReaderSize(file, 256<<10)
		if start, _ := buffered.Peek(len(gzipMagic)); string(start) != gzipMagic { // an error comes again on reading
			return use(s.decode(buffered))
		}
		unpacked, err := gzip.NewReader(buffered)
		if err != nil {
			return err
		}
		return use(s.decode(unpacked))
	})
}

// Text passes an input to use, unpacked and decoded as the flags say.
func Text(flags mapping.Options, input Input, use func(io.Reader) error) error {
	s, err := parse(flags)
	if err != nil {
		return err
	}
	return s.text(input, use)
}

// add recognises an input by its content, and adds its parts to the batch.
func (b *Batch) add(input Input) error {
	start := []byte("{")
	if input.Stream == nil {
		if err := b.settings.text(input, func(in io.Reader) (err error) {
			start, err = io.ReadAll(io.LimitReader(in, 512))
			return err
		}); err != nil {
			return err
		}
	}
	for magic, advice := range unread {
		if bytes.HasPrefix(start, []byte(magic)) || bytes.HasPrefix(bytes.Join(bytes.Fields(start), nil), []byte(magic)) {
			return errors.New(advice)
		}
	}
	switch {
	case bytes.HasPrefix(start, []byte(zipMagic)):
		return b.addWorkbook(input)
	case jsonStart.Match(start), input.Stream != nil, b.settings.Purpose.Repair.Has(CarriedJSON):
		return b.addJSON(input)
	}
	return b.addTable(input.Name, shape.Separators, func(separator byte) iter.Seq2[*rows.Row, error] {
		return func(yield func(*rows.Row, error) bool) {
			if err := b.settings.text(input, func(in io.Reader) error { rows.Split(in, separator)(yield); return nil }); err != nil {
				yield(nil, err)
			}
		}
	})
}

func (b *Batch) addTable(name string, separators []byte, split shape.Split) error {
	t := &table{name: name, settings: b.settings, split: split}
	found, err := t.prepare(separators)
	if found && err == nil {
		b.parts = append(b.parts, part{name: name, reader: t, table: t})
	}
	return t.show(err)
}

// addWorkbook adds each visible sheet. One that lacks a field is passed over, as long as another can be read.
func (b *Batch) addWorkbook(input Input) error {
	var book *rows.Workbook
	if err := input.Open(func(file *io.SectionReader) (err error) {
		book, err = rows.OpenWorkbook(file, file.Size())
		return err
	}); err != nil {
		return err
	}
	var names []string
	var missing error
	var widest int
	before, wanted := len(b.parts), b.settings.Sheet
	for _, sheet := range book.Sheets {
		names = append(names, fmt.Sprintf("%q", sheet.Name))
		name := input.Name
		if len(book.Sheets) > 1 {
			name += "[" + sheet.Name + "]"
		}
		if wanted != "" && !strings.EqualFold(wanted, sheet.Name) {
			continue
		} else if wanted == "" && sheet.Hidden {
			b.notes = append(b.notes, name+": warning: the sheet is hidden, and is read only with --sheet")
			continue
		}
		err := b.addTable(name, []byte{0}, func(byte) iter.Seq2[*rows.Row, error] {
			return func(yield func(*rows.Row, error) bool) {
				if err := input.Open(func(file *io.SectionReader) error { book.Rows(file, file.Size(), sheet)(yield); return nil }); err != nil {
					yield(nil, err)
				}
			}
		})
		if err != nil && !errors.Is(err, mapping.ErrMissing) {
			return fmt.Errorf("sheet %q: %w", sheet.Name, err)
		} else if err != nil {
			b.notes = append(b.notes, fmt.Sprintf("%s: warning: the sheet is not read: %s", name, strings.Join(strings.Fields(err.Error()), " ")))
			if q, _ := errors.AsType[*mapping.Question](err); missing == nil || len(q.Columns) > widest { // the others are notes and covers
				missing, widest = fmt.Errorf("sheet %q: %w", sheet.Name, err), len(q.Columns)
			}
		}
	}
	if len(b.parts) > before {
		return nil
	} else if missing == nil && wanted != "" {
		return fmt.Errorf("--sheet %q is empty or not there: the sheets are %s", wanted, strings.Join(names, ", "))
	}
	return missing
}
