package broker

import (
	"context"
	"errors"
	"hash/crc32"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ordertally/ordertally/internal/testkit/poll"
	"github.com/ordertally/ordertally/internal/testkit/witness"
)

// produce sends a producer's first batch to topic t, and reports whether a reply came.
func produce(t *testing.T, addr string, producer int64) (answered bool) {
	t.Helper()
	record := kmsg.Record{Value: []byte("v")}
	record.Length = int32(len(record.AppendTo(nil)) - 1)
	batch := kmsg.RecordBatch{Magic: 2, PartitionLeaderEpoch: -1, ProducerID: producer, NumRecords: 1, Records: record.AppendTo(nil)}
	raw := batch.AppendTo(nil)
	batch.Length, batch.CRC = int32(len(raw)-12), int32(crc32.Checksum(raw[21:], crc32.MakeTable(crc32.Castagnoli)))
	request := &kmsg.ProduceRequest{Version: 7, Acks: -1, Topics: []kmsg.ProduceRequestTopic{
		{Topic: "t", Partitions: []kmsg.ProduceRequestTopicPartition{{Records: batch.AppendTo(nil)}}},
	}}
	conn, err := net.Dial("tcp", addr)
	must(t, err)
	defer func() { _ = conn.Close() }()
	_, err = conn.Write(kmsg.NewRequestFormatter().AppendRequest(nil, request, 1))
	must(t, err)
	_, err = io.ReadFull(conn, make([]byte, 1))
	return err == nil
}

func TestAFailedWriteIsNeverAcknowledged(t *testing.T) {
	dir := t.TempDir()
	b, err := Start(t.Context(), Options{Data: dir})
	must(t, err)
	witness.New(t, b.Addr()).CreateTopic("t", 1, nil)
	client, err := kgo.NewClient(kgo.SeedBrokers(b.Addr()))
	must(t, err)
	producer, _, err := client.ProducerID(t.Context())
	must(t, err)
	client.Close()

	obstacle := filepath.Join(dir, logsName, "partitions", "t-0", "0.dat")
	must(t, os.MkdirAll(obstacle, 0o777))
	if produce(t, b.Addr(), producer) || b.Failed().Err() == nil {
		t.Error("the broker goes on after a failed write")
	}
	must(t, os.Remove(obstacle))
	if produce(t, b.Addr(), producer) {
		t.Error("a failed broker has answered a retry")
	}
	if err := b.Close(); err == nil || !strings.Contains(err.Error(), obstacle) {
		t.Errorf("got %v, want the cause", err)
	}

	recovered := false
	b = mustStart(t, Options{Data: dir, Recover: func(context.Context, Endpoint) error { recovered = true; return nil }})
	if !recovered || !produce(t, b.Addr(), producer) {
		t.Fatalf("recovered: %t, or the retry got no answer", recovered)
	}
	wantValues(t, b.Addr(), "t", "v")
}

func TestALostListenerIsAFailure(t *testing.T) {
	l, err := listen(t.Context(), privateAddr)
	must(t, err)
	n, err := startNode(l, "", slog.New(slog.DiscardHandler))
	must(t, err)
	must(t, l.offer(accepted{err: syscall.EMFILE}))
	poll.Until(t, "the failure", func() error {
		if n.log.failed.Err() == nil {
			return errors.New("there is none")
		}
		return nil
	})
	if err := n.close(); !errors.Is(err, syscall.EMFILE) {
		t.Errorf("got %v", err)
	}
}
