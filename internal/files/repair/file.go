// Package repair writes dead letters as files that people can correct, and sends the corrections.
//
// A repair file names each row's letter, and carries the flags that the rows were read with:
//
//	# ordertally repair file 1 - keep this line and the first column - decimal=comma&…
//	ordertally-letter;Nr;Ort;Wert
//	dl-5f0c2b7e91d4a368;2;Bonn;12,5O
//
// In a file of JSON records, the first line and each letter's id are JSON lines of their own.
package repair

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/ordertally/ordertally/internal/files/mapping"
	"github.com/ordertally/ordertally/internal/files/records"
)

const (
	version = 1
	// JSONStart is how a repair file of JSON records begins.
	JSONStart = `{"ordertally":`
)

var (
	// A spreadsheet may have quoted any cell, and added separators to the first line.
	firstLine = regexp.MustCompile(`^(?:"?# ordertally |\{"ordertally": ?")repair file (\d+) - [a-z ]+ - ([\w%+=&.~-]*)`)
	firstCell = regexp.MustCompile(`^("?)(dl-[0-9a-f]{16}|` + records.LetterColumn + `)("?)(?:[,;|\t ]|$)`)
)

// File is some dead letters that were read in the same way, as somebody has corrected them.
type File struct {
	Name    string
	Reading string
	Columns string
	Entries []Entry
}

// Entry is the text that takes the place of a letter. It may have several lines.
type Entry struct {
	Letter string `json:"id"`
	Text   string `json:"value"`
	Line   int64  `json:"-"` // in the file
}

// Read returns nil for an input that is no repair file.
func Read(flags mapping.Options, input records.Input) (file *File, err error) {
	if input.Stream != nil {
		return nil, nil
	}
	err = records.Text(flags, input, func(text io.Reader) error {
		in := bufio.NewReader(text)
		if start, _ := in.Peek(200); !firstLine.Match(start) { // an error comes again when the input is read as an export
			return nil
		}
		whole, err := io.ReadAll(in)
		if err == nil {
			file, err = parse(input.Name, string(whole))
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", input.Name, err)
	}
	return file, nil
}

func parse(name, text string) (*File, error) {
	lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n")
	first, isJSON := firstLine.FindStringSubmatch(lines[0]), strings.HasPrefix(text, "{")
	if found, _ := strconv.Atoi(first[1]); found > version {
		return nil, fmt.Errorf("it has format version %d and this program knows up to %d: upgrade it", found, version)
	}
	file := &File{Name: name, Reading: first[2]}
	parts := [][]string{nil} // the lines of the header, and then of each entry
	for i, line := range lines[1:] {
		number, id := int64(i+2), ""
		if mark := string(records.MarkOf([]byte(line))); mark == string(records.UpstreamMark) {
			return nil, records.ErrUpstream
		} else if isJSON && strings.HasPrefix(mark, "dl-") {
			id, line, number = mark, "", number+1
		} else if cell := firstCell.FindStringSubmatch(line); !isJSON && cell != nil {
			// A spreadsheet that took the whole row for one cell has quoted it whole, and that quote stays.
			id, line = cell[2], strings.TrimSuffix(cell[1], cell[3])+line[len(cell[0]):]
		}
		if id != "" && id != records.LetterColumn {
			file.Entries, parts = append(file.Entries, Entry{Letter: id, Line: number}), append(parts, nil)
		}
		parts[len(parts)-1] = append(parts[len(parts)-1], line)
	}
	for i, part := range parts {
		text := strings.Trim(strings.Join(part, "\n"), "\n")
		if !isJSON {
			text = unguard(text)
		}
		if i > 0 {
			file.Entries[i-1].Text = text
		} else if file.Columns = text; isJSON && text != "" && records.MarkOf([]byte(text)) == "" {
			return nil, errors.New("a record has lost the line above it that names its dead letter: restore that line")
		}
	}
	if file.Entries == nil && len(parts[0]) > 3 {
		return nil, errors.New("its rows have lost the first column, which names their dead letters: restore it")
	}
	return file, nil
}
