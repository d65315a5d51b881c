package source

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/ordertally/ordertally/internal/jsonscan"
	"github.com/ordertally/ordertally/internal/source/plain"
)

// splitPath parts a path at its dots. `\.` is a dot in a name, and a[0] is a.0.
func splitPath(path string) []string {
	names := strings.Split(pathMarks.Replace(path), ".")
	for i := range names {
		names[i] = strings.ReplaceAll(names[i], "\x00", ".")
	}
	return names
}

var pathMarks = strings.NewReplacer(`\.`, "\x00", "[", ".", "]", "")

// Lookup returns the value at a path. It is for looking at a few messages; a mapping finds all its paths at once.
func Lookup(document jsonscan.Value, path string) jsonscan.Value {
	var f finder
	found := f.add(path)
	_ = f.find(document.Raw) // the document has been checked
	return found.Value
}

// node is a step of some paths, and the value that the last message had there.
type node struct {
	jsonscan.Value
	name, path string
	children   []*node
	layout     jsonscan.Layout // of the objects that stand here; a slot is a place in children
	inner      *finder         // if set, it takes an object that stands here for a message of its own
}

// finder finds many paths in one pass over a message, and skips the rest of it.
type finder struct {
	root    node
	nodes   []*node
	problem error

	encoding plain.Encoding // of the message, before it became JSON
}

func (f *finder) add(path string) *node {
	at := &f.root
	for _, name := range splitPath(path) {
		next := at.child([]byte(name))
		if next == nil {
			next = &node{name: name, path: strings.TrimPrefix(at.path+"."+name, ".")}
			at.children, f.nodes = append(at.children, next), append(f.nodes, next)
			at.layout.Add(name)
		}
		at = next
	}
	return at
}

// column returns the first step of a path that has been added.
func (f *finder) column(path string) *node { return f.root.child([]byte(splitPath(path)[0])) }

func (n *node) child(name []byte) *node {
	if slot := n.layout.Slot(name); slot >= 0 {
		return n.children[slot]
	}
	return nil
}

func (f *finder) find(message []byte) error {
	s := jsonscan.New(message)
	err := f.findNext(&s, message)
	if err := s.Finish(); err != nil {
		return fmt.Errorf("the message %w", err)
	}
	return err
}

// findNext takes the scanner's next value for the message.
func (f *finder) findNext(s *jsonscan.Scanner, document []byte) error {
	for _, n := range f.nodes {
		n.Value = jsonscan.Value{}
	}
	f.problem, f.root.Value = nil, jsonscan.Value{}
	if f.walk(&f.root, s, document); !f.root.IsObject() {
		return cmp.Or(f.problem, errors.New("the message is not a JSON object"))
	}
	return f.problem
}

func (f *finder) walk(n *node, s *jsonscan.Scanner, document []byte) {
	if n == nil {
		s.Value()
		return
	}
	if n.Raw != nil && f.problem == nil {
		f.problem = fmt.Errorf("%s is given twice", n.path)
	}
	if n.children == nil && n.inner == nil {
		n.Value = s.Value()
		return
	}
	first := s.Peek()
	switch start := s.Offset(); {
	case n.inner != nil && n.children == nil && first == '{':
		_ = n.inner.findNext(s, document) // it stays in that finder's problem
		n.Value = n.inner.root.Value
	case n.children != nil && s.Enter('{'):
		s.Extract(&n.layout, nil, func(slot int) {
			if child := n.children[slot]; child.Raw == nil && child.children == nil && child.inner == nil {
				child.Value = s.Value() // what walk does with the usual member, less a call
			} else {
				f.walk(child, s, document)
			}
		})
		f.setWalked(n, document[start:s.Offset()])
	case n.children != nil && s.Enter('['):
		for i := 0; s.Element(); i++ {
			f.walk(n.child(strconv.AppendInt(make([]byte, 0, 8), int64(i), 10)), s, document)
		}
		f.setWalked(n, document[start:s.Offset()])
	default:
		if n.Value = s.Value(); n.children != nil && n.IsString() {
			f.walkText(n)
		}
	}
}

// omitted reports whether a value of the last message only stands in for a Protobuf field that was not sent.
func (f *finder) omitted(v jsonscan.Value) bool { return f.encoding.Omitted(f.root.Value, v) }

// setWalked gives a node the object or the array whose members have just been found.
func (f *finder) setWalked(n *node, raw []byte) {
	if n.Value = (jsonscan.Value{Raw: raw}); n != &f.root && isUnavailable(raw) {
		f.spreadUnavailable(n)
	}
}

// walkText goes on into JSON that is held in a string, as a json column or a document of MongoDB is.
func (f *finder) walkText(n *node) {
	switch text, _ := n.Text(nil); {
	case isUnavailable(text):
		f.spreadUnavailable(n)
	case bytes.HasPrefix(text, []byte("{")) || bytes.HasPrefix(text, []byte("[")):
		n.Value = jsonscan.Value{}
		s := jsonscan.New(text)
		f.walk(n, &s, text)
		if err := s.Finish(); err != nil && f.problem == nil {
			f.problem = fmt.Errorf("the text of %s %w", cmp.Or(n.path, "the message"), err)
		}
	}
}
