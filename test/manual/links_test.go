package manual

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ordertally/ordertally/internal/testkit/checkout"
)

var (
	link        = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	codeSpan    = regexp.MustCompile("`[^`]*`")
	heading     = regexp.MustCompile(`^#+ +(.*)`)
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
)

func TestLinksResolve(t *testing.T) {
	root, checked := checkout.Path(t, "."), 0
	for _, name := range markdownFiles(t, root) {
		path := filepath.Join(root, name)
		for i, line := range readPage(t, path).prose {
			for _, match := range link.FindAllStringSubmatch(codeSpan.ReplaceAllString(line, ""), -1) {
				if strings.Contains(match[1], ":") {
					continue
				}
				checked++
				file, anchor, _ := strings.Cut(match[1], "#")
				target := path
				if file != "" {
					target = filepath.Join(filepath.Dir(path), file)
				}
				if _, err := os.Stat(target); err != nil {
					t.Errorf("%s:%d: %s leads to no file", name, i+1, match[1])
				} else if anchor != "" && !slices.Contains(anchors(readPage(t, target)), anchor) {
					t.Errorf("%s:%d: %s leads to no heading", name, i+1, match[1])
				}
			}
		}
	}
	if checked == 0 {
		t.Error("no link was found")
	}
}

// markdownFiles leaves out hidden folders and dist, which hold downloads and copies.
func markdownFiles(t *testing.T, root string) []string {
	var names []string
	err := fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
			return err
		case entry.IsDir() && (name == "dist" || strings.HasPrefix(entry.Name(), ".")):
			return fs.SkipDir
		case strings.HasSuffix(name, ".md"):
			names = append(names, name)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return names
}

// anchors names a page's headings as GitHub does, which numbers those that repeat.
func anchors(p page) []string {
	var names []string
	seen := map[string]int{}
	for _, line := range p.prose {
		match := heading.FindStringSubmatch(line)
		if match == nil {
			continue
		}
		title := punctuation.ReplaceAllString(link.ReplaceAllString(match[1], ""), "")
		name := strings.ReplaceAll(strings.ToLower(title), " ", "-")
		if seen[name]++; seen[name] > 1 {
			name = fmt.Sprintf("%s-%d", name, seen[name]-1)
		}
		names = append(names, name)
	}
	return names
}
