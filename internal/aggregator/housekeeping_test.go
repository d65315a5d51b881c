package aggregator

import (
	"context"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/testkit/poll"
	"github.com/ordertally/ordertally/internal/testkit/rig"
)

func TestAStopDuringARequestIsNotLoggedAsAnAbsentBroker(t *testing.T) {
	t.Parallel()
	r := rig.New(t, pipeline.Options{})
	ctx, stop := context.WithCancel(r.Context)
	defer stop()
	r.Cluster.ControlKey(int16(kmsg.OffsetCommit), func(kmsg.Request) (kmsg.Response, error, bool) {
		stop()
		return nil, nil, true // no answer
	})
	var said strings.Builder
	log := slog.New(slog.NewTextHandler(&said, &slog.HandlerOptions{Level: slog.LevelDebug}))
	a, err := New(r.Pipeline, Options{SessionTimeout: 10 * time.Second, StuckAfter: poll.Patience, Log: log})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = a.Close() }() // its folder is temporary
	if err := a.Run(ctx, nil); err != nil || r.Context.Err() != nil || strings.Contains(said.String(), "context canceled") {
		t.Errorf("got %v, and the log says:\n%s", err, &said)
	}
}
