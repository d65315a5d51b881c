package inspect

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ordertally/ordertally/internal/jsonscan"
	"github.com/ordertally/ordertally/internal/lifecycle"
	"github.com/ordertally/ordertally/internal/source"
	"github.com/ordertally/ordertally/internal/source/guess"
	"github.com/ordertally/ordertally/internal/source/plain"
)

// Shape is what a sample holds.
type Shape struct {
	Encodings          map[plain.Encoding]int
	Tombstones, Events int // Events are Debezium's, whole or unwrapped
	Unreadable         int
	IntegerKeys        int // keys that look like big-endian integers
	FirstProblem       error

	KeyColumns []string  // of the last row whose key names its fields
	Defaults   []Default // of the columns that no sampled row has a null in

	Rows []jsonscan.Value // the objects, out of their envelopes; none of a delete
	guess.Tree
}

// Path is a place in a shape's rows.
type Path = guess.Path

// ShapeOf fails only if the schema registry is away, or its URL is wrong.
func ShapeOf(ctx context.Context, s Sample, registry *plain.Registry) (*Shape, error) {
	shape, decoder := &Shape{Encodings: map[plain.Encoding]int{}}, plain.Decoder{Registry: registry, Subject: s.Topic.Name + "-value"}
	keys := source.NewReader(source.Rules{Registry: registry, Topics: []string{s.Topic.Name}})
	keyDecoder, schemaIDs := plain.Decoder{Registry: registry, Subject: s.Topic.Name + "-key"}, map[string]bool{}
	for _, m := range s.Messages {
		key := m.Key
		if (len(key) == 4 || len(key) == 8) && key[0] == 0 && key[1] == 0 && (registry == nil || len(key) == 4) {
			shape.IntegerKeys++
		}
		if m.Value == nil {
			shape.Tombstones++
			continue
		}
		data, encoding, err := decoder.Decode(ctx, m.Value)
		if source.Away(err) || lifecycle.Stops(err) {
			return nil, err
		}
		if err == nil && string(data) == "null" {
			shape.Tombstones++
			continue
		}
		row, syntaxErr := jsonscan.Parse(bytes.Clone(data))
		if err == nil && syntaxErr != nil {
			err = fmt.Errorf("the message %w", syntaxErr)
		} else if err == nil && !row.IsObject() {
			err = errors.New("the message is not a JSON object")
		}
		if err != nil {
			shape.Unreadable, shape.FirstProblem = shape.Unreadable+1, cmp.Or(shape.FirstProblem, fmt.Errorf("%s: %w", m.Origin, err))
			continue
		}
		shape.Encodings[encoding]++
		if err := shape.noteDefaults(ctx, m.Value, encoding, &decoder, schemaIDs); err != nil {
			return nil, err
		}
		if rewritten := row.Member("__deleted"); source.IsChangeEvent(row) {
			shape.Events, row = shape.Events+1, guess.Opened(row.Member("after"))
		} else if rewritten.Raw != nil {
			if shape.Events++; rewritten.String() == "true" {
				continue
			}
		}
		if row.IsObject() {
			shape.Rows = append(shape.Rows, row)
			id, err := keys.KeyID(ctx, key) // "" if it names no order
			if source.Away(err) || lifecycle.Stops(err) {
				return nil, err
			}
			shape.Add(row, id)
			if decoded, _, err := keyDecoder.Decode(ctx, key); err == nil {
				shape.noteKey(decoded)
			}
		}
	}
	// A null in a column that has a default shows that the converter keeps NULL.
	shape.Defaults = slices.DeleteFunc(shape.Defaults, func(d Default) bool {
		return slices.ContainsFunc(shape.Rows, func(row jsonscan.Value) bool { return string(row.Member(d.Column).Raw) == "null" })
	})
	return shape, nil
}

func (s *Shape) noteKey(decoded []byte) {
	if key, err := jsonscan.Parse(decoded); err == nil && key.IsObject() {
		s.KeyColumns = nil
		for name := range key.Members {
			s.KeyColumns = append(s.KeyColumns, strings.ReplaceAll(string(name), ".", `\.`))
		}
	}
}

// noteDefaults asks the registry once for each schema, and adds its id to asked.
func (s *Shape) noteDefaults(ctx context.Context, message []byte, encoding plain.Encoding, decoder *plain.Decoder, asked map[string]bool) error {
	if plain.Framed(message) {
		id := string(message[1:5])
		if asked[id] {
			return nil
		}
		asked[id] = true
	}
	found, err := defaultsOf(ctx, message, encoding, decoder)
	for _, d := range found {
		if !slices.Contains(s.Defaults, d) {
			s.Defaults = append(s.Defaults, d)
		}
	}
	return err
}
