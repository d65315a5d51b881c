package backup_test

import (
	"bytes"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/ordertally/ordertally/internal/aggregator"
	"github.com/ordertally/ordertally/internal/ops/backup"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/testkit/poll"
	"github.com/ordertally/ordertally/internal/testkit/rig"
)

func TestOnlyTheKeyOfADeletedRowIsStoredOrSaved(t *testing.T) {
	t.Parallel()
	s := newShop(t, &pipeline.Source{Orders: true, Items: true, Rows: true, Text: `
orders: {debezium: true, fields: {order-id: number, total: total, address: city}}
items: {debezium: true, fields: {order-id: number, goods-id: sku, cost: total}}`})
	// send changes the row with a key in both tables, and returns all that the state and a backup then hold.
	send := func(value string) (held []byte) {
		s.Send("p.orders", `{"id":7001}`, value)
		s.Send("p.items", `{"id":7001}`, value)
		a, err := aggregator.New(s.Pipeline, aggregator.Options{SessionTimeout: 10 * time.Second, StuckAfter: poll.Patience, Log: rig.Log})
		must(t, err)
		_, err = a.RunBatch(s.Context, nil)
		must(t, errors.Join(err, a.Close()))

		state := map[string][]byte{}
		for _, record := range s.Read("p.state") {
			state[string(record.Key)] = record.Value
		}
		for key, value := range state {
			if value != nil {
				held = append(append(held, key...), value...)
			}
		}
		file, err := backup.Open(s.Context, s.save(), nil)
		must(t, err)
		defer file.Close()
		must(t, file.Messages(s.Context, "reading", func(key, message []byte) error {
			held = append(append(held, key...), message...)
			return nil
		}))
		return held
	}
	const row = `{"id":7001,"number":"secret number","total":1,"city":"secret city","sku":"secret goods"}`
	if held := send(fmt.Sprintf(`{"op":"c","after":%s,"source":{"lsn":1}}`, row)); !bytes.Contains(held, []byte("secret")) {
		t.Fatalf("the live rows are not in %q", held)
	}
	held := send(fmt.Sprintf(`{"op":"d","before":%s,"after":null,"source":{"lsn":2}}`, row))
	if bytes.Contains(held, []byte("secret")) || !bytes.Contains(held, []byte("7001")) {
		t.Errorf("the deleted rows have left %q", held)
	}
}
