package broker

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// node is one run of kfake.
type node struct {
	addr     string
	cluster  *kfake.Cluster
	log      *logger
	listener *listener

	written    context.Context // ends when a client first produces
	noteClient context.CancelFunc
	closing    atomic.Bool // no more replies leave it
}

// Addr returns the address that clients connect to.
func (n *node) Addr() string { return n.addr }

// Dial connects from inside this process, whatever the address. It is for the pipeline's own work.
func (n *node) Dial(context.Context, string, string) (net.Conn, error) { return n.listener.dial(false) }

// DialForClients is Dial for records that are passed on from clients, as those that come over HTTP are.
func (n *node) DialForClients(context.Context, string, string) (net.Conn, error) {
	return n.listener.dial(true)
}

// startNode takes over l. An empty dir keeps the logs in memory.
func startNode(l *listener, dir string, log *slog.Logger) (*node, error) {
	n := &node{addr: l.Addr().String(), log: &logger{out: log}, listener: l}
	n.written, n.noteClient = context.WithCancel(context.Background())
	n.log.failed, n.log.fail = context.WithCancelCause(context.Background())
	var err error
	n.cluster, err = kfake.NewCluster(
		kfake.NumBrokers(1),
		kfake.ListenFn(func(_, _ string) (net.Listener, error) { return kafkaOnly{l, n}, nil }),
		kfake.DataDir(dir),
		kfake.WithLogger(n.log),
		kfake.GroupMinSessionTimeout(time.Second),
		kfake.BrokerConfigs(map[string]string{
			// The cleaner loses values when it runs during a transaction, so it waits a hundred years.
			"log.cleaner.backoff.ms": "3153600000000",
			// kfake applies retention to compacted topics too.
			"log.retention.ms": "-1",
		}),
	)
	if err != nil {
		_ = l.Close() // kfake may have closed it already
		return nil, fmt.Errorf("open %s: %w", dir, err)
	}
	n.cluster.ControlKey(kmsg.DeleteRecords.Int16(), n.spareLastOffset)
	return n, nil
}

// spareLastOffset makes a request to delete a whole partition's records stop one short. kfake takes a partition's
// offsets from its segment files, so one with none left would start again at 0 after a restart.
func (n *node) spareLastOffset(request kmsg.Request) (kmsg.Response, error, bool) { //nolint:staticcheck // kfake's signature
	const toEnd = -1
	for _, topic := range request.(*kmsg.DeleteRecordsRequest).Topics {
		for i := range topic.Partitions {
			p := &topic.Partitions[i]
			if info := n.cluster.PartitionInfo(topic.Topic, p.Partition); info != nil && (p.Offset == toEnd || p.Offset == info.HighWatermark) {
				p.Offset = max(info.LogStartOffset, info.HighWatermark-1)
			}
		}
	}
	return nil, nil, false // kfake goes on with the changed request
}

// close returns an error if the logs on disk cannot be trusted.
func (n *node) close() error {
	n.cluster.Close()
	return context.Cause(n.log.failed)
}

// logger passes on kfake's warnings and keeps its first failure, which is reported nowhere else. kfake only warns of
// a write that failed, and goes on: it calls a transaction committed that lacks a marker, and a retry a duplicate.
type logger struct {
	out    *slog.Logger
	muted  atomic.Bool
	failed context.Context // ends with the first failure as its cause
	fail   context.CancelCauseFunc
}

func (l *logger) Logf(level kfake.LogLevel, format string, args ...any) {
	if level > kfake.LogLevelWarn || l.muted.Load() {
		return
	}
	detail := fmt.Sprintf(format, args...)
	if level == kfake.LogLevelWarn && strings.Contains(detail, "EndTxn slow") { // said of anything over 5 ms
		return
	}
	if level == kfake.LogLevelWarn && !strings.HasPrefix(format, "persist ") && !slices.ContainsFunc(args, isFileError) {
		l.out.Warn("embedded broker", "detail", detail)
		return
	}
	if l.failed.Err() == nil { // the rest follow from the first
		l.out.Error("embedded broker", "detail", detail)
	}
	l.fail(errors.New(detail))
}

func isFileError(arg any) bool {
	err, _ := arg.(error)
	return errors.As(err, new(*fs.PathError)) || errors.As(err, new(*os.LinkError))
}
