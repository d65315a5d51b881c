package rows

import (
	"archive/zip"
	"encoding/xml"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

const (
	maxStrings     = 8_000_000
	maxStringBytes = 256 << 20 // of all together

	blockStrings = 16
)

var escapedRune = regexp.MustCompile(`_x[0-9A-Fa-f]{4}_`)

// richText is a string, without its phonetic guide.
type richText string

// UnmarshalXML joins the text of the element's runs. It uses no reflection, since a workbook has millions of strings.
func (t *richText) UnmarshalXML(decoder *xml.Decoder, _ xml.StartElement) error {
	var text []byte
	for depth, inText := 1, false; depth > 0; {
		token, err := decoder.Token()
		switch token := token.(type) {
		case xml.StartElement:
			if inText = token.Name.Local == "t"; inText || token.Name.Local == "r" {
				depth++
			} else {
				err = decoder.Skip()
			}
		case xml.EndElement:
			depth, inText = depth-1, false
		case xml.CharData:
			if inText {
				text = append(text, token...)
			}
		}
		if err != nil {
			return err
		}
	}
	if *t = richText(text); strings.Contains(string(*t), "_x") {
		*t = richText(escapedRune.ReplaceAllStringFunc(string(*t), func(escape string) string {
			code, _ := strconv.ParseUint(escape[2:6], 16, 16) // the pattern has checked it
			return string(rune(code))
		}))
	}
	return nil
}

// sharedStrings is the table of texts that cells refer to by number. It packs them in blocks, so that a string costs
// five bytes beside its text, and no text is copied when the table grows.
type sharedStrings struct {
	blocks       []stringBlock
	count, bytes int
	pending      []byte // the text of the last block, until it is finished
}

type stringBlock struct {
	text string
	ends [blockStrings]uint32
}

func (s *sharedStrings) at(i int) string {
	block, start := &s.blocks[i/blockStrings], uint32(0)
	if i %= blockStrings; i > 0 {
		start = block.ends[i-1]
	}
	return block.text[start:block.ends[i]]
}

func (s *sharedStrings) add(text string) error {
	switch s.bytes += len(text); {
	case s.count == maxStrings:
		return fmt.Errorf("it has more than %d shared strings"+saveAsCSV, maxStrings)
	case s.bytes > maxStringBytes:
		return fmt.Errorf("its shared strings take more than %d MiB"+saveAsCSV, maxStringBytes>>20)
	case s.count%blockStrings == 0:
		s.finishBlock()
		s.blocks = append(s.blocks, stringBlock{})
	}
	s.pending = append(s.pending, text...)
	s.blocks[len(s.blocks)-1].ends[s.count%blockStrings] = uint32(len(s.pending))
	s.count++
	return nil
}

func (s *sharedStrings) finishBlock() {
	if len(s.blocks) > 0 {
		s.blocks[len(s.blocks)-1].text, s.pending = string(s.pending), s.pending[:0]
	}
}

func (s *sharedStrings) read(archive *zip.Reader, part string) error {
	defer s.finishBlock()
	return readPart(archive, part, MaxUnpackedBytes, func(decoder *xml.Decoder, _ string, start xml.StartElement) error {
		if start.Name.Local != "si" {
			return nil
		}
		var text richText
		if err := text.UnmarshalXML(decoder, start); err != nil {
			return err
		}
		return s.add(string(text))
	})
}
