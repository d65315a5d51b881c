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

	"github.com/klauspost/compress/zstd"
	"github.com/natefinch/atomic"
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

// Write saves a pipeline while it runs. The file appears whole or not at all.
func Write(ctx context.Context, p *pipeline.Pipeline, path string, progress pipeline.Progress, log *slog.Logger) (Summary, error) {
	temp, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".unfinished-")
	if err != nil {
		return Summary{}, err
	}
	defer func() { _ = os.Remove(temp.Name()) }() // it is gone if all went well
	summary, err := save(ctx, p, temp, progress, log)
	if err = errors.Join(err, temp.Sync(), temp.Close()); err != nil {
		return Summary{}, err
	}
	if err := atomic.ReplaceFile(temp.Name(), path); err != nil {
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
	summary.Origin, summary.Orders = originAt(p, from, inputs), pipeline.Sum(cuts).Keys[tally.Orders.Counted]
	origin, err := json.Marshal(summary.Origin)
	return summary, errors.Join(err, write(appendPair(nil, "", origin), 0), packed.Close())
}

// drain returns checkpoints by which all that the shards had forwarded has since arrived.
func drain(ctx context.Context, p *pipeline.Pipeline, log *slog.Logger) ([]pipeline.Checkpoint, error) {
	checkpoints, err := p.Checkpoints(ctx)
	if err != nil {
		return nil, err
	}
	members, err := p.Client.Members(ctx, p.Names.Group())
	if err != nil {
		return nil, err
	}
	ends, err := p.Client.Offsets(ctx, kafka.HighWatermark, kafka.PartitionsOf(p.Shuffle))
	for partition, end := range ends {
		if len(members) == 0 && p.Position(checkpoints[partition.Index], partition) < end {
			return nil, errors.New("records are on their way between shards, and no aggregator is running: start one, or run `aggregator --until-caught-up` first")
		}
	}
	if err == nil {
		err = p.AwaitForwards(ctx, log)
	}
	return checkpoints, err
}
