package inspect

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"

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

	Rows []jsonscan.Value // the objects, out of their envelopes; none of a delete
	guess.Tree
}

// Path is a place in a shape's rows.
type Path = guess.Path

// ShapeOf fails only if the schema registry is away, or its URL is wrong.
func ShapeOf(ctx context.Context, s Sample, registry *plain.Registry) (*Shape, error) {
	shape, decoder := &Shape{Encodings: map[plain.Encoding]int{}}, plain.Decoder{Registry: registry, Subject: s.Topic.Name + "-value"}
	keys := source.NewReader(source.Rules{Registry: registry, Topics: []string{s.Topic.Name}})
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
		}
	}
	return shape, nil
}
