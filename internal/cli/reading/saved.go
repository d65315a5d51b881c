package reading

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ordertally/ordertally/internal/source"
)

const savedVersion = 1

// ofOneRun lists the fields of MappingFlags that are not saved.
var ofOneRun = []string{"AsOf", "Delete", "Purpose"}

// saved is a mapping file.
type saved struct {
	flags   MappingFlags
	layouts []map[string]string // the columns of each kind of file, by field
	known   []string            // the known layouts that they follow
	source  *source.Spec
}

var wordStart = regexp.MustCompile(`([a-z])([A-Z])`)

// savedFlag is a field of MappingFlags, under its flag's name.
type savedFlag struct {
	key   string
	value reflect.Value
}

func savedFlags(flags *MappingFlags) (all []savedFlag) {
	for field, value := range reflect.ValueOf(flags).Elem().Fields() {
		key, named := field.Tag.Lookup("name")
		if !named {
			key = strings.ToLower(wordStart.ReplaceAllString(field.Name, "$1-$2"))
		}
		if !slices.Contains(ofOneRun, field.Name) {
			all = append(all, savedFlag{key, value})
		}
	}
	return all
}

func readSaved(path string) (s saved, err error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return s, err
	}
	var nodes map[string]yaml.Node
	var version int
	if err := yaml.Unmarshal(text, &nodes); err != nil {
		return s, fmt.Errorf("%s: %w", path, err)
	} else if node := nodes["version"]; node.Decode(&version) != nil || version < 1 {
		return s, fmt.Errorf("%s has no version, so it is not a file that --save-mapping wrote", path)
	} else if version > savedVersion {
		return s, fmt.Errorf("%s has format version %d and this program knows up to %d: upgrade it", path, version, savedVersion)
	}
	var spec yaml.Node
	keys := append(savedFlags(&s.flags), savedFlag{"read", reflect.ValueOf(&s.layouts).Elem()}, savedFlag{"layouts", reflect.ValueOf(&s.known).Elem()},
		savedFlag{"json-source", reflect.ValueOf(&spec).Elem()})
	var names []string
	for _, k := range keys {
		if node, given := nodes[k.key]; given {
			if err := node.Decode(k.value.Addr().Interface()); err != nil {
				return s, fmt.Errorf("%s:%d: %s has the wrong kind of value", path, node.Line, k.key)
			}
		}
		names = append(names, k.key)
	}
	for key, node := range nodes {
		// Saved mappings may have mixed-currencies, which has no effect.
		if key != "version" && key != "mixed-currencies" && !slices.Contains(names, key) {
			return s, fmt.Errorf("%s:%d: the key %q is not known; a mapping can have %s", path, node.Line, key, strings.Join(names, ", "))
		}
	}
	if !spec.IsZero() {
		if text, err = yaml.Marshal(&spec); err == nil {
			s.source, err = source.Parse(path+"'s json-source", text)
		}
	}
	return s, err
}

// checkReplaceable allows only an earlier mapping: a forgotten argument would make the export itself the file to write.
func checkReplaceable(path string) error {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) && path != "" {
		return nil
	} else if err == nil && info.Size() > 0 {
		if _, err := readSaved(path); err != nil {
			return fmt.Errorf("%s is there already, and is no mapping that this program can replace", path)
		}
	}
	return err
}

func (s saved) write(path string) error {
	if err := checkReplaceable(path); err != nil {
		return err
	}
	text := fmt.Appendf(nil, "# How ordertally reads an export. Give it with --mapping.\nversion: %d\n", savedVersion)
	for _, k := range append(savedFlags(&s.flags), savedFlag{"layouts", reflect.ValueOf(s.known)}, savedFlag{"read", reflect.ValueOf(s.layouts)}) {
		if !k.value.IsZero() {
			entry, err := yaml.Marshal(map[string]any{k.key: k.value.Interface()})
			if err != nil {
				return err
			}
			text = append(text, entry...)
		}
	}
	if s.source != nil {
		text = fmt.Appendf(text, "json-source: %s\n", s.source)
	}
	return os.WriteFile(path, text, 0o666) //nolint:gosec // it holds no secret
}
