package pipeline

import (
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/ordertally/ordertally/internal/kafka"
)

func TestOneShardIsWarnedOfUnlessAskedFor(t *testing.T) {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "a.orders", "b.orders", "c.orders"))
	if err != nil {
		t.Fatal(err)
	}
	defer cluster.Close()
	client := kafka.NewClient(kafka.Options{Brokers: cluster.ListenAddrs()})
	defer client.Close()
	for prefix, partitions := range map[string]int32{"a": 0, "b": 1, "c": 2} {
		var log strings.Builder
		options := Options{TopicOptions: TopicOptions{Partitions: partitions}, Log: slog.New(slog.NewTextHandler(&log, nil))}
		if _, err := Ensure(t.Context(), client, Names{Prefix: prefix}, options); err != nil {
			t.Fatal(err)
		}
		if warned := strings.Contains(log.String(), "--partitions"); warned != (partitions == 0) {
			t.Errorf("with --partitions %d the log is %q", partitions, log.String())
		}
	}
}

func TestTopicsThatCouldLoseRecordsAreNotCreatedAndAreWarnedOf(t *testing.T) {
	cluster := kfake.MustCluster(kfake.NumBrokers(3))
	defer cluster.Close()
	client := kafka.NewClient(kafka.Options{Brokers: cluster.ListenAddrs()})
	defer client.Close()
	if _, err := client.CreateTopics(t.Context(), kafka.TopicSpec{Name: "auto.orders", Partitions: 1, Replication: 3}); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		prefix      string
		replication int16
		inSync      string
		warnings    []string
	}{
		{"one", 1, "1", nil}, {"three", 3, "2", nil}, {"default", 0, "2", nil},
		{"auto", 3, "2", []string{"auto.orders has the broker's retention.ms=604800000", "topics=[auto.orders]"}},
	} {
		p, err := Ensure(t.Context(), client, Names{Prefix: c.prefix}, Options{TopicOptions: TopicOptions{Partitions: 1, Replication: c.replication}})
		if err != nil {
			t.Fatal(err)
		}
		created := p.Names.all()[1:]
		settings, err := client.Settings(t.Context(), created...)
		for _, topic := range created {
			if got := settings[topic][minInSync].Value; got != c.inSync {
				t.Errorf("%s has %s=%s, want %s (%v)", topic, minInSync, got, c.inSync, err)
			}
		}
		var log strings.Builder
		p.WarnOfTopics(t.Context(), 0, slog.New(slog.NewTextHandler(&log, nil)))
		lacks := func(warning string) bool { return !strings.Contains(log.String(), warning) }
		if strings.Count(log.String(), "\n") != len(c.warnings) || slices.ContainsFunc(c.warnings, lacks) {
			t.Errorf("%s: the log is %q, want %q", c.prefix, log.String(), c.warnings)
		}
	}
}

func TestATopicWithFewerReplicasDoesNotInheritTheNeedForMore(t *testing.T) {
	plan := NewPlan(Names{Prefix: "p"}, "p.state", 1, TopicOptions{Replication: 1})
	plan.Settings = map[string]string{minInSync: "2"}
	if got, set := plan.Unvalidated().Settings[minInSync]; set {
		t.Errorf("a topic of one replica gets %s=%s", minInSync, got)
	}
}
