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
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ordertally/ordertally/internal/money"
)

// MaxUnpackedBytes is the most that a workbook may unpack to. archive/zip holds each part to the size it declares.
const MaxUnpackedBytes = 1 << 30

const (
	// maxListBytes is the most that each of the lists of sheets, relationships and styles may unpack to.
	maxListBytes   = 32 << 20
	maxSheets      = 1000
	maxLinks       = 10_000
	maxStyles      = 250_000 // of cells, and also the most number formats
	maxFormatBytes = 1024
)

var (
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

	strings sharedStrings
	styles  []style
	epoch   time.Time
	text    textBudget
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

// OpenWorkbook reads all but the sheets' rows.
func OpenWorkbook(file io.ReaderAt, size int64) (*Workbook, error) {
	archive, err := zip.NewReader(file, size)
	if err != nil {
		return nil, err
	}
	var unpacked uint64
	for _, part := range archive.File {
		if unpacked += min(part.UncompressedSize64, MaxUnpackedBytes+1); unpacked > MaxUnpackedBytes {
			return nil, fmt.Errorf("it unpacks to more than %d MiB"+saveAsCSV, MaxUnpackedBytes>>20)
		}
	}
	w := &Workbook{epoch: time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC), text: textBudget{sheets: map[string]textSize{}}}
	links, err := readLinks(archive)
	if err == nil {
		err = w.readSheets(archive, links.worksheets)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errors.New("it is a zip archive but no xlsx workbook: unpack it, or save it as xlsx or CSV")
	}
	if err == nil && links.styles != "" {
		err = w.readStyles(archive, links.styles)
	}
	if err == nil && links.strings != "" {
		err = w.strings.read(archive, links.strings)
	}
	return w, err
}

func attribute(start xml.StartElement, name string) string {
	for _, a := range start.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

// links names the parts of a workbook.
type links struct {
	worksheets      map[string]string // by id
	strings, styles string
}

func readLinks(archive *zip.Reader) (links, error) {
	found, count := links{worksheets: map[string]string{}}, 0
	err := readPart(archive, "xl/_rels/workbook.xml.rels", maxListBytes, func(_ *xml.Decoder, _ string, start xml.StartElement) error {
		if start.Name.Local != "Relationship" {
			return nil
		} else if count++; count > maxLinks {
			return fmt.Errorf("it has more than %d relationships"+saveAsCSV, maxLinks)
		}
		part := attribute(start, "Target")
		if !path.IsAbs(part) {
			part = "xl/" + part
		}
		switch part = path.Clean("/" + part)[1:]; path.Base(attribute(start, "Type")) {
		case "worksheet":
			found.worksheets[attribute(start, "Id")] = part
		case "sharedStrings":
			found.strings = part
		case "styles":
			found.styles = part
		}
		return nil
	})
	return found, err
}

func (w *Workbook) readSheets(archive *zip.Reader, parts map[string]string) error {
	count := 0
	return readPart(archive, "xl/workbook.xml", maxListBytes, func(_ *xml.Decoder, parent string, start xml.StartElement) error {
		if from1904, _ := strconv.ParseBool(attribute(start, "date1904")); from1904 && start.Name.Local == "workbookPr" {
			w.epoch = time.Date(1904, 1, 1, 0, 0, 0, 0, time.UTC)
		}
		if parent != "sheets" || start.Name.Local != "sheet" {
			return nil
		}
		state := attribute(start, "state")
		sheet := Sheet{attribute(start, "name"), state != "" && state != "visible", parts[attribute(start, "id")]}
		switch count++; {
		case count > maxSheets:
			return fmt.Errorf("it has more than %d sheets"+saveAsCSV, maxSheets)
		case slices.ContainsFunc(w.Sheets, func(other Sheet) bool { return other.part == sheet.part }):
			return fmt.Errorf("it is damaged: sheet %.40q has the same part as another", sheet.Name)
		case sheet.part != "": // a chart has none
			w.Sheets = append(w.Sheets, sheet)
		}
		return nil
	})
}

func (w *Workbook) readStyles(archive *zip.Reader, part string) error {
	custom := map[int]style{}
	var formats []int // of each style
	err := readPart(archive, part, maxListBytes, func(_ *xml.Decoder, parent string, start xml.StartElement) error {
		id, _ := strconv.Atoi(strings.TrimSpace(attribute(start, "numFmtId"))) // without one, it is the general format
		switch code := attribute(start, "formatCode"); {
		case len(code) > maxFormatBytes:
			return fmt.Errorf("it has a number format of more than %d bytes"+saveAsCSV, maxFormatBytes)
		case parent == "numFmts" && start.Name.Local == "numFmt":
			custom[id] = styleOf(code)
		case parent == "cellXfs" && start.Name.Local == "xf":
			formats = append(formats, id)
		}
		if max(len(custom), len(formats)) > maxStyles {
			return fmt.Errorf("it has more than %d styles"+saveAsCSV, maxStyles)
		}
		return nil
	})
	for _, id := range formats {
		s, isCustom := custom[id]
		if !isCustom {
			s.date = 14 <= id && id <= 22 || 27 <= id && id <= 36 || 50 <= id && id <= 58
		}
		w.styles = append(w.styles, s)
	}
	return err
}

func styleOf(format string) style {
	code := strings.ToLower(notAPattern.ReplaceAllString(format, ""))
	s := style{date: strings.Contains(code, "yy") || strings.Contains(code, "d") && strings.Contains(code, "m")}
	positive, _, _ := strings.Cut(format, ";")
	if name, known := money.Currency(notShown.ReplaceAllString(positive, "")); known {
		s.currency = &name
	}
	if strings.Trim(code, "0") == "" {
		s.zeros = len(code)
	}
	return s
}
