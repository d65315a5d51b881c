package tallies

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/tally"
)

// In these tests a slow command goes on with the pipeline as it saw it, after a quick one has changed it.

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newPipeline(t *testing.T, tallies ...tally.Declaration) *pipeline.Pipeline {
	cluster := must(kfake.NewCluster(kfake.NumBrokers(1)))
	t.Cleanup(cluster.Close)
	client := kafka.NewClient(kafka.Options{Brokers: cluster.ListenAddrs()})
	t.Cleanup(func() { client.Close() })
	return must(pipeline.Ensure(t.Context(), client, pipeline.Names{Prefix: "p"}, pipeline.Options{Tallies: tallies}))
}

func by(name, label string) tally.Declaration {
	return tally.Declaration{Name: name, By: []string{label}}
}

func expectTallies(t *testing.T, p *pipeline.Pipeline, want ...tally.Declaration) {
	t.Helper()
	now, err := pipeline.Open(t.Context(), p.Client, p.Names)
	if err != nil {
		t.Fatalf("the pipeline no longer opens: %v", err)
	}
	if change := Compare(now, want); len(change.Add)+len(change.Drop) > 0 {
		t.Fatalf("the pipeline has %v, want %v", now.Tallies, want)
	}
}

func TestASlowDropLeavesANewTallyOfTheSameNameAlone(t *testing.T) {
	ctx, p := t.Context(), newPipeline(t, by("a", "old"))
	must(0, p.Amend(ctx, func(s *pipeline.Settings) { s.Tallies = nil }))
	seen := must(p.Refresh(ctx))
	must(Change{Add: []tally.Declaration{by("a", "new")}}.Apply(ctx, seen))
	must(0, deleteLeftovers(ctx, seen))
	expectTallies(t, p, by("a", "new"))
}

func TestASlowAddIsRefusedIfItNoLongerFits(t *testing.T) {
	for want, slow := range map[string]tally.Declaration{"another tally of that name": by("a-b", "slow"), "the same table": by("a_b", "slow")} {
		t.Run(want, func(t *testing.T) {
			seen := newPipeline(t)
			must(Change{Add: []tally.Declaration{by("a-b", "quick")}}.Apply(t.Context(), seen))
			if err := add(t.Context(), seen, []tally.Declaration{slow}); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("the error is %v", err)
			}
			expectTallies(t, seen, by("a-b", "quick"))
		})
	}
}

func TestASlowAddPassesOverATallyThatIsAlreadyBeingFilled(t *testing.T) {
	ctx, seen := t.Context(), newPipeline(t)
	must(Change{Add: []tally.Declaration{by("a", "x")}}.Apply(ctx, seen))
	var outbox kafka.Outbox
	outbox.To(kafka.Partition{Topic: "p.tally.a"}).Add([]byte("y"), []byte(`{"x":"y","orders":1}`))
	must(must(seen.Client.NewProducer(ctx)).Send(ctx, &outbox))
	if err := add(ctx, seen, []tally.Declaration{by("a", "x"), by("b", "x")}); err != nil {
		t.Fatal(err)
	}
	expectTallies(t, seen, by("a", "x"), by("b", "x"))
}
