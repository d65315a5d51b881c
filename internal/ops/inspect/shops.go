package inspect

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ordertally/ordertally/examples/shops"
	"github.com/ordertally/ordertally/internal/source"
	"github.com/ordertally/ordertally/internal/source/guess"
)

// knownShop is the source file of a shop system, being fitted to a database.
type knownShop struct {
	*Database
	spec         *source.Spec
	ours, theirs string // what the topics' names begin with, in the file and in the database
}

// draftKnownShop returns "" if the database is of no shop system that has a source file.
func (d *Database) draftKnownShop() (string, error) {
	files, _ := fs.Glob(shops.Sources, "*/source.yaml") // the pattern is valid
	for _, file := range files {
		text, _ := shops.Sources.ReadFile(file) // it has just been listed
		spec, err := source.Parse(file, text)
		if err != nil {
			return "", err
		}
		k, found := knownShop{Database: d, spec: spec, ours: commonStart(spec)}, []string(nil)
		for _, topic := range d.Topics {
			var named bool
			if k.theirs, named = strings.CutSuffix(topic, strings.TrimPrefix(spec.Orders.Topic, k.ours)); named && k.fits() {
				found = append(found, k.theirs)
			}
		}
		switch {
		case len(found) > 1:
			return "", fmt.Errorf("the topics are of several shops, and a pipeline reads one: give just one of '%s*'", strings.Join(found, "*', '"))
		case len(found) == 1:
			k.theirs = found[0]
			return k.draft(text)
		}
	}
	return "", nil
}

// commonStart returns what all of a file's topics begin with, up to the end of the tables' prefix.
func commonStart(spec *source.Spec) string {
	start := spec.Orders.Topic
	for !strings.HasSuffix(start, "_") && !strings.HasSuffix(start, ".") ||
		slices.ContainsFunc(spec.Tables(), func(t source.Table) bool { return !strings.HasPrefix(t.Topic, start) }) {
		start = start[:len(start)-1]
	}
	return start
}

func (k knownShop) topic(ours string) string { return k.theirs + strings.TrimPrefix(ours, k.ours) }

// fits reports whether the orders have every column that the file reads.
func (k knownShop) fits() bool {
	rows := k.shape(k.topic(k.spec.Orders.Topic)).Rows
	return !slices.ContainsFunc(k.spec.Tables()[0].Mentions, func(m source.Mention) bool { return !slices.ContainsFunc(rows, m.In) })
}

func (k knownShop) draft(text []byte) (string, error) {
	var document yaml.Node
	if err := yaml.Unmarshal(text, &document); err != nil {
		return "", err
	}
	k.fit(document.Content[0], nil)
	var draft strings.Builder
	encoder := yaml.NewEncoder(&draft)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(&document), encoder.Close())
	return draft.String(), err
}

// fit changes a part of the file, which those keys lead to. It reports whether that now has a comment, which needs a
// line of its own.
func (k knownShop) fit(node *yaml.Node, keys []string) (commented bool) {
	if len(keys) == 3 && node.Kind != yaml.SequenceNode && keys[1] == "fields" && guess.IsTime(keys[2]) {
		return k.fitTime(node, keys[0])
	}
	for i, inner := range node.Content {
		switch {
		case node.Kind == yaml.SequenceNode:
			commented = k.fit(inner, keys) || commented
		case i%2 == 1:
			commented = k.fit(inner, append(slices.Clip(keys), node.Content[i-1].Value)) || commented
		}
	}
	switch {
	case commented:
		node.Style = 0
	case node.Kind != yaml.ScalarNode:
	case keys[len(keys)-1] == "topic":
		if node.Value = k.topic(node.Value); !slices.Contains(k.Topics, node.Value) {
			node.LineComment = "not among the topics: have the connector send this table, or create the topic if the table is empty"
			return true
		}
	case keys[1] == "amounts" || keys[1] == "fields" && guess.IsAmount(keys[2]):
		// A known shop has no whole cents, so only decimals that come as bytes need to be asked about.
		if t, p := k.column(keys[0], node.Value); p.All(source.IsBase64Decimal) {
			return setOptions(node, node.Value, t.amountOptions(keys[2], p))
		}
	}
	return commented
}

// fitTime keeps a zone only if it is UTC. Any other in the file is an example of the shop's own.
func (k knownShop) fitTime(node *yaml.Node, section string) (commented bool) {
	ref := source.Ref{Path: node.Value}
	_ = node.Decode(&ref) // a path alone is not a mapping
	var options []setting
	if _, p := k.column(section, ref.Path); guess.UnitOf(p) != "" {
		options = append(options, setting{name: "unit", value: guess.UnitOf(p)})
	}
	if ref.Timezone == "UTC" {
		options = append(options, setting{name: "timezone", value: "UTC"})
	} else if ref.Timezone != "" {
		options = append(options, blank("timezone", "the zone in the shop's settings, such as "+ref.Timezone+"."))
	}
	return setOptions(node, ref.Path, options)
}

// column returns what the sample shows of a path of the orders or of the items.
func (k knownShop) column(section, path string) (table, guess.Path) {
	topic, rest := k.spec.Locate(path)
	if section == "items" {
		topic, rest = k.spec.Items.Topic, path
	}
	shape := k.shape(k.topic(topic))
	return table{shape: shape}, *cmp.Or(shape.Path(rest), new(guess.Path))
}

// setOptions makes a node a path with some options, if there are any. It reports whether one has a comment.
func setOptions(node *yaml.Node, path string, options []setting) (commented bool) {
	if options == nil {
		return false
	}
	*node = yaml.Node{Kind: yaml.MappingNode, Style: yaml.FlowStyle}
	for _, o := range slices.Insert(options, 0, setting{name: "path", value: path}) {
		node.Content = append(node.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: o.name}, &yaml.Node{Kind: yaml.ScalarNode, Value: o.value, LineComment: o.comment})
		if o.comment != "" {
			node.Style = 0
		}
	}
	return node.Style == 0
}
