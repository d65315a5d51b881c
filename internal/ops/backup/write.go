package backup

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"time"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/sync/errgroup"

	"github.com/ordertally/ordertally/internal/failpoint"
	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/tally"
)

// mostAtOnce bounds the memory: each shard that is being saved has a sorter.
const mostAtOnce = 2

// Summary says what was saved.
type Summary struct {
	Origin
	Orders int64 // with the remembered deletes
}

// Options says how a backup is written.
type Options struct {
	Keep     int  // how many backups there are at most, with the new one; 0 stands for 1
	Force    bool // let it follow a backup that may hold orders which the pipeline has lost
	Progress pipeline.Progress
}

// Write saves a pipeline while it runs, with all that its input holds now. The file appears whole or not at all.
func Write(ctx context.Context, p *pipeline.Pipeline, path string, options Options, log *slog.Logger) (Summary, error) {
	kept := series{path: path, Options: options}
	previous, err := kept.check(ctx, p)
	if err != nil {
		return Summary{}, err
	}
	temp, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".unfinished-")
	if err != nil {
		return Summary{}, err
	}
	defer func() { _ = os.Remove(temp.Name()) }() // it is gone if all went well
	summary, err := save(ctx, p, temp, options.Progress, log)
	if err = errors.Join(err, temp.Sync(), temp.Close()); err != nil {
		return Summary{}, err
	}
	if err := kept.checkSuccessor(ctx, previous, summary.Origin, temp.Name()); err != nil {
		return Summary{}, err
	}
	if err := kept.add(temp.Name()); err != nil {
		return Summary{}, err
	}
	if err := summary.note(ctx, p); err != nil {
		log.Warn("the backup is whole, but the metrics will not show it", "error", err)
	}
	return summary, nil
}

// save reads each shard at a moment of its own. The input goes on from that moment, unless the shard has lately
// forwarded strays, which a home that was read earlier lacks. Then it goes on from the start of the backup, before which
// every stray has arrived. Reading some records twice does no harm, since each says how its order now stands.
func save(ctx context.Context, p *pipeline.Pipeline, file io.Writer, progress pipeline.Progress, log *slog.Logger) (Summary, error) {
	began := time.Now()
	from, err := drain(ctx, p, log)
	if err != nil {
		return Summary{}, err
	}
	if _, err := fmt.Fprintf(file, heading, version); err != nil {
		return Summary{}, err
	}
	packed, err := zstd.NewWriter(file, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1))
	if err != nil {
		return Summary{}, err
	}
	var mu sync.Mutex
	var summary Summary
	var total, written int64
	for _, table := range saved {
		total += pipeline.Sum(from).Keys[table.Counted]
	}
	write := func(pairs []byte, keys int64) error {
		mu.Lock()
		defer mu.Unlock()
		written += keys
		progress.Of("saving the orders")(written, total)
		_, err := packed.Write(pairs)
		return err
	}
	cuts := make([]pipeline.Checkpoint, p.Shards)
	group, saving := errgroup.WithContext(ctx)
	group.SetLimit(min(mostAtOnce, runtime.GOMAXPROCS(0)))
	for shard := range p.Shards {
		group.Go(func() (err error) {
			if cuts[shard], err = saveShard(saving, p, shard, write); cuts[shard].Counts.Strays == from[shard].Counts.Strays {
				from[shard] = cuts[shard]
			}
			failpoint.Reach("backup-shard")
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return Summary{}, err
	}
	inputs, err := p.CurrentInputs(ctx)
	if err != nil {
		return Summary{}, err
	}
	summary.Origin, summary.Orders = originAt(p, began, from, inputs), pipeline.Sum(cuts).Keys[tally.Orders.Counted]
	origin, err := json.Marshal(summary.Origin)
	return summary, errors.Join(err, write(appendPair(nil, "", origin), 0), packed.Close())
}

// drain returns checkpoints that are past all of the present input, and by which all that the shards had forwarded has
// since arrived.
func drain(ctx context.Context, p *pipeline.Pipeline, log *slog.Logger) ([]pipeline.Checkpoint, error) {
	ends, err := p.InputEnds(ctx)
	if err != nil {
		return nil, err
	}
	checkpoints, err := awaitRead(ctx, p, ends, log)
	if err != nil {
		return nil, err
	}
	if ends, err = p.Client.Offsets(ctx, kafka.HighWatermark, kafka.PartitionsOf(p.Shuffle)); err != nil {
		return nil, err
	}
	if _, err := awaitRead(ctx, p, ends, log); err != nil {
		return nil, err
	}
	return checkpoints, p.AwaitForwards(ctx, log)
}

// awaitRead returns checkpoints that have reached the ends. It fails as soon as no aggregator is there to read on.
func awaitRead(ctx context.Context, p *pipeline.Pipeline, ends kafka.Offsets, log *slog.Logger) ([]pipeline.Checkpoint, error) {
	const pause, roundsBetweenLogs = 200 * time.Millisecond, 50
	for round := 1; ; round++ {
		// The members come first, so that an aggregator which finishes and leaves meanwhile is no failure.
		members, err := p.Client.Members(ctx, p.Names.Group())
		if err != nil {
			return nil, err
		}
		checkpoints, err := p.Checkpoints(ctx)
		if err != nil {
			return nil, err
		}
		var behind int64
		for partition, end := range ends {
			behind += max(0, end-p.Position(checkpoints[p.ShardOf(partition)], partition))
		}
		switch {
		case behind == 0:
			return checkpoints, nil
		case len(members) == 0:
			return nil, fmt.Errorf("the pipeline has %d offsets yet to read and no aggregator is running, so no backup was written: "+
				"start one, or run `aggregator --until-caught-up` first", behind)
		case round%roundsBetweenLogs == 0:
			log.Info("the backup waits for the aggregators to catch up", "offsets", behind)
		}
		if err := kafka.Sleep(ctx, pause); err != nil {
			return nil, err
		}
	}
}
