package aggregator

import (
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/ops/reset"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/testkit/poll"
	"github.com/ordertally/ordertally/internal/testkit/rig"
)

func TestATransactionThatCanNeverEndStopsWithAdviceThatWorks(t *testing.T) {
	t.Parallel()
	r := rig.New(t, pipeline.Options{})
	r.Send("p.orders", "1", `{"orderId":1,"total":1,"address":"a"}`)
	stuck := r.Pipeline.TransactionalID(0)
	r.Cluster.ControlKey(int16(kmsg.InitProducerID), func(request kmsg.Request) (kmsg.Response, error, bool) {
		r.Cluster.KeepControl()
		id, response := request.(*kmsg.InitProducerIDRequest).TransactionalID, request.ResponseKind().(*kmsg.InitProducerIDResponse)
		response.ErrorCode = kerr.ConcurrentTransactions.Code
		return response, nil, id != nil && *id == stuck
	})
	client := kafka.NewClient(kafka.Options{Brokers: r.Cluster.ListenAddrs(), Timeout: 2 * time.Second})
	defer client.Close()
	tally := func() (Outcome, error) {
		p, err := pipeline.Open(r.Context, client, r.Pipeline.Names)
		if err != nil {
			return Outcome{}, err
		}
		a, err := New(p, Options{SessionTimeout: 10 * time.Second, StuckAfter: poll.Patience, Log: rig.Log})
		if err != nil {
			return Outcome{}, err
		}
		defer func() { _ = a.Close() }() // its folder is temporary
		return a.RunBatch(r.Context, nil)
	}
	if _, err := tally(); !pipeline.Broken(err) || !strings.Contains(err.Error(), "coordinator's log has lost its tail") {
		t.Fatal(err)
	}
	if err := reset.Run(r.Context, client, r.Pipeline.Names, reset.Options{}); err != nil {
		t.Fatal(err)
	}
	if outcome, err := tally(); err != nil || outcome.Orders != 1 {
		t.Errorf("after the reset: %+v and %v", outcome, err)
	}
}
