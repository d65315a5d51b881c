package store

import (
	"fmt"
	"log/slog"
	"os"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
)

func (s *Store) options() *pebble.Options {
	fail := func(err error) { s.failure.CompareAndSwap(nil, &err) }
	options := &pebble.Options{
		Cache:  s.folder.cache,
		Logger: logger{s.folder.log, s.path},
		// Fixed, so that a newer Pebble does not write files that an older release cannot open.
		FormatMajorVersion: pebble.FormatTableFormatV6,
		// Kafka is the write-ahead log: after a crash the store is a little behind and replays the rest.
		DisableWAL: true,

		MemTableSize:                2 << 20,
		MemTableStopWritesThreshold: 4,
		L0CompactionThreshold:       8,
		L0StopWritesThreshold:       64,
		DisableTableStats:           true,

		EventListener: &pebble.EventListener{
			BackgroundError: fail,
			DataCorruption:  func(info pebble.DataCorruptionInfo) { fail(info.Details) },
		},
	}
	options.Levels[0].FilterPolicy = bloom.FilterPolicy(10)
	options.Levels[0].BlockSize = 8 << 10
	options.Experimental.ReadSamplingMultiplier = -1 // reads never start a compaction
	options.ApplyCompressionSettings(func() pebble.DBCompressionSettings { return pebble.DBCompressionFastest })
	return options
}

// logger passes on what Pebble has to say.
type logger struct {
	log  *slog.Logger
	path string
}

func (l logger) Infof(string, ...any) {}

func (l logger) Errorf(format string, args ...any) {
	l.log.Debug("local state", "path", l.path, "error", fmt.Sprintf(format, args...))
}

// Fatalf must not return. Pebble calls it when it cannot write its manifest, as on a full disk.
func (l logger) Fatalf(format string, args ...any) {
	l.log.Error("local state has failed; nothing committed is lost", "path", l.path, "error", fmt.Sprintf(format, args...))
	os.Exit(1)
}
