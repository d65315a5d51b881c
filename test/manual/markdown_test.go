package manual

import (
	"os"
	"strings"
	"testing"
)

// block is a fenced block of code, with the number of its opening line.
type block struct {
	language, text string
	line           int
}

// page is a Markdown file. Its prose has a blank line for each line of a block, so that lines keep their numbers.
type page struct {
	prose  []string
	blocks []block
}

func readPage(t *testing.T, path string) page {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var p page
	var open *block
	for i, line := range strings.Split(string(text), "\n") {
		language, fence := strings.CutPrefix(strings.TrimSpace(line), "```")
		switch {
		case fence && open == nil:
			open, line = &block{language: language, line: i + 1}, ""
		case fence:
			p.blocks, open, line = append(p.blocks, *open), nil, ""
		case open != nil:
			open.text, line = open.text+line+"\n", ""
		}
		p.prose = append(p.prose, line)
	}
	if open != nil {
		t.Fatalf("%s:%d: the block is never closed", path, open.line)
	}
	return p
}
