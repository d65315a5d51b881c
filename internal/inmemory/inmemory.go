// Package inmemory runs the fold with no Kafka and no disk, to show what some rows would come to.
package inmemory

import (
	"bytes"
	"maps"
	"slices"

	"github.com/ordertally/ordertally/internal/tally"
)

// State is a shard's tables.
type State map[tally.TableID]map[string][]byte

// Get implements tally.State.
func (s State) Get(table tally.TableID, key []byte) ([]byte, error) {
	return s[table][string(key)], nil
}

// Scan implements tally.State.
func (s State) Scan(table tally.TableID, from []byte, visit func(key, value []byte) bool) error {
	for _, key := range slices.Sorted(maps.Keys(s[table])) {
		if key >= string(from) && !visit([]byte(key), s[table][key]) {
			break
		}
	}
	return nil
}

// Apply stores what a step has written.
func (s State) Apply(changes *tally.Changes) {
	changes.ByTableID.Each(s.Set)
}

// Set stores a copy of a value, or deletes the key if that is nil.
func (s State) Set(table tally.TableID, key, value []byte) {
	if s[table] == nil {
		s[table] = map[string][]byte{}
	}
	if delete(s[table], string(key)); value != nil {
		s[table][string(key)] = bytes.Clone(value)
	}
}

// Pipeline is a pipeline of one shard.
type Pipeline struct {
	State
	tally.Carried

	plan tally.Plan
	fold tally.Fold
}

// New returns an empty pipeline.
func New(plan tally.Plan) *Pipeline {
	p := &Pipeline{State: State{}, plan: plan}
	p.begin()
	return p
}

func (p *Pipeline) begin() {
	p.fold.Reset(tally.Config{Shards: 1, Plan: p.plan, Carried: p.Carried, Budget: 1 << 20})
}

// Take adds a message to the next step.
func (p *Pipeline) Take(in tally.Input) error { return p.fold.Take(in) }

// Settle steps until the state shows all that has been taken.
func (p *Pipeline) Settle() error {
	for {
		changes, err := p.fold.Finish(p.State)
		if err != nil {
			return err
		}
		p.Apply(changes)
		p.Carried = p.After(changes)
		var bundles [][]byte
		for _, forward := range changes.Forwards() {
			bundles = append(bundles, bytes.Clone(forward.Value))
		}
		if p.begin(); bundles == nil && !p.HasWork(p.plan) {
			return nil
		}
		for _, bundle := range bundles {
			if err := p.fold.Shuffled(nil, bundle); err != nil {
				return err
			}
		}
	}
}
