package ingest

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"

	"github.com/ordertally/ordertally/internal/files/records"
)

const (
	maxEntries = 10_000
	// maxUnpackedBytes bounds the sizes that an archive declares; archive/zip holds each entry to its own.
	maxUnpackedBytes = 4 << 30

	encryptedFlag = 1
)

var (
	// litter is what operating systems put in an archive unasked.
	litter = regexp.MustCompile(`(?i)(^|/)(__MACOSX/|\._|(\.DS_Store|Thumbs\.db|desktop\.ini)$)`)
	// paperwork comes with an export. Any other entry must be readable, so that no orders are dropped unseen.
	paperwork = regexp.MustCompile(`(?i)^(read[ _-]?me|licen[cs]e|liesmich|lisez-?moi|leeme|.*(说明|說明|须知))[^.]*(\.txt)?$|\.(pdf|md|html?|rtf|docx?|png|jpe?g|gif|url)$`)
)

// unpack returns the entries of a zip archive, each in a temporary file, and any other input as it is.
func (s *sources) unpack(input records.Input) ([]records.Input, error) {
	inputs := []records.Input{input}
	var entryErr error // which names its entry
	err := input.Open(func(file *io.SectionReader) error {
		start := make([]byte, 4)
		if _, _ = file.ReadAt(start, 0); string(start) != "PK\x03\x04" && string(start) != "PK\x05\x06" { // an error comes again on reading
			return nil
		}
		archive, err := zip.NewReader(file, file.Size())
		if err != nil {
			return fmt.Errorf("it is damaged or cut short: %w", err)
		} else if slices.ContainsFunc(archive.File, marksDocument) {
			return nil
		} else if err := checkSize(archive); err != nil {
			return err
		}
		inputs, entryErr = s.entries(input.Name, archive)
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", input.Name, err)
	}
	return inputs, entryErr
}

// marksDocument tells a workbook, or another office file, from an archive of files.
func marksDocument(f *zip.File) bool {
	return f.Name == "xl/workbook.xml" || f.Name == "[Content_Types].xml" || f.Name == "mimetype"
}

func checkSize(archive *zip.Reader) error {
	if len(archive.File) > maxEntries {
		return fmt.Errorf("it has more than %d entries: unpack it, and give the folder", maxEntries)
	}
	var size uint64
	for _, f := range archive.File {
		if size += min(f.UncompressedSize64, maxUnpackedBytes+1); size > maxUnpackedBytes {
			return fmt.Errorf("it unpacks to more than %d GiB: unpack it, and give the folder", maxUnpackedBytes>>30)
		}
	}
	return nil
}

func (s *sources) entries(name string, archive *zip.Reader) (inputs []records.Input, err error) {
	for _, f := range archive.File {
		f.Name = s.decodeName(f.Name)
	}
	// The order of a folder's files.
	slices.SortStableFunc(archive.File, func(a, b *zip.File) int {
		return slices.Compare(strings.Split(a.Name, "/"), strings.Split(b.Name, "/"))
	})
	for _, f := range archive.File {
		label := name + "/" + strings.Map(printable, f.Name)
		if !utf8.ValidString(f.Name) {
			label = fmt.Sprintf("%s/%+q (a name that is not UTF-8, which --encoding decodes)", name, f.Name)
		}
		isHidden := slices.ContainsFunc(strings.Split(f.Name, "/"), func(part string) bool { return part != "." && part != ".." && hidden(part) })
		switch {
		case f.Mode().IsDir() || litter.MatchString(f.Name):
		case isHidden || !f.Mode().IsRegular() || paperwork.MatchString(path.Base(f.Name)):
			s.screen.Println(label + ": not read, since it is not taken for an export")
		case f.Flags&encryptedFlag != 0:
			return nil, fmt.Errorf("%s: it is encrypted: unpack the archive with its password, and give the folder", label)
		default:
			content, err := f.Open()
			if errors.Is(err, zip.ErrAlgorithm) {
				return nil, fmt.Errorf("%s: it is packed by method %d, and only deflate is read: unpack the archive, and give the folder", label, f.Method)
			} else if err != nil {
				return nil, fmt.Errorf("%s: %w", label, err)
			}
			input, err := s.spool(label, content)
			if err = errors.Join(err, content.Close()); err != nil {
				return nil, err
			}
			inputs = append(inputs, input)
		}
	}
	if inputs == nil {
		return nil, fmt.Errorf("%s: the archive holds no export", name)
	}
	return inputs, nil
}

func printable(r rune) rune {
	if r < ' ' || 0x7f <= r && r < 0xa0 {
		return '?'
	}
	return r
}

// decodeName decodes a name that an old archiver wrote in its machine's code page, and gives it forward slashes.
// Without --encoding such a name stays as it is: a byte that looks like a backslash may be half of a character.
func (s *sources) decodeName(name string) string {
	if !utf8.ValidString(name) {
		given, err := htmlindex.Get(s.encoding)
		if err != nil {
			return name
		}
		name, _ = given.NewDecoder().String(name) // a decoder does not fail: it marks what it cannot read
	}
	return strings.ReplaceAll(name, `\`, "/")
}
