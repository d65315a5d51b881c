package pipeline

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/ordertally/ordertally/internal/lifecycle"
	"github.com/ordertally/ordertally/internal/tally"
)

// Features say what a pipeline computes. Most are fixed when it is created or reset. See Amend for the others.
type Features struct {
	// Format is that of the state, which an aggregator must be of too.
	Format int `json:"format"`

	// Currency is the only one that records may name, and that of those which name none. It may be blank.
	Currency string `json:"currency,omitempty"`
	Source   Source `json:"source,omitzero"`
	// Daily is the pipeline's zone, which gives it the built-in tallies by time. It may be blank.
	Daily string `json:"daily,omitempty"`
	// Tallies are the pipeline's own.
	Tallies []tally.Declaration `json:"tallies,omitempty"`
	// Declared is how many of those the generation has ever had, and Needs what they have needed.
	Declared int         `json:"declared,omitempty"`
	Needs    tally.Needs `json:"needs,omitzero"`
	// Registry is the URL of the schema registry, for an aggregator that is given none.
	Registry string `json:"registry,omitempty"`
	// Snapshots holds the answers that have been given about snapshots that leave out most of a table.
	Snapshots lifecycle.Answers `json:"snapshots,omitempty"`
	// Since is set if the start of the input had expired, and what was left was accepted. Earlier orders may be missing.
	Since time.Time `json:"since,omitzero"`
	// Restored says that the generation began with a backup, so its input is not all that it holds.
	Restored bool `json:"restored,omitempty"`
	// Rebuilding says that the results lack some of the input or the backup that the generation began with. See MarkWhole.
	Rebuilding bool `json:"rebuilding,omitempty"`
}

// Source is a source file, and what it says of the input topics.
type Source struct {
	Text   string `json:"text"`             // in its one form
	Orders bool   `json:"orders,omitempty"` // that topic is another system's
	Items  bool   `json:"items,omitempty"`
	Rows   bool   `json:"rows,omitempty"` // each message of the items topic is a whole row
	Joins  []Join `json:"joins,omitempty"`
}

// Join is one of a source file's joins.
type Join struct {
	Name     string        `json:"name"`
	Topic    string        `json:"topic"`
	Section  tally.Section `json:"section"`
	Depth    int           `json:"depth,omitempty"`    // how many lookups lead from an order to its row
	Optional bool          `json:"optional,omitempty"` // it is usual for an order to have no row in it
}

// With returns the features of a new generation: these, but for what the options change.
func (f Features) With(options Options) Features {
	f.Format, f.Currency, f.Registry = tally.Format, cmp.Or(options.Currency, f.Currency), cmp.Or(options.Registry, f.Registry)
	if options.Source != nil {
		f.Source = *options.Source
	}
	if options.Daily != nil {
		f.Daily = *options.Daily
	}
	if len(options.Snapshots) > 0 {
		answers := lifecycle.Answers{}
		maps.Copy(answers, f.Snapshots)
		maps.Copy(answers, options.Snapshots)
		f.Snapshots = answers
	}
	tallies := f.Tallies
	if options.Tallies != nil {
		tallies = options.Tallies
	}
	f.Tallies, f.Declared, f.Needs = nil, 0, tally.Needs{}
	for _, d := range tallies {
		d.Filling = false
		f.Declare(d)
	}
	return f
}

// Declare adds a tally, with an id that the generation has not used.
func (f *Features) Declare(d tally.Declaration) {
	d.ID = tally.TableID(tally.FirstOwnID + f.Declared)
	f.Tallies, f.Declared, f.Needs = append(slices.Clip(f.Tallies), d), f.Declared+1, f.Needs.With(d)
	if d.Timed() {
		f.Needs.Calendar = tally.CalendarOf(f.Daily, f.Tallies)
	}
}

// Calendar says how the pipeline reads times.
func (f Features) Calendar() tally.Calendar {
	return cmp.Or(tally.CalendarOf(f.Daily, nil), f.Needs.Calendar)
}

// Admission returns the rule for what the pipeline counts. The tables are its own.
func (f Features) Admission(tables []*tally.Table) tally.Admission {
	f.Needs.Calendar = f.Calendar()
	return tally.AdmissionOf(f.Currency, tables, f.Needs)
}

// Tally returns one of the pipeline's own, or nil.
func (f Features) Tally(id tally.TableID) *tally.Declaration {
	if i := slices.IndexFunc(f.Tallies, func(d tally.Declaration) bool { return d.ID == id }); i >= 0 {
		return &f.Tallies[i]
	}
	return nil
}

// SameTallies reports whether no tally has been added or dropped between two states of one generation.
func (f Features) SameTallies(other Features) bool {
	return f.Declared == other.Declared && len(f.Tallies) == len(other.Tallies)
}

// Tables returns the tables of a pipeline with these features.
func (f Features) Tables() ([]*tally.Table, error) { return tally.TablesOf(f.Daily, f.Tallies) }
