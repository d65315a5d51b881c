package rows

import (
	"archive/zip"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// An entry is an element that is decoded whole, such as a row or a shared string.
const (
	maxEntryBytes    = 4 << 20
	maxEntryElements = 8 * excelColumns
	maxDepth         = 32
	maxAttributes    = 256
)

// saveAsCSV ends the error of a workbook that is past a limit.
const saveAsCSV = ": save it as CSV"

// visitor is given the start of an element, and the name of its parent. If it reads on to the element's end, it is not
// given the element's children.
type visitor func(decoder *xml.Decoder, parent string, start xml.StartElement) error

// readPart visits the elements of one XML file of a workbook, in bounded memory however far it unpacks.
func readPart(archive *zip.Reader, name string, mostBytes uint64, visit visitor) error {
	at := slices.IndexFunc(archive.File, func(f *zip.File) bool {
		return path.Clean("/"+strings.ReplaceAll(f.Name, `\`, "/")) == path.Clean("/"+name)
	})
	if at < 0 {
		return fmt.Errorf("%.100q: %w", name, fs.ErrNotExist)
	} else if archive.File[at].UncompressedSize64 > mostBytes {
		return fmt.Errorf("its part %.100q unpacks to more than %d MiB"+saveAsCSV, name, mostBytes>>20)
	}
	content, err := archive.File[at].Open()
	if err != nil {
		return err
	}
	defer func() { _ = content.Close() }() // it was only read
	tokens := &boundedTokens{name: name, in: io.LimitedReader{R: content}}
	tokens.raw = xml.NewDecoder(&tokens.in)
	decoder := xml.NewTokenDecoder(tokens)
	for {
		tokens.in.N, tokens.elements = maxEntryBytes, 0
		parent := tokens.innermost()
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return nil
		} else if start, ok := token.(xml.StartElement); ok && err == nil {
			err = visit(decoder, parent, start)
		}
		if err != nil {
			return err
		}
	}
}

// boundedTokens fails before a decoder holds too much. encoding/xml has no limits of its own.
type boundedTokens struct {
	name     string
	in       io.LimitedReader // the limit is renewed for each entry
	raw      *xml.Decoder
	open     []string // the names of the elements that have not ended
	elements int      // in this entry
}

func (b *boundedTokens) innermost() string {
	if len(b.open) == 0 {
		return ""
	}
	return b.open[len(b.open)-1]
}

func (b *boundedTokens) Token() (xml.Token, error) {
	token, err := b.raw.RawToken()
	if b.in.N == 0 {
		return nil, fmt.Errorf("its part %.100q has a row, a text or a tag of more than %d MiB"+saveAsCSV, b.name, maxEntryBytes>>20)
	}
	switch token := token.(type) {
	case xml.StartElement:
		b.open = append(b.open, token.Name.Local)
		switch b.elements++; {
		case len(b.open) > maxDepth:
			return nil, fmt.Errorf("its part %.100q nests elements more than %d deep"+saveAsCSV, b.name, maxDepth)
		case len(token.Attr) > maxAttributes:
			return nil, fmt.Errorf("its part %.100q has a tag with more than %d attributes"+saveAsCSV, b.name, maxAttributes)
		case b.elements > maxEntryElements:
			return nil, fmt.Errorf("its part %.100q has a row or a text of more than %d elements"+saveAsCSV, b.name, maxEntryElements)
		}
	case xml.EndElement:
		b.open = b.open[:max(0, len(b.open)-1)]
	}
	return token, err
}
