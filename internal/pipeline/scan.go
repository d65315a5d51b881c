package pipeline

import (
	"context"

	"github.com/ordertally/ordertally/internal/kafka"
)

// Progress is told now and then how far a stage of some long work has come. It may be nil.
type Progress func(stage string, done, total int64)

// Of returns the progress of one stage.
func (p Progress) Of(stage string) func(done, total int64) {
	return func(done, total int64) {
		if p != nil {
			p(stage, done, total)
		}
	}
}

// Scan passes every committed record of the topics to visit, at least up to the offsets that spec names now.
func (p *Pipeline) Scan(ctx context.Context, spec kafka.OffsetSpec, visit func(*kafka.Record) error, topics ...kafka.Topic) error {
	return p.Client.Scan(ctx, nil, spec, func(_, _ int64) {}, visit, topics...)
}
