package rows

import (
	"archive/zip"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/ordertally/ordertally/internal/money"
)

// MaxUnpackedBytes is the most that a workbook may unpack to. archive/zip holds each part to the size it declares.
const MaxUnpackedBytes = 1 << 30

var (
	escapedRune = regexp.MustCompile(`_x[0-9A-Fa-f]{4}_`)
	notAPattern = regexp.MustCompile(`"[^"]*"|\[[^\]]*\]|[\\_*].`)
	// notShown finds the parts of a number format that show no text: padding, digits, a locale, a colour or a condition.
	notShown = regexp.MustCompile(`[_*].|\[\$|-[^\]\[]*\]|\[[^$][^\]]*\]|[-+#0?.,()"\\\s\]]`)
)

// Workbook is an xlsx file's list of sheets, and what their cells refer to.
//
// It reads the XML itself because excelize's row reader does not say which cells are numbers: the number 1.234 and
// the text "1.234" of a German export would look the same.
type Workbook struct {
	Sheets []Sheet

	strings []string
	styles  []style
	epoch   time.Time
}

// Sheet is a sheet of a workbook.
type Sheet struct {
	Name   string
	Hidden bool
	part   string
}

// style is what a number format says of a number's meaning.
type style struct {
	date     bool
	zeros    int     // the width that an id is padded to
	currency *string // nil if the format shows none
}

// richText is a string, without its phonetic guide.
type richText struct {
	Plain string   `xml:"t"`
	Runs  []string `xml:"r>t"`
}

func (t richText) String() string {
	return escapedRune.ReplaceAllStringFunc(t.Plain+strings.Join(t.Runs, ""), func(escape string) string {
		code, _ := strconv.ParseUint(escape[2:6], 16, 16) // the pattern has checked it
		return string(rune(code))
	})
}

// OpenWorkbook reads all but the sheets' rows.
func OpenWorkbook(file io.ReaderAt, size int64) (*Workbook, error) {
	archive, err := zip.NewReader(file, size)
	if err != nil {
		return nil, err
	}
	var unpacked uint64
	for _, part := range archive.File {
		if unpacked += min(part.UncompressedSize64, MaxUnpackedBytes+1); unpacked > MaxUnpackedBytes {
			return nil, fmt.Errorf("it unpacks to more than %d MiB: save it as CSV", MaxUnpackedBytes>>20)
		}
	}
	var book struct {
		Properties struct {
			From1904 bool `xml:"date1904,attr"`
		} `xml:"workbookPr"`
		Sheets []struct {
			Name  string `xml:"name,attr"`
			State string `xml:"state,attr"`
			ID    string `xml:"id,attr"`
		} `xml:"sheets>sheet"`
	}
	var links struct {
		All []struct {
			ID     string `xml:"Id,attr"`
			Type   string `xml:"Type,attr"`
			Target string `xml:"Target,attr"`
		} `xml:"Relationship"`
	}
	if err := errors.Join(decodePart(archive, "xl/workbook.xml", &book), decodePart(archive, "xl/_rels/workbook.xml.rels", &links)); errors.Is(err, fs.ErrNotExist) {
		return nil, errors.New("it is a zip archive but no xlsx workbook: unpack it, or save it as xlsx or CSV")
	} else if err != nil {
		return nil, err
	}
	w := &Workbook{epoch: time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC)}
	if book.Properties.From1904 {
		w.epoch = time.Date(1904, 1, 1, 0, 0, 0, 0, time.UTC)
	}
	worksheets := map[string]string{}
	for _, link := range links.All {
		part, absolute := strings.CutPrefix(link.Target, "/")
		if !absolute {
			part = path.Join("xl", part)
		}
		switch path.Base(link.Type) {
		case "worksheet":
			worksheets[link.ID] = part
		case "sharedStrings":
			err = errors.Join(err, w.readStrings(archive, part))
		case "styles":
			err = errors.Join(err, w.readStyles(archive, part))
		}
	}
	for _, sheet := range book.Sheets {
		if part := worksheets[sheet.ID]; part != "" {
			w.Sheets = append(w.Sheets, Sheet{sheet.Name, sheet.State != "" && sheet.State != "visible", part})
		}
	}
	return w, err
}

func decodePart[T any](archive *zip.Reader, name string, into *T) error {
	part, err := archive.Open(name)
	if err != nil {
		return err
	}
	return errors.Join(xml.NewDecoder(part).Decode(into), part.Close())
}

func (w *Workbook) readStrings(archive *zip.Reader, part string) error {
	var table struct {
		All []richText `xml:"si"`
	}
	err := decodePart(archive, part, &table)
	for _, text := range table.All {
		w.strings = append(w.strings, text.String())
	}
	return err
}

func (w *Workbook) readStyles(archive *zip.Reader, part string) error {
	type format struct {
		ID   int    `xml:"numFmtId,attr"`
		Code string `xml:"formatCode,attr"`
	}
	var sheet struct {
		Custom []format `xml:"numFmts>numFmt"`
		Cells  []format `xml:"cellXfs>xf"`
	}
	err := decodePart(archive, part, &sheet)
	codes, currencies := map[int]string{}, map[int]*string{}
	for _, f := range sheet.Custom {
		codes[f.ID] = strings.ToLower(notAPattern.ReplaceAllString(f.Code, ""))
		positive, _, _ := strings.Cut(f.Code, ";")
		if name, known := money.Currency(notShown.ReplaceAllString(positive, "")); known {
			currencies[f.ID] = &name
		}
	}
	for _, f := range sheet.Cells {
		code, custom := codes[f.ID]
		builtInDate := 14 <= f.ID && f.ID <= 22 || 27 <= f.ID && f.ID <= 36 || 50 <= f.ID && f.ID <= 58
		s := style{date: !custom && builtInDate || strings.Contains(code, "yy") || strings.Contains(code, "d") && strings.Contains(code, "m")}
		s.currency = currencies[f.ID]
		if strings.Trim(code, "0") == "" {
			s.zeros = len(code)
		}
		w.styles = append(w.styles, s)
	}
	return err
}
