package jvmkafka_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/ordertally/ordertally/internal/testkit/jvmkafka"
	"github.com/ordertally/ordertally/internal/testkit/testbroker"
	"github.com/ordertally/ordertally/internal/testkit/witness"
)

func TestThreeNodesKeepRecordsThroughAKillAndAStop(t *testing.T) {
	if testbroker.Kind() != testbroker.Kafka {
		t.Skip("needs Apache Kafka: run `make test-kafka`")
	}
	cluster, err := jvmkafka.Start(jvmkafka.Config{
		Nodes:      3,
		Properties: map[string]string{"broker.heartbeat.interval.ms": "500", "broker.session.timeout.ms": "3000"},
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := cluster.Close(); err != nil {
			t.Error(err)
		}
	})
	w := witness.New(t, cluster.Addrs()...)
	w.CreateTopic("events", 3, nil)

	var want []string
	send := func(stage string) {
		var messages []witness.Message
		for i := range 10 {
			key := fmt.Sprint(stage, i)
			want = append(want, key)
			messages = append(messages, witness.Message{Key: []byte(key), Value: []byte("x")})
		}
		w.Producer().Send("events", messages)
	}
	send("whole")
	cluster.Nodes[0].Kill()
	send("killed")
	if err := cluster.Nodes[0].Start(); err != nil {
		t.Fatal(err)
	}
	w.AwaitInSync("events")
	if err := cluster.Nodes[1].Stop(); err != nil {
		t.Fatal(err)
	}
	send("stopped")

	var got []string
	for _, r := range w.Read("events") {
		got = append(got, string(r.Key))
	}
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		t.Errorf("read %q, want %q", got, want)
	}
}
