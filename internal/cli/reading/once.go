package reading

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"time"

	"github.com/ordertally/ordertally/internal/cli/table"
	"github.com/ordertally/ordertally/internal/files/ingest"
	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/publish"
)

// Ledger says where loads are remembered.
type Ledger struct {
	Folder string
	Reload bool         // load even what is remembered
	Sync   func() error // makes the published records durable, so that no load is remembered and lost
}

// PublishOnce publishes the files that the pipeline has not had with these flags, and says what became of each.
func (j Job) PublishOnce(ctx context.Context, publisher *publish.Publisher, p *pipeline.Pipeline, ledger Ledger, stdout io.Writer) error {
	if err := j.readFor(publisher); err != nil {
		return err
	}
	path := filepath.Join(ledger.Folder, "loaded.json")
	history, err := ingest.ReadHistory(path)
	if err != nil {
		return err
	}
	// The topics' ids outlast a reset, as their records do.
	loads, err := j.Loads(fmt.Sprintf("%x %x", [16]byte(p.Orders.ID), [16]byte(p.Items.ID)))
	if err != nil {
		return err
	}
	skipped := map[int]bool{}
	for i, load := range loads {
		if at := slices.IndexFunc(history.Loads, load.Repeats); at >= 0 && !ledger.Reload {
			skipped[i], loads[i].Time = true, history.Loads[at].Time
			fmt.Fprintf(stdout, "%s: skipped, since it was loaded with these flags at %s; --reload loads it again, over any later changes\n",
				table.Harmless(load.Name), loads[i].Time.Format(time.RFC3339))
		}
	}
	if len(skipped) == len(loads) && !j.HasRepairs() {
		return nil
	}
	if err := warnOfEarlierInput(ctx, p, stdout); err != nil {
		return err
	}
	j.Omit(skipped)
	summary, err := j.Publish(ctx, publisher)
	if err != nil {
		return err
	}
	for _, load := range loads {
		history.Add(load)
	}
	if err = ledger.Sync(); err == nil {
		err = history.Write(path)
	}
	if err != nil {
		return fmt.Errorf("the files were loaded, but that cannot be recorded: %w", err)
	}
	fmt.Fprintln(stdout, summary)
	return nil
}

func warnOfEarlierInput(ctx context.Context, p *pipeline.Pipeline, stdout io.Writer) error {
	ends, err := p.Client.Offsets(ctx, kafka.HighWatermark, kafka.PartitionsOf(p.Orders, p.Items))
	for _, end := range ends {
		if end > 0 {
			fmt.Fprintln(stdout, "Loading over earlier input: a file's order replaces any correction or delete of it, unless that has a newer updated time.")
			break
		}
	}
	return err
}
