package inspect

import (
	"context"
	"maps"
	"slices"

	"github.com/ordertally/ordertally/internal/inmemory"
	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/lifecycle"
	"github.com/ordertally/ordertally/internal/ops/orders"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/source"
	"github.com/ordertally/ordertally/internal/tally"
)

const (
	assembledOrders = 200
	shownOrders     = 3
)

// Assembly is what some orders come to, with all of their rows.
type Assembly struct {
	Shown []orders.Making
	Found tally.Found
}

// Assemble puts together some of the orders in a sample of their topic. A sample of another table would seldom have
// their rows, so it reads the topics whole, and keeps only what concerns those orders.
func Assemble(ctx context.Context, client *kafka.Client, sample Sample, rules source.Rules, progress pipeline.Progress) (all Assembly, err error) {
	a := assembler{reader: source.NewReader(rules), pipeline: inmemory.New(rules.Plan), ids: map[string]bool{}, keys: map[rowKey]bool{}}
	every := 1 + len(sample.Messages)/assembledOrders
	for i := 0; i < len(sample.Messages); i += every {
		var o source.Order
		if a.reader.Order(ctx, &sample.Messages[i].Message, &o) == nil && o.ID != "" {
			a.ids[o.ID] = true
		}
	}
	topics, err := client.Topics(ctx, rules.Topics...)
	if err != nil {
		return all, err
	}
	// Each round reads the rows whose keys the last has found.
	for depth, more := 0, true; more; depth++ {
		more = false
		for input, name := range rules.Topics {
			a.sections = nil
			for _, t := range rules.TablesOf(input) {
				if t.Stored >= tally.FirstLookup && rules.Spec.Depth(t.Name) == depth || t.Stored < tally.FirstLookup && depth == 0 {
					a.sections, more = append(a.sections, t.Stored), true
				}
			}
			if a.sections == nil {
				continue
			}
			take := func(r *kafka.Record) error { return a.take(ctx, input, r) }
			if err := (&pipeline.Pipeline{Client: client}).Client.Scan(ctx, nil, kafka.LastStable, progress.Of("reading "+name), take, topics[name]); err != nil {
				return all, err
			}
		}
		if all, err = a.settle(rules.Spec.Setting().Joins); err != nil {
			return all, err
		}
	}
	return all, nil
}

type rowKey struct {
	section tally.Section
	key     string
}

type assembler struct {
	reader   *source.Reader
	pipeline *inmemory.Pipeline
	ids      map[string]bool // of the orders
	keys     map[rowKey]bool // of the rows that they have or name
	sections []tally.Section // that are being read
}

func (a *assembler) take(ctx context.Context, input int, r *kafka.Record) error {
	read, err := a.reader.Read(ctx, &tally.Origin{Input: input, Partition: r.Partition.Index, Key: r.Key, Value: r.Value}, r.Time())
	if source.Away(err) {
		return err
	}
	read.Rows = slices.DeleteFunc(read.Rows, func(row tally.Row) bool {
		key := rowKey{row.Section, string(row.Key)}
		if len(row.Key) > 0 && a.ids[string(row.OrderID)] {
			a.keys[key] = true
		}
		return !slices.Contains(a.sections, row.Section) || !a.keys[key] && !a.ids[string(row.OrderID)]
	})
	if len(read.Rows) == 0 && (read.Logged == nil || read.Logged.Event != lifecycle.Truncate) {
		return nil
	}
	if read.Logged != nil && read.Logged.Event >= lifecycle.SnapshotRow {
		read.Logged.Event = lifecycle.Change // so few of a snapshot's rows would look like a filtered one
	}
	return a.pipeline.Take(read)
}

// settle folds what has been read, and notes the keys that the orders now name.
func (a *assembler) settle(joins []pipeline.Join) (all Assembly, err error) {
	if err := a.pipeline.Settle(); err != nil {
		return all, err
	}
	stored := a.pipeline.State[tally.Orders.ID]
	for _, id := range slices.Sorted(maps.Keys(stored)) {
		making, err := orders.MakingOf(joins, id, stored[id])
		if err != nil {
			return all, err
		}
		if making.Counts() && len(all.Shown) < shownOrders {
			all.Shown = append(all.Shown, making)
		}
		for _, row := range making.Rows {
			if row.Section >= tally.FirstLookup {
				a.keys[rowKey{row.Section, string(tally.AppendKeyValue(nil, []byte(row.Key[0])))}] = true
			}
		}
	}
	all.Found = a.pipeline.Found
	return all, nil
}
