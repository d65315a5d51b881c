// Package publish writes orders, items, deletes and dead letters to a pipeline's input topics, idempotently and in
// bounded memory.
package publish

import (
	"context"
	"sync"
	"time"

	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/pipeline"
)

const (
	// lanes is how many writers can be open at once, which bounds a publisher's memory.
	lanes = 4

	refreshInterval = 30 * time.Second
)

// Publisher publishes to one pipeline. It is safe for concurrent use, and holds nothing that needs closing.
type Publisher struct {
	client  *kafka.Client
	names   pipeline.Names
	options pipeline.TopicOptions
	idle    chan *lane

	mu        sync.Mutex
	inputs    pipeline.Inputs
	refreshAt time.Time
}

// lane is what one writer hands on to the next.
type lane struct {
	producer *kafka.Producer // nil before the first send, and after an error
	batches  [2]batch
	scratch  []byte
}

// New creates the input topics, or finds them, and returns their publisher.
func New(ctx context.Context, client *kafka.Client, names pipeline.Names, options pipeline.TopicOptions) (*Publisher, error) {
	p := &Publisher{client: client, names: names, options: options, idle: make(chan *lane, lanes)}
	for range lanes {
		p.idle <- new(lane)
	}
	if _, err := p.currentInputs(ctx); err != nil {
		return nil, err
	}
	return p, nil
}

// Client returns the client that it publishes with.
func (p *Publisher) Client() *kafka.Client { return p.client }

// Inputs returns the topics as they were last seen.
func (p *Publisher) Inputs() pipeline.Inputs {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.inputs
}

func (p *Publisher) currentInputs(ctx context.Context) (pipeline.Inputs, error) {
	p.mu.Lock()
	inputs, fresh := p.inputs, time.Now().Before(p.refreshAt)
	p.mu.Unlock()
	if fresh {
		return inputs, nil
	}
	inputs, err := pipeline.EnsureInputs(ctx, p.client, p.names, p.options)
	if err != nil {
		return inputs, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.inputs, p.refreshAt = inputs, time.Now().Add(refreshInterval)
	return inputs, nil
}

func (p *Publisher) send(ctx context.Context, l *lane, b *batch) (err error) {
	if l.producer == nil {
		l.producer, err = p.client.NewProducer(ctx)
	}
	if err == nil {
		_, err = l.producer.Send(ctx, &b.outbox)
	}
	if err != nil {
		// The producer is spent, and the cause may be a change to the topics.
		l.producer = nil
		p.mu.Lock()
		defer p.mu.Unlock()
		p.refreshAt = time.Time{}
	}
	return err
}
