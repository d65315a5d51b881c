//go:build failpoints && linux

// Package chaos runs real aggregators on Apache Kafka under continuous load and seeded faults. See docs/design/faults.md.
package chaos

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ordertally/ordertally/internal/testkit/binaries"
	"github.com/ordertally/ordertally/internal/testkit/jvmkafka"
	"github.com/ordertally/ordertally/internal/testkit/workload"
)

// outcome is how a fault was got over.
type outcome struct {
	name    string
	took    time.Duration
	advised bool
}

// passed holds, by fault, the outcomes of the rounds that have passed.
var passed = struct {
	sync.Mutex
	outcomes map[string][]outcome
}{outcomes: map[string][]outcome{}}

func record(outcomes []outcome) {
	passed.Lock()
	defer passed.Unlock()
	for _, o := range outcomes {
		passed.outcomes[o.name] = append(passed.outcomes[o.name], o)
	}
}

func TestMain(m *testing.M) {
	status := m.Run()
	if err := binaries.Remove(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		status = 1
	}
	total := 0
	fmt.Println("| Fault | Times | Stopped with advice | Median recovery | Slowest |\n|---|--:|--:|--:|--:|")
	for _, name := range slices.Sorted(maps.Keys(passed.outcomes)) {
		var times []float64
		advised := 0
		for _, o := range passed.outcomes[name] {
			if times = append(times, o.took.Seconds()); o.advised {
				advised++
			}
		}
		slices.Sort(times)
		total += len(times)
		fmt.Printf("| %s | %d | %d | %.1f s | %.1f s |\n", name, len(times), advised, times[len(times)/2], times[len(times)-1])
	}
	fmt.Println(total, "faults passed")
	os.Exit(status)
}

// lanes is how many rounds share one node at a time. A round mostly waits.
func lanes() int {
	n, _ := strconv.Atoi(os.Getenv("CHAOS_LANES"))
	return cmp.Or(n, 4)
}

// passes is how often each cheap fault is injected; the dear ones come less often. With none, the short form injects a seeded sample.
func passes() int {
	n, _ := strconv.Atoi(os.Getenv("CHAOS_PASSES"))
	return n
}

// choose shuffles the faults whose names hold CHAOS_ONLY, and for the short form keeps a sample.
func choose(random *rand.Rand, faults []fault, sample int) []fault {
	faults = slices.DeleteFunc(slices.Clone(faults), func(f fault) bool { return !strings.Contains(f.name, os.Getenv("CHAOS_ONLY")) })
	random.Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
	if passes() == 0 {
		return faults[:min(sample, len(faults))]
	}
	return faults
}

func cheapFaults() []fault { return slices.Concat(processFaults(), networkFaults()) }

func TestOneNode(t *testing.T) {
	c, first := startCluster(t, 1), workload.Seed(t, 1)
	var rounds errgroup.Group
	rounds.SetLimit(lanes())
	for seed := first; seed < first+uint64(max(1, passes())); seed++ {
		// Three rounds share a seed's faults, one for each shape of load.
		all := slices.Concat(cheapFaults(), topicFaults(), resetFaults(), quotaFaults())
		faults := choose(rand.New(rand.NewPCG(seed, 0)), all, 10)
		if passes() == 0 {
			// No quota is added: one can take minutes, and test/security has them too.
			faults = slices.Concat(choose(rand.New(rand.NewPCG(seed, 0)), resetFaults(), 1), faults)
		}
		third := (len(faults) + 2) / 3
		for turn := range 3 {
			part, form := faults[min(turn*third, len(faults)-third):][:third], shapes(turn)
			rounds.Go(func() error {
				t.Run(fmt.Sprint("seed ", seed, " with ", form), func(t *testing.T) { newRound(t, c, seed, 4, form).run(part) })
				return nil
			})
		}
	}
	rounds.Go(func() error {
		t.Run("tallies that come and go", func(t *testing.T) { testTalliesComeAndGo(t, c, first) })
		return nil
	})
	t.Run("killed reset", func(t *testing.T) { testKilledReset(t, c) })
	t.Run("quiet fan-out", func(t *testing.T) { testQuietFanOut(t, c) })
	must(0, rounds.Wait())
	t.Run("fan-out while shards move", func(t *testing.T) { testFanOutWhileShardsMove(t, c) })
}

// TestLostTails runs its rounds in step, so that one kill of the broker cuts other logs in each.
func TestLostTails(t *testing.T) {
	c, seed := startCluster(t, 1), workload.Seed(t, 201)
	random, plans := rand.New(rand.NewPCG(seed, 0)), make([][]fault, lanes())
	for range max(1, passes()/5) {
		own := choose(random, tailFaults(), len(plans))
		for i := range (len(own) + len(plans) - 1) / len(plans) * len(plans) {
			plans[i%len(plans)] = append(plans[i%len(plans)], own[i%len(own)])
		}
		for _, f := range choose(random, coordinatorFaults(), 1) { // these hit every round at once
			for lane := range plans {
				plans[lane] = append(plans[lane], f)
			}
		}
	}
	var rounds sync.WaitGroup
	var meetings []chan visit
	for lane, plan := range plans {
		meeting := make(chan visit)
		meetings = append(meetings, meeting)
		rounds.Go(func() {
			defer close(meeting)
			t.Run(fmt.Sprint("seed ", seed, " lane ", lane), func(t *testing.T) {
				r := newRound(t, c, seed<<8+uint64(lane), 4, shapes(lane))
				r.meeting = meeting
				r.run(plan)
			})
		})
	}
	c.host(meetings)
	rounds.Wait()
}

func TestThreeNodes(t *testing.T) {
	c, first := startCluster(t, 3), workload.Seed(t, 101)
	for seed := first; seed < first+uint64(max(1, passes()/10)); seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			r := newRound(t, c, seed, 12, shapes(int(seed)))
			dear := choose(r.random, slices.Concat(brokerFaults(), replicaFaults()), 1)
			faults := append(dear, fault{"Input grown from 12 to 20 partitions", (*round).growInput})
			others := choose(r.random, cheapFaults(), 1)
			r.run(choose(r.random, append(faults, others[:min(len(others), 8)]...), 3))
		})
	}
}

// cluster is Apache Kafka with a proxy in front of each node for its clients, and another for its peers.
type cluster struct {
	*jvmkafka.Cluster
	network, peers *network
	addrs          []string
}

func startCluster(t *testing.T, nodes int) *cluster {
	c := &cluster{network: newNetwork(t, nodes), peers: newNetwork(t, nodes)}
	c.addrs = c.network.addrs()
	var err error
	config := jvmkafka.Config{Nodes: nodes, Advertised: c.addrs, Properties: map[string]string{"log.cleaner.backoff.ms": "500"}}
	if nodes > 1 {
		config.AdvertisedInternal = c.peers.addrs()
		config.Properties["replica.lag.time.max.ms"] = "4000"
	}
	// A node that is killed and started again waits for its old session to end.
	config.Properties["broker.heartbeat.interval.ms"], config.Properties["broker.session.timeout.ms"] = "500", "5000"
	c.Cluster, err = jvmkafka.Start(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := c.Close(); err != nil {
			t.Error(err)
		}
	})
	c.network.serve(c.Addrs())
	var internal []string
	for _, node := range c.Nodes {
		internal = append(internal, node.InternalAddr())
	}
	c.peers.serve(internal)
	return c
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
