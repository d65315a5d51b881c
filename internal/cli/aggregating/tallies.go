package aggregating

import (
	"context"
	"os"
	"slices"

	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/ops/inspect"
	"github.com/ordertally/ordertally/internal/ops/tallies"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/source"
	"github.com/ordertally/ordertally/internal/source/plain"
	"github.com/ordertally/ordertally/internal/tally"
)

// UnseenFlag is the flag that lets a tally name what no message has had.
type UnseenFlag struct {
	AllowUnseen bool `help:"Accept a tally's label or amount though no sampled message of the product's own JSON has it."`
}

// TallyFlags holds the flags that declare a pipeline's own tallies.
type TallyFlags struct {
	Tallies TallyFile `placeholder:"FILE" help:"YAML file of your own tallies. A pipeline that exists gains those that it lacks; reset gives it just these."`
	UnseenFlag
}

// TallyFile is a file of tallies that a flag or an argument names. It holds nil if none is named.
type TallyFile struct{ *source.Tallies }

// UnmarshalText reads the file.
func (f *TallyFile) UnmarshalText(path []byte) error {
	text, err := os.ReadFile(string(path))
	if err == nil {
		f.Tallies, err = source.ParseTallies(string(path), text)
	}
	return err
}

// WithTallies adds the tallies to the options of a pipeline that may be created or reset.
func (f TallyFlags) WithTallies(options pipeline.Options, client *kafka.Client) pipeline.Options {
	vet, file := options.Vet, f.Tallies.Tallies
	if file != nil {
		options.Tallies = file.List
	}
	options.Vet = func(ctx context.Context, names pipeline.Names, features *pipeline.Features) error {
		checked, kept := file, file == nil // a reset keeps the tallies, and may change what they read
		if kept {
			checked = &source.Tallies{Name: "the pipeline's tallies, which --tallies changes", List: features.Tallies}
		}
		if err := vetTallies(ctx, client, names, *features, checked, f.AllowUnseen || kept); err != nil {
			return err
		}
		return vet(ctx, names, features)
	}
	return options
}

func vetTallies(ctx context.Context, client *kafka.Client, names pipeline.Names, features pipeline.Features, file *source.Tallies, anyName bool) error {
	features.Tallies = nil // the file gives their faults a line
	rules, err := source.RulesOf(names, features, plain.RegistryOptions{})
	if err != nil {
		return err
	}
	return inspect.VetTallies(ctx, client, rules, features.Daily, file, anyName)
}

// Plan returns the change that gives a pipeline just the file's tallies, once it has been checked.
func (f TallyFlags) Plan(ctx context.Context, p *pipeline.Pipeline) (tallies.Change, error) {
	change, added := tallies.Compare(p, f.Tallies.List), *f.Tallies.Tallies
	added.List = change.Add
	if err := vetTallies(ctx, p.Client, p.Names, p.Features, &added, f.AllowUnseen); err != nil {
		return change, err
	}
	return change, change.Check(ctx, p, &added)
}

// Ensure returns the pipeline, and creates it if there is none. One that exists gains the tallies that it lacks. None is
// dropped, since a start with an old file must destroy nothing.
func (f TallyFlags) Ensure(ctx context.Context, client *kafka.Client, names pipeline.Names, options pipeline.Options) (*pipeline.Pipeline, error) {
	p, err := pipeline.Ensure(ctx, client, names, f.WithTallies(options, client))
	if err != nil || f.Tallies.Tallies == nil {
		return p, err
	}
	change, err := f.Plan(ctx, p)
	if err != nil {
		return nil, err
	}
	for _, d := range change.Drop {
		if slices.ContainsFunc(change.Add, func(other tally.Declaration) bool { return other.Name == d.Name }) {
			return nil, f.Tallies.Refuse(d, "", "the pipeline has another tally of that name: choose a new name, or replace it with `aggregator tallies FILE`")
		}
		options.Logger().Warn("a tally that is not in --tallies is kept: `aggregator tallies FILE` drops it", "tally", d.Name)
	}
	if len(change.Add) == 0 {
		return p, nil
	}
	return tallies.Change{Add: change.Add}.Apply(ctx, p)
}
