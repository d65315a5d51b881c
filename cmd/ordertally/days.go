package main

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"

	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/ops/reset"
	"github.com/ordertally/ordertally/internal/pipeline"
)

// changeDays resets a stored pipeline whose zone is not the one that --daily asks for. On a cluster that is the job of
// `aggregator reset`, which cannot reach an embedded broker once its server has stopped. No order is lost, since that
// broker keeps all its input.
func changeDays(ctx context.Context, client *kafka.Client, names pipeline.Names, asked pipeline.Options, log *slog.Logger) error {
	old, err := pipeline.Open(ctx, client, names)
	if err != nil {
		return nil // there is no pipeline yet, or Ensure says what is wrong with it
	}
	zone := asked.Daily
	asked.Daily = nil
	if err := old.Agrees(asked); err != nil { // a start that is refused must change nothing
		return fmt.Errorf("%w, while `ordertally broker --data DIR` serves the folder", err)
	} else if zone == nil || *zone == old.Daily {
		return nil
	}
	log.Warn("--daily has changed, so the stored orders are counted again", "was", cmp.Or(old.Daily, "none"), "now", cmp.Or(*zone, "none"))
	return reset.Alone(ctx, client, names, reset.Options{Options: pipeline.Options{Daily: zone, Log: log}})
}
