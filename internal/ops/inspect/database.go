package inspect

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/ordertally/ordertally/internal/kafka"
)

// Database is the topics of a connector. Each is sampled when it is first needed, since a shop may have hundreds.
type Database struct {
	Topics []string
	Shape  func(topic string) (*Shape, error)

	shapes map[string]*Shape
	err    error // the first
}

// shape returns an empty one for a topic that is not among them, or cannot be read.
func (d *Database) shape(topic string) *Shape {
	if d.shapes[topic] == nil && d.err == nil && slices.Contains(d.Topics, topic) {
		d.shapes[topic], d.err = d.Shape(topic)
	}
	return cmp.Or(d.shapes[topic], new(Shape))
}

// Draft returns a source file for all the topics: that of a shop system which has such tables, or else a proposal.
func (d *Database) Draft() (string, error) {
	d.shapes = map[string]*Shape{}
	draft, err := d.draftKnownShop()
	if draft == "" && err == nil {
		draft, err = d.propose()
	}
	return draft, cmp.Or(d.err, err)
}

// Matching returns the topics that some names or patterns such as shop.* stand for.
func Matching(ctx context.Context, client *kafka.Client, patterns []string) (matching []string, err error) {
	wanted := patterns
	if slices.ContainsFunc(patterns, IsPattern) {
		wanted = nil // all
	}
	topics, err := client.Topics(ctx, wanted...)
	if err != nil {
		return nil, err
	}
	for _, pattern := range patterns {
		had := len(matching)
		for name := range topics {
			if matches, _ := path.Match(pattern, name); matches { // a malformed pattern matches nothing
				matching = append(matching, name)
			}
		}
		if len(matching) == had {
			return nil, fmt.Errorf("there is no topic %s", pattern)
		}
	}
	slices.Sort(matching)
	return slices.Compact(matching), nil
}

// IsPattern reports whether a name stands for several topics.
func IsPattern(name string) bool { return strings.Contains(name, "*") }
