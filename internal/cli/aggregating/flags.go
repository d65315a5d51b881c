// Package aggregating holds the flags and the summary of the commands that run an aggregator.
package aggregating

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/ordertally/ordertally/internal/aggregator"
	"github.com/ordertally/ordertally/internal/cell"
	"github.com/ordertally/ordertally/internal/cli"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/results/files"
	"github.com/ordertally/ordertally/pkg/order"
)

// FileFlags holds the flags that say where result files go.
type FileFlags struct {
	Out    string `placeholder:"DIR" help:"Folder for the result files."`
	Format string `default:"csv" enum:"csv,jsonl,xlsx,hadoop" help:"Format of the result files: ${enum}."`
}

// Files returns where result files go.
func (f FileFlags) Files() files.Folder {
	return files.Folder{Dir: f.Out, Format: files.Format(f.Format)}
}

// Currency is the value of the --currency flag.
type Currency string

// UnmarshalText normalises the flag as records' currencies are.
func (c *Currency) UnmarshalText(text []byte) error {
	normal, err := order.NormalizeCurrency(string(text))
	*c = Currency(normal)
	return err
}

// Zone is the value of the --daily flag.
type Zone string

// UnmarshalText refuses a zone that could mean different things on different machines.
func (z *Zone) UnmarshalText(text []byte) (err error) {
	if *z = Zone(text); *z == "Local" {
		return errors.New("name the zone, such as Asia/Shanghai: aggregators must agree on it")
	} else if z.Name() != "" {
		_, err = cell.Zone(z.Name())
	}
	return err
}

// Name returns the zone, or "" for none.
func (z Zone) Name() string {
	if z == "none" {
		return ""
	}
	return string(z)
}

// ShapeFlags holds the flags that are fixed when a pipeline is created or reset.
type ShapeFlags struct {
	Currency Currency `placeholder:"CODE" help:"Make records in any other currency dead letters. Fixed when the pipeline is created."`
	TallyFlags
	Daily Zone `placeholder:"ZONE" help:"Also keep totals by day, currency and address, with the days of that zone, such as Asia/Shanghai or UTC. Fixed when the pipeline is created; reset or serve --data changes it, or with none takes it away."`
}

// Shape returns the options for creating or resetting a pipeline.
func (f ShapeFlags) Shape(topics cli.Topics) pipeline.Options {
	options := pipeline.Options{TopicOptions: topics.Options(), Currency: string(f.Currency)}
	if f.Daily != "" {
		options.Daily = new(f.Daily.Name())
	}
	return options
}

// Shape is ShapeFlags.Shape, with what only a new pipeline takes.
func (f Flags) Shape(topics cli.Topics) pipeline.Options {
	options := f.ShapeFlags.Shape(topics)
	options.DailyIfNew = f.DailyIfNew.Name()
	return options
}

// Flags holds the flags that say how an aggregator runs.
type Flags struct {
	FileFlags
	ShapeFlags
	DailyIfNew     Zone          `placeholder:"ZONE" help:"As --daily, but a pipeline that exists stays as it is."`
	SessionTimeout time.Duration `group:"Tuning:" default:"10s" help:"How long the group waits for a silent aggregator before it moves its shards."`
	CommitInterval time.Duration `group:"Tuning:" default:"50ms" help:"Least time between a shard's commits once it has caught up."`
	StuckAfter     time.Duration `group:"Tuning:" default:"2m" help:"Exit, giving up all shards, when one hangs on the disk for this long."`
}

// Validate is called by kong.
func (f Flags) Validate() error {
	if f.SessionTimeout < time.Second || f.StuckAfter < time.Second || f.CommitInterval < 0 {
		return errors.New("--session-timeout and --stuck-after must be at least 1s, and --commit-interval cannot be negative")
	}
	return nil
}

// Options returns the options for a state folder.
func (f Flags) Options(state string, log *slog.Logger) aggregator.Options {
	return aggregator.Options{
		State: state, Files: f.Files(), Log: log,
		SessionTimeout: f.SessionTimeout, CommitInterval: f.CommitInterval, StuckAfter: f.StuckAfter,
	}
}

// DefaultState returns the state folder for a prefix in the user's cache.
func DefaultState(prefix string) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("no default state folder, so give --state: %w", err)
	}
	return filepath.Join(cache, "ordertally", "state-"+prefix), nil
}
