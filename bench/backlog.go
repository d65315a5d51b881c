//go:build linux

package main

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/twmb/franz-go/pkg/kgo"
)

// backlog is a workload in input topics.
type backlog struct {
	shape
	prefix  string
	records int
	want    results
}

// topics returns its input topics.
func (l backlog) topics() (names []string) {
	for _, table := range append([]string{"orders", "items"}, l.joined...) {
		names = append(names, l.prefix+"."+table)
	}
	return names
}

func (b *bench) startIngest(prefix string, files ...string) process {
	return start("bin/ingest", append([]string{"--brokers", b.broker, "--prefix", prefix}, files...)...)
}

// load puts a workload in new input topics, through files and ingest.
func (b *bench) load(w workload) backlog {
	in, prefix := b.generate(w), b.name()
	defer in.remove()
	b.startIngest(prefix, in.orders, in.items).finish()
	return backlog{shape{peers: "own"}, prefix, 2 * w.rows, in.results}
}

func (b *bench) startAggregator(source, prefix string, flags ...string) process {
	return start(b.aggregator, append(flags, "--brokers", b.broker, "--prefix", prefix, "--state", b.path(prefix),
		"--orders-topic", source+".orders", "--items-topic", source+".items")...)
}

func (b *bench) catchUp(l backlog, prefix string, flags ...string) usage {
	if l.source != "" {
		flags = append(flags, "--source", "bench/sources/"+l.source, "--schema-registry", b.registry)
	}
	if l.tallies != "" {
		flags = append(flags, "--tallies", "bench/sources/"+l.tallies)
	}
	return b.startAggregator(l.prefix, prefix, append(flags, "--until-caught-up")...).finish()
}

// work has a new pipeline catch up, and checks its results.
func (b *bench) work(l backlog, flags ...string) usage {
	prefix := b.name()
	defer b.drop(prefix)
	u := b.catchUp(l, prefix, flags...)
	b.expectTopics(prefix, l.want)
	return u
}

// restore times an aggregator from its start until every shard is restored.
func (b *bench) restore(l backlog, prefix string) usage {
	p := b.startAggregator(l.prefix, prefix, "--log-level", "info")
	defer p.stop()
	return p.await("msg=restored", partitions)
}

// warmUp lets the broker compile its code before anyone is timed. That takes it a third of the CPU in the first runs.
func (b *bench) warmUp(rounds int) {
	l := b.load(workload{rows: b.million, addresses: 31, random: true})
	for range rounds {
		b.work(l)
	}
	b.drop(l.prefix)
}

// race has the aggregator and its rivals work off one backlog, in turns.
func (b *bench) race(measure string, l backlog, rivals ...rival) {
	defer b.drop(l.prefix)
	measure = "Backlog: " + measure
	for run := range b.runs {
		b.add(measure, ours, l.records, b.work(l))
		if b.earlier != "" && l.joined == nil { // the earlier build may know no joins
			b.aggregator, b.earlier = b.earlier, b.aggregator
			b.add(measure, "the earlier build", l.records, b.work(l))
			b.aggregator, b.earlier = b.earlier, b.aggregator
		}
		if run >= b.rivalRuns {
			continue
		}
		for _, r := range rivals {
			prefix := b.name()
			b.create("compact", prefix+".max-cost", prefix+".address-totals")
			for _, t := range l.want.tallies {
				b.create("compact", prefix+".tally."+t.name)
			}
			b.add(measure, r.name, l.records, r.work(b, l, prefix))
			b.expectTopics(prefix, l.want)
			b.drop(prefix)
		}
		b.add(measure, "franz-go, only reading", l.records, inProcess(func() { b.read(func(*kgo.Record) {}, l.topics()...) }))
	}
}

// restores takes what state costs to keep and to get back.
func (b *bench) restores(w workload) {
	l := b.load(w)
	defer b.drop(l.prefix)
	prefix, broker := b.name(), cpuTime(b.node.Pid())
	defer b.drop(prefix)
	b.catchUp(l, prefix)
	b.noteCosts(l.prefix, prefix, w.rows, cpuTime(b.node.Pid())-broker)
	for range b.runs {
		b.add("Restart with the state folder", ours, 0, b.restore(l, prefix))
		check(os.RemoveAll(b.path(prefix)))
		b.add("Cold restore", ours, 0, b.restore(l, prefix))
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

// encodings takes the CPU that the same orders and items cost in each encoding.
func (b *bench) encodings(w workload) {
	const measure = "Backlog by encoding"
	var all []backlog
	for _, s := range encodings {
		l := b.send(w, s)
		defer b.drop(l.prefix)
		all = append(all, l)
	}
	for range b.runs {
		for _, l := range all {
			b.add(measure, l.name, l.records, b.work(l))
		}
	}
	note := "CPU a record, against our own JSON"
	for _, l := range all[1:] {
		note += fmt.Sprintf("; %s: %.2f", l.name, b.find(measure, l.name).median().cpu/b.find(measure, all[0].name).median().cpu)
	}
	b.note("%s.", note)
}

// daily takes the cost of daily totals.
func (b *bench) daily(w workload) {
	const measure = "Backlog over a year of days"
	l := b.load(w)
	defer b.drop(l.prefix)
	for range b.runs {
		b.add(measure, ours, l.records, b.work(l))
		b.add(measure, "with --daily", l.records, b.work(l, "--daily", "UTC"))
	}
}
