//go:build linux

// Command bench measures ordertally beside its peers, on one Apache Kafka and one generated input, and checks every
// result. Run it with `make bench`; docs/design/performance.md gives the method.
package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ordertally/ordertally/internal/testkit/jvmkafka"
)

// bench is what the measurements share.
type bench struct {
	report
	dir, broker string
	registry    string
	admin       *kadm.Client
	node        *jvmkafka.Node
	runs        int
	rivalRuns   int           // in how many of them the stream processors take part; with 0, no peer does
	million     int           // what stands for a million records
	window      time.Duration // how long a steady state is watched
	names       int
	aggregator  string // the program that is started
	earlier     string // another build of it, for the backlogs; may be blank
}

func main() {
	quick := flag.Bool("quick", false, "a twentieth of the input, and one run of each")
	only := flag.String("only", "", "a pattern for the measures to take: restore, backlog (random, addresses, nested, debezium, shop), encodings, daily, tallies, files, latency, idle, ingest, sink, search, large")
	runs := flag.Int("runs", 3, "runs of each contender")
	rivalRuns := flag.Int("rival-runs", 3, "but at most so many of Flink and Kafka Streams; 0 leaves out every peer")
	earlier := flag.String("earlier", "", "another build of the aggregator, which takes turns with this one on the backlogs")
	flag.Parse()
	b := &bench{runs: *runs, rivalRuns: *rivalRuns, million: 1_000_000, window: 20 * time.Second, aggregator: "bin/aggregator", earlier: *earlier}
	warmUps := 10
	if *quick {
		b.runs, b.million, b.window, warmUps = 1, 50_000, 4*time.Second, 3
	}
	defer b.print()
	defer killAll()

	b.dir = must(os.MkdirTemp("", "ordertally-bench-"))
	defer func() { check(os.RemoveAll(b.dir)) }()
	cluster := must(jvmkafka.Start(jvmkafka.Config{JVMFlags: []string{"-Xms1g", "-Xmx1g"}, Properties: map[string]string{"log.segment.delete.delay.ms": "0"}}))
	defer func() { check(cluster.Close()) }()
	b.broker, b.node = cluster.Addrs()[0], cluster.Nodes[0]
	client := b.client()
	defer client.Close()
	b.admin = kadm.NewClient(client)
	registry := startRegistry()
	defer registry.Close()
	b.registry = registry.URL
	b.warmUp(warmUps)

	for _, m := range b.measures() {
		if regexp.MustCompile(*only).MatchString(m.name) {
			m.take()
		}
	}
}

type measure struct {
	name string
	take func()
}

func (b *bench) measures() []measure {
	usual := workload{rows: 3 * b.million, addresses: 31, random: true}
	sized := func(millions int) workload { return workload{millions * b.million, usual.addresses, true} }
	return []measure{
		{"restore", func() { b.restores(usual) }},
		{"backlog random", func() { b.race("random ids", b.load(usual), flink, streamsInMemory, streamsOnDisk) }},
		{"backlog addresses", func() {
			b.race("a million addresses", b.load(workload{usual.rows, b.million, true}), flink, streamsInMemory)
		}},
		{"backlog nested", func() { b.race(nested.name, b.send(usual, nested), flink, streamsInMemory) }},
		{"backlog debezium plain", func() { b.race("Debezium", b.send(sized(2), debezium("debezium", false)), flink) }},
		{"backlog debezium schemas", func() { b.race("Debezium with schemas", b.send(sized(1), debezium("debezium-schemas", true)), flink) }},
		{"backlog shop", func() { b.race("a shop in four tables", b.shop(sized(1)), flink) }},
		{"encodings", func() { b.encodings(sized(2)) }},
		{"daily", func() { b.daily(usual) }},
		{"tallies", func() { b.tallies(usual) }},
		{"files", b.files}, {"latency", b.latency}, {"idle", b.idle}, {"ingest", b.ingest}, {"sink", b.sink}, {"search", b.search},
		{"large", func() { b.large(sized(20)) }},
	}
}

func (b *bench) client(options ...kgo.Opt) *kgo.Client {
	return must(kgo.NewClient(append(options, kgo.SeedBrokers(b.broker), kgo.DisableClientMetrics(), kgo.MetadataMinAge(100*time.Millisecond))...))
}

// name returns a topic prefix that has not been used.
func (b *bench) name() string {
	b.names++
	return fmt.Sprintf("b%04d", b.names)
}

func (b *bench) path(parts ...string) string {
	return filepath.Join(append([]string{b.dir}, parts...)...)
}

// check ends the benchmark on an error. It panics so that the broker and the contenders are stopped.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
