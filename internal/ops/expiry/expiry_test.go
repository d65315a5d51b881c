package expiry_test

import (
	"testing"

	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/ops/expiry"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/source"
	"github.com/ordertally/ordertally/internal/source/plain"
	"github.com/ordertally/ordertally/internal/testkit/rig"
)

func TestAStartThatOnlyCompactionCanHaveMovedIsNoLoss(t *testing.T) {
	r := rig.New(t, pipeline.Options{})
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []struct {
		topic, policy, retention string
		lost                     bool
	}{
		{"trimmed", "delete", "-1", true}, {"both", "compact,delete", "86400000", true},
		{"compacted", "compact", "86400000", false}, {"unlimited", "compact,delete", "-1", false},
	} {
		client, settings := r.Pipeline.Client, map[string]string{"cleanup.policy": c.policy, "retention.ms": c.retention}
		_, err := client.CreateTopics(r.Context, kafka.TopicSpec{Name: c.topic, Partitions: 1, Settings: settings})
		must(err)
		r.Send(c.topic, "1", "{}", "1", "{}")
		must(client.DeleteRecords(r.Context, kafka.Partition{Topic: c.topic}, 1))
		rules, err := source.RulesOf(pipeline.Names{Prefix: "p", Items: c.topic}, pipeline.Features{}, plain.RegistryOptions{})
		must(err)
		_, refusal := expiry.Check(r.Context, client, rules, false)
		since, err := expiry.Check(r.Context, client, rules, true)
		if must(err); pipeline.Broken(refusal) != c.lost || since.IsZero() == c.lost {
			t.Errorf("%+v: the refusal is %v, and once accepted it counts from %v", c, refusal, since)
		}
	}
}
