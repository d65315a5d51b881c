// Package migrate is the only code that knows the formats that earlier releases stored. The upgrade, the reading of
// old backups and verify go through it.
package migrate

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/tally"
)

// migration leads from one format to the next.
type migration struct {
	// message returns a value of the shuffle topic, of the state topic or of a backup in the next format. It gives nil for
	// one that the next format computes anew.
	message func(value []byte) ([]byte, error)
	// checkpoint sets what the next format keeps in a checkpoint, from the members that this one had.
	checkpoint func(c *pipeline.Checkpoint, old *oldCheckpoint)
	// read takes out of a row what this format did not store. It takes the error with which the row was read, and
	// returns the one that this format would have given.
	read func(row *tally.Row, err error) error
}

// migrations has an entry for each released format. A new format adds one for the format before it.
var migrations = [tally.Format]migration{
	1: {message1, checkpoint1, read1},
	2: {message2, checkpoint2, read2},
}

var errUnreadable = fmt.Errorf("%w: a value of an earlier format is unreadable", tally.ErrDamaged)

// Message returns a message of the shuffle topic or of a backup in today's format, or nil if it is no longer needed.
// One that is in no earlier format is returned as it is.
func Message(value []byte) (_ []byte, err error) {
	for err == nil && tally.Superseded(value) {
		value, err = migrations[value[0]].message(value)
	}
	return value, err
}

// Undated reports whether a message is an order that was stored without its created time.
func Undated(value []byte) bool {
	return len(value) > 2 && value[0] == 1 && value[1] == kindOrder && value[2]&isLive != 0
}

// oldCheckpoint has the members that only earlier formats' checkpoints had.
type oldCheckpoint struct {
	Upgraded   kafka.TopicOffsets // where the shard stood when it was raised from format 1
	Currencies []string           // the first few that records named in format 1
	Counts     struct{ Truncates int64 }

	shard      int
	currencies []string // those of all the shards
}

// BackupFlaws returns what the orders of a backup lack by its format. The origin is the backup's, in JSON.
func BackupFlaws(format int, origin []byte) pipeline.Flaws {
	var old struct{ Truncates int64 }
	if format >= tally.Format || json.Unmarshal(origin, &old) != nil {
		return pipeline.Flaws{}
	}
	return flaws2(old.Truncates)
}

// Checkpoints raises those of a pipeline's checkpoints that are in an earlier format.
func Checkpoints(all []pipeline.Checkpoint) error {
	old := make([]oldCheckpoint, len(all))
	var currencies []string
	for shard, c := range all {
		if c.Stored == nil {
			continue
		}
		if err := json.Unmarshal(c.Stored, &old[shard]); err != nil {
			return fmt.Errorf("%w: %w", errUnreadable, err)
		}
		currencies = append(currencies, old[shard].Currencies...)
	}
	for shard := range all {
		c := &all[shard]
		old[shard].shard = shard
		old[shard].currencies = slices.Compact(slices.Sorted(slices.Values(currencies)))
		for c.Stored != nil && c.Version < tally.Format {
			migrations[c.Version].checkpoint(c, &old[shard])
			c.Version++
		}
		c.Stored = nil
	}
	return nil
}

// AsRead makes a row what it was to the shard that read it, whose checkpoint says in which format it did. It takes the
// error with which the row is read today, and returns the one that it had then.
func AsRead(c *pipeline.Checkpoint, partition kafka.Partition, offset int64, row *tally.Row, err error) error {
	for format := tally.Format - 1; format > 0 && offset < c.ReadIn[format].Of(partition); format-- {
		err = migrations[format].read(row, err)
	}
	return err
}

// without returns the cells that are of none of some fields.
func without(cells tally.Cells, fields ...tally.Field) (kept tally.Cells) {
	for cell := range cells.All {
		if !slices.ContainsFunc(fields, cell.Is) {
			kept = kept.With(cell)
		}
	}
	return kept
}
