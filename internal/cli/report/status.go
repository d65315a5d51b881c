package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/ordertally/ordertally/internal/cli/table"
	"github.com/ordertally/ordertally/internal/ops/status"
	"github.com/ordertally/ordertally/internal/tally"
)

// Status writes a row for each shard, and their sum. Position is the sum of a shard's offsets.
func Status(w io.Writer, s status.Status) error {
	columns := []table.Column{{Title: "Shard", Align: table.Right}, {Title: "Owner", MaxWidth: 32}}
	for _, title := range []string{"Position", "Lag", "Orders", "Items", "Replaced", "Deleted", "Unmatched", "Stale", "Strays", "Dead"} {
		columns = append(columns, table.Column{Title: title, Align: table.Right})
	}
	t := table.New(columns...)
	add := func(shard, owner string, position, lag int64, c tally.Counts) {
		cells := []string{shard, owner}
		for _, n := range []int64{position, lag, c.Orders, c.Items, c.Replaced, c.Deleted, c.Unmatched, c.Stale, c.Strays, c.Dead} {
			cells = append(cells, strconv.FormatInt(n, 10))
		}
		t.Add(cells...)
	}
	var positions int64
	for _, shard := range s.Shards {
		var position int64
		for _, p := range shard.Partitions {
			position += p.Position
		}
		positions += position
		add(fmt.Sprint(shard.Shard), cmp.Or(shard.Owner, "(none)"), position, shard.Lag, shard.Counts)
	}
	t.Rule()
	add("All", "", positions, s.Lag, s.Counts)
	for _, shard := range s.Shards {
		if shard.Cause != "" {
			t.Note(fmt.Sprintf("shard %d has made no progress for %s: %s", shard.Shard, time.Duration(shard.Stalled)*time.Second, shard.Detail))
		}
	}
	if s.Stopped && !slices.ContainsFunc(s.Shards, func(shard status.ShardStatus) bool { return shard.Owner != "" }) {
		t.Note("no aggregator is running")
	}
	if s.CatchingUp {
		t.Note("catching up: the results are being rebuilt, and files and tables keep their last whole contents")
	} else if !s.WholeUpTo.IsZero() {
		t.Note("the results are whole up to " + s.WholeUpTo.Format(time.RFC3339))
	}
	if open := s.OpenDeadLetters; open != nil && *open > 0 {
		t.Note(fmt.Sprintf("open dead letters: %d", *open))
	}
	if s.Warning != "" {
		t.Note("warning: " + s.Warning)
	}
	return t.Print(w)
}
