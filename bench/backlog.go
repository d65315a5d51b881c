//go:build linux

package main

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	streams = "Kafka Streams"
	// streamsCommit is how often Kafka Streams commits under a backlog. Its default of 100 ms is much slower there.
	streamsCommit = 2 * time.Second
)

func (b *bench) startIngest(prefix string, files ...string) process {
	return start("bin/ingest", append([]string{"--brokers", b.broker, "--prefix", prefix}, files...)...)
}

// load puts a workload in new input topics, and returns their prefix.
func (b *bench) load(w workload) (string, input) {
	in, source := b.generate(w), b.name()
	b.startIngest(source, in.orders, in.items).finish()
	in.remove()
	return source, in
}

func (b *bench) startAggregator(source, prefix string, flags ...string) process {
	return start("bin/aggregator", append(flags, "--brokers", b.broker, "--prefix", prefix, "--state", b.path(prefix),
		"--orders-topic", source+".orders", "--items-topic", source+".items")...)
}

func (b *bench) catchUp(source, prefix string) usage {
	return b.startAggregator(source, prefix, "--until-caught-up").finish()
}

// restore times an aggregator from its start until every shard is restored.
func (b *bench) restore(source, prefix string) usage {
	p := b.startAggregator(source, prefix, "--log-level", "info")
	defer p.stop()
	return p.await("msg=restored", partitions)
}

// startStreams takes more settings from the variable STREAMS_SETTINGS, for whoever would tune it further.
func (b *bench) startStreams(source, prefix string, commit time.Duration, settings ...string) process {
	settings = append(append(settings, fmt.Sprint("commit.interval.ms=", commit.Milliseconds())), strings.Fields(os.Getenv("STREAMS_SETTINGS"))...)
	return startJava("Streams", append([]string{b.broker, source, prefix, b.path(prefix)}, settings...)...)
}

// warmUp lets the broker compile its code before anyone is timed.
func (b *bench) warmUp() {
	source, _ := b.load(workload{rows: b.million, addresses: 31})
	prefix := b.name()
	b.catchUp(source, prefix)
	b.drop(prefix)
	b.drop(source)
}

func (b *bench) backlog(name string, w workload, restore bool) {
	source, in := b.load(w)
	defer b.drop(source)
	measure := "Backlog: " + name
	for run := range b.runs {
		prefix, broker := b.name(), cpuTime(b.node.Pid())
		b.add(measure, ours, 2*w.rows, b.catchUp(source, prefix))
		if restore && run == b.runs-1 {
			b.noteCosts(source, prefix, w.rows, cpuTime(b.node.Pid())-broker)
		}
		b.expectTopics(prefix, in)
		if restore {
			b.add("Restart with the state folder", ours, 0, b.restore(source, prefix))
			check(os.RemoveAll(b.path(prefix)))
			b.add("Cold restore", ours, 0, b.restore(source, prefix))
		}
		b.drop(prefix)
		if b.peers {
			b.streamsBacklog(measure, source, in, 2*w.rows, restore)
			b.add(measure, "franz-go, only reading", 2*w.rows, inProcess(func() { b.read(func(*kgo.Record) {}, source+".orders", source+".items") }))
		}
	}
}

// streamsBacklog times Kafka Streams from when it is running to its last commit of results.
func (b *bench) streamsBacklog(measure, source string, in input, records int, restore bool) {
	prefix := b.name()
	defer b.drop(prefix)
	results := []string{prefix + ".max-cost", prefix + ".address-totals"}
	b.create("compact", results...)
	p := b.startStreams(source, prefix, streamsCommit)
	began := p.await("RUNNING", 1)
	last := began
	for written, read := int64(0), int64(0); read < int64(records) || p.soFar().wall-last.wall < 3*streamsCommit.Seconds(); time.Sleep(200 * time.Millisecond) {
		if now := sum(must(b.admin.ListCommittedOffsets(background, results...))); now != written {
			written, last = now, p.soFar()
			read = 0
			must(b.admin.FetchOffsets(background, prefix)).Each(func(o kadm.OffsetResponse) {
				if strings.HasPrefix(o.Topic, source) {
					read += o.At
				}
			})
		} else if p.soFar().wall-last.wall > 10*streamsCommit.Seconds() {
			break // the check of the results says if it stopped short
		}
	}
	b.add(measure, streams, records, last.since(began))
	p.Kill()
	b.expectTopics(prefix, in)
	if restore {
		check(os.RemoveAll(b.path(prefix)))
		p = b.startStreams(source, prefix, streamsCommit)
		began = p.await("RESTORING", 1)
		b.add("Cold restore", streams, 0, p.await("RUNNING", 1).since(began))
		p.Kill()
	}
}

func (b *bench) noteCosts(source, prefix string, rows int, brokerCPU float64) {
	var local int64
	check(filepath.WalkDir(b.path(prefix), func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			local += must(entry.Info()).Size()
		}
		return err
	}))
	each := func(bytes int64) int64 { return bytes / int64(rows) }
	b.note("For each order with its item: %d bytes in the inputs, %d in the derived topics, %d in the state folder, and %.2f µs of the broker's CPU to aggregate.",
		each(b.bytes(source+".orders", source+".items")), each(b.bytes(b.topics(prefix)...)), each(local), 1e6*brokerCPU/float64(rows))
}

// growth takes the cost of a record at two sizes, in the aggregator and in the reading of files.
func (b *bench) growth() {
	var each [2]float64
	for i, millions := range []int{2, 20} {
		w := workload{rows: millions * b.million, addresses: 31, random: true}
		in, source := b.generate(w), b.name()
		measure := fmt.Sprintf("Backlog of %d orders and items", w.rows)
		b.startIngest(source, in.orders, in.items).finish()
		for range b.runs {
			b.add(fmt.Sprintf("Dry run of a file of %d orders", w.rows), ours, w.rows, b.startIngest(source, "--dry-run", in.orders).finish())
			prefix := b.name()
			b.add(measure, ours, 2*w.rows, b.catchUp(source, prefix))
			b.expectTopics(prefix, in)
			b.drop(prefix)
		}
		each[i] = b.find(measure, ours).median().wall / float64(w.rows)
		in.remove()
		b.drop(source)
	}
	b.note("At ten times the size, a record takes %.2f times as long.", each[1]/each[0])
}
