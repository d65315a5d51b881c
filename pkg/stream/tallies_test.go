package stream_test

import (
	"errors"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/ops/tallies"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/tally"
	"github.com/ordertally/ordertally/internal/testkit/witness"
	"github.com/ordertally/ordertally/pkg/stream"
)

func TestATallyIsFillingUntilItsLastRowHasComeAndEndsWhenDropped(t *testing.T) {
	t.Parallel()
	ctx, cluster := t.Context(), kfake.MustCluster(kfake.NumBrokers(1))
	t.Cleanup(cluster.Close)
	own := kafka.NewClient(kafka.Options{Brokers: cluster.ListenAddrs()})
	defer own.Close()
	shape := pipeline.Options{TopicOptions: pipeline.TopicOptions{Partitions: 1}}
	p := must(pipeline.Ensure(ctx, own, pipeline.Names{Prefix: pipeline.DefaultPrefix}, shape))
	p = must(tallies.Change{Add: []tally.Declaration{byPayment}}.Apply(ctx, p))
	client := must(stream.Connect(ctx, stream.Config{Brokers: cluster.ListenAddrs()}))
	defer client.Close()
	if described, _, err := client.ReadTally(ctx, "by-payment"); err != nil || !described.Filling {
		t.Fatalf("got %+v, %v", described, err)
	}

	const huge = "123456789012345678901234567890.5" // a sum may be longer than any input
	var sum string
	batches, dropped := 0, false
	err := client.FollowTally(ctx, "by-payment", stream.Position{}, func(batch stream.TallyBatch) (err error) {
		for _, change := range batch.Changes {
			sum = change.Value[0].Sums["total"].String()
		}
		if batches++; batches == 1 && batch.Tally.Filling {
			row := witness.Message{Key: []byte("card"), Value: []byte(`{"payment":"card","orders":1,"total":"` + huge + `","tax":"0"}`)}
			witness.New(t, cluster.ListenAddrs()...).Producer().Send(batch.Tally.Topic, []witness.Message{row})
			return p.MarkWhole(ctx)
		} else if !batch.Tally.Filling && !dropped {
			if dropped = true; sum != huge {
				t.Errorf("the tally is whole with a sum of %q", sum)
			}
			_, err = tallies.Change{Drop: p.Tallies}.Apply(ctx, p)
		}
		return err
	})
	if !errors.Is(err, stream.ErrCannotResume) {
		t.Errorf("the follower ended with %v", err)
	}
	if _, _, err := client.ReadTally(ctx, "by-payment"); !errors.Is(err, stream.ErrNoResults) {
		t.Errorf("a dropped tally gives %v", err)
	}
}
