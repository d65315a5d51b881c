package view

import (
	"context"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/ordertally/ordertally/internal/kafkaio"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/resultfile"
	"github.com/ordertally/ordertally/internal/testkit/poll"
)

func TestLoadThatOutlastsTheTombstonesNamesTheSetting(t *testing.T) {
	cluster := kfake.MustCluster(kfake.NumBrokers(1))
	defer cluster.Close()
	client := kafkaio.NewClient(kafkaio.Options{Brokers: cluster.ListenAddrs()})
	defer client.Close()
	ctx, cancel := context.WithTimeout(t.Context(), poll.Patience)
	defer cancel()
	p, err := pipeline.Ensure(ctx, client, pipeline.Names{Prefix: "p"}, pipeline.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer func(usual time.Duration) { leastLife = usual }(leastLife)
	leastLife, p.TombstoneLife = 0, 0
	err = Export(ctx, p, Files{t.TempDir(), resultfile.CSV}, slog.New(slog.DiscardHandler))
	if err == nil || !strings.Contains(err.Error(), "delete.retention.ms") {
		t.Errorf("got %v", err)
	}
}
