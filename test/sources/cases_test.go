package sources

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ordertally/ordertally/internal/testkit/cases"
	"github.com/ordertally/ordertally/internal/testkit/witness"
)

// internal/tally runs the same cases under many shard counts and orders of reading.
func TestReferenceCases(t *testing.T) {
	t.Parallel()
	cases.Each(t, func(t *testing.T, c *cases.Case) {
		p := newPipeline(t)
		p.fill(c)
		sourceFile := func(name string) string {
			return p.write(name, strings.ReplaceAll(c.Text(name), "topic: ", "topic: "+p.prefix+"-"))
		}
		args := []string{"--until-caught-up", "--partitions", "2", "--out", "out", "--source", sourceFile("source.yaml")}
		if zone := c.Zone(); zone != "" {
			args = append(args, "--daily", zone)
		}
		if c.Has("tallies.yaml") {
			args = append(args, "--tallies", filepath.Join(c.Dir, "tallies.yaml"))
		}
		if c.Stop != "" {
			expectContains(t, p.aggregator(args...).Expect(exitFailed).Stderr(), c.Stop)
			switch { // the way on that the error names
			case c.Starts != nil:
				args = append(args, "--accept-expired")
			case c.Has("source-fixed.yaml"):
				p.aggregator("reset", "--yes", "--source", sourceFile("source-fixed.yaml")).Expect(exitDone)
				args[slices.Index(args, "source.yaml")] = "source-fixed.yaml"
			default:
				expectContains(t, p.aggregator(args...).Expect(exitFailed).Stderr(), c.Stop) // a restart does not forget it
				return
			}
		}
		p.aggregator(args...).Expect(exitDone)
		got, err := cases.ReadResults(filepath.Join(p.Dir, "out"))
		must(t, err)
		must(t, cases.Diff(got, c.Expected()))
		p.aggregator("verify").Expect(exitDone)
	})
}

// fill creates a case's topics, with the pipeline's prefix before their names.
func (p *pipeline) fill(c *cases.Case) {
	p.t.Helper()
	for name, messages := range c.Topics {
		topic := p.prefix + "-" + name
		p.CreateTopic(topic, cases.Partitions, nil)
		var records []*kgo.Record
		var starts kadm.Offsets
		for partition, start := range c.Starts {
			starts.AddOffset(topic, partition, start, -1)
			for range start {
				records = append(records, &kgo.Record{Topic: topic, Partition: partition})
			}
		}
		for _, m := range messages {
			records = append(records, &kgo.Record{Topic: topic, Partition: m.Partition, Key: m.Key, Value: m.Value})
		}
		p.Producer(witness.Manual()).SendRecords(records)
		if starts != nil {
			p.Admin("expire the start of "+topic, func(ctx context.Context, admin *kadm.Client) error {
				deleted, err := admin.DeleteRecords(ctx, starts)
				if err != nil {
					return err
				}
				return deleted.Error()
			})
		}
	}
}
