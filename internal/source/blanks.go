package source

import (
	"strings"

	"go.yaml.in/yaml/v3"
)

// Blank stands in a drafted source file for a value that the messages do not show. The comment after it says how to find
// the value. In quotes it is ordinary text.
const Blank = "???"

// refuseBlanks fails at the first blank, and repeats its comment.
func (p *parser) refuseBlanks(node *yaml.Node) {
	if node.Kind == yaml.ScalarNode && node.Style == 0 && node.Value == Blank {
		problem := "fill in the blank (" + Blank + ")"
		if advice := strings.TrimLeft(node.LineComment, "# "); advice != "" {
			problem += ": " + strings.TrimSuffix(advice, ".")
		}
		p.fail(node, problem)
	}
	for i, inner := range node.Content {
		if inner.Value == Blank && inner.LineComment == "" && node.Kind == yaml.MappingNode && i%2 == 0 {
			inner.LineComment = node.Content[i+1].LineComment // a blank name has its comment after its value
		}
		p.refuseBlanks(inner)
	}
}
