package aggregator

import (
	"context"
	"fmt"
	"math/rand/v2"
	"runtime/pprof"
	"strings"
	"testing"

	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/murmur2"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/source"
	"github.com/ordertally/ordertally/internal/tally"
	"github.com/ordertally/ordertally/internal/testkit/rig"
)

const (
	ownOrder = `{"orderId":"%[1]s","total":"%[2]s","paid":"%[2]s","address":"第%[3]d省","createdAt":"2020-02-21T08:30:00Z"}`
	ownItem  = `{"orderId":"%[1]s","goodsId":"Pdt_%[3]d","cost":"%[2]s"}`

	debeziumFile = `{orders: {debezium: true, fields: {order-id: orderId, total: total, paid: paid, address: address, created-at: createdAt}},
  items: {debezium: true, fields: {order-id: orderId, goods-id: goodsId, cost: cost}}}`
	eventEnd = `,"source":{"version":"3.7.1.Final","connector":"postgresql","name":"shop","ts_ms":1582243200000,"snapshot":"false",` +
		`"db":"shop","schema":"public","table":"t","txId":%[4]d,"lsn":%[4]d,"xmin":null},"transaction":null,"op":"c","ts_ms":1582243200000}`
)

// BenchmarkBacklog is for profiling: `make bench` has the figures.
func BenchmarkBacklog(b *testing.B) {
	const rows, partitions = 500_000, 12
	for _, c := range []struct {
		name, file         string
		addresses          int
		orderKey, order    string
		itemKey, itemValue string
	}{
		{"own", "", 31, "%[1]s", ownOrder, "%[1]s", ownItem},
		{"addresses", "", 200_000, "%[1]s", ownOrder, "%[1]s", ownItem},
		{"labels", "", 31, "%[1]s", strings.Replace(ownOrder, "}", `,"labels":{"channel":"web","payment":"p%[3]d"}}`, 1), "%[1]s", ownItem},
		{"debezium", debeziumFile, 31, `{"orderId":"%[1]s"}`, `{"before":null,"after":` + ownOrder + eventEnd, `{"id":%[4]d}`, `{"before":null,"after":` + ownItem + eventEnd},
	} {
		b.Run(c.name, func(b *testing.B) {
			options := pipeline.Options{TopicOptions: pipeline.TopicOptions{Partitions: partitions}}
			if c.file != "" {
				options.Source = must(source.Parse(c.name, []byte(c.file))).Setting()
			}
			for i, by := range [][]string{{"channel"}, {"payment"}, {"channel", "payment"}, {"month", "channel"}, {"address", "channel"}} {
				if c.name == "labels" {
					options.Tallies = append(options.Tallies, tally.Declaration{Name: fmt.Sprint("t", i), By: by, Sum: []string{"total"}, Zone: "UTC"})
				}
			}
			for range b.N {
				b.StopTimer()
				r, random := rig.New(b, options), rand.New(rand.NewPCG(1, 2))
				producer := must(r.Pipeline.Client.NewProducer(r.Context))
				var outbox kafka.Outbox
				for i := range rows {
					id, money := fmt.Sprintf("%016x", uint64(i)*0x9e3779b97f4a7c15), fmt.Sprint(random.IntN(1000), ".25")
					add := func(topic kafka.Topic, keyForm, valueForm string) {
						key := fmt.Appendf(nil, keyForm, id, money, 0, i)
						outbox.To(topic.Partition(murmur2.Partition(key, partitions))).Add(key, fmt.Appendf(nil, valueForm, id, money, random.IntN(c.addresses), i+1))
					}
					add(r.Pipeline.Orders, c.orderKey, c.order)
					if add(r.Pipeline.Items, c.itemKey, c.itemValue); (i+1)%20_000 == 0 {
						must(producer.Send(r.Context, &outbox))
						outbox.Reset()
					}
				}
				b.StartTimer()
				pprof.Do(r.Context, pprof.Labels("part", "aggregator"), func(context.Context) { must(catchUp(r, b.TempDir())) })
			}
		})
	}
}
