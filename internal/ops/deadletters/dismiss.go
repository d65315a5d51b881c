package deadletters

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/pipeline"
)

// UnknownError says that the pipeline has never had a letter of that id, or that it has expired.
type UnknownError struct{ ID string }

func (e *UnknownError) Error() string {
	return fmt.Sprintf("this pipeline has no dead letter %.40q", e.ID)
}

// Selection chooses open letters: those with some ids, or else all of a cause, or else all.
type Selection struct {
	IDs   []string `json:"ids"`
	Cause string   `json:"cause"`
}

// Dismiss closes some letters, and returns how many were open.
func (x *Index) Dismiss(ctx context.Context, chosen Selection) (count int, err error) {
	const atOnce = 10_000
	var ids []string
	var partition kafka.Partition
	err = x.whole(ctx, func() (err error) {
		partition = x.topic.Partition(0)
		ids, err = x.catalog.choose(chosen)
		return err
	})
	if err != nil || ids == nil {
		return 0, err
	}
	producer, err := x.client.NewProducer(ctx)
	if err != nil {
		return 0, err
	}
	for some := range slices.Chunk(ids, atOnce) {
		var outbox kafka.Outbox
		for _, id := range some {
			pipeline.Closing{Letter: id, Outcome: pipeline.Dismissed}.AddTo(outbox.CompressedTo(partition))
		}
		if _, err := producer.Send(ctx, &outbox); err != nil {
			return count, err
		}
		count += len(some)
	}
	return count, nil
}

func (c *catalog) choose(chosen Selection) (ids []string, err error) {
	if cause := c.find(chosen.Cause); chosen.IDs == nil && c.store != nil && (cause != 0 || chosen.Cause == "") {
		return c.some(cause, math.MaxInt64, 0, math.MaxInt)
	}
	for _, id := range slices.Compact(slices.Sorted(slices.Values(chosen.IDs))) {
		var e *entry
		if c.store != nil {
			e, err = c.get(id)
		}
		if err != nil {
			return nil, err
		} else if e == nil {
			return nil, &UnknownError{id}
		} else if e.isOpen() {
			ids = append(ids, id)
		}
	}
	return ids, nil
}
