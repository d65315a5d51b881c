package sources

import (
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/ordertally/ordertally/internal/testkit/binaries"
	"github.com/ordertally/ordertally/internal/testkit/checkout"
	"github.com/ordertally/ordertally/internal/testkit/connect"
	"github.com/ordertally/ordertally/internal/testkit/jvmkafka"
	"github.com/ordertally/ordertally/internal/testkit/oracle"
	"github.com/ordertally/ordertally/internal/testkit/poll"
	"github.com/ordertally/ordertally/internal/testkit/workload"
)

func live(t *testing.T) {
	t.Helper()
	if os.Getenv("TEST_CONNECT") == "" {
		t.Skip("`make test-connect` runs this")
	}
	t.Parallel()
}

// The source file is that of examples/sources/debezium, and so are PostgreSQL's tables and connector.
// The shops of examples/shops share the cluster.
func TestLiveDebeziumGivesWhatTheDatabaseDoes(t *testing.T) {
	live(t)
	example := checkout.Path(t, "examples/sources/debezium")
	cluster, err := jvmkafka.Start(jvmkafka.Config{Properties: map[string]string{"auto.create.topics.enable": "true", "num.partitions": "2"}})
	must(t, err)
	t.Cleanup(func() { must(t, cluster.Close()) })
	for name, c := range map[string]struct {
		start                      func(testing.TB) connect.Database
		tables, settings, truncate string
	}{
		"PostgreSQL": {connect.Postgres, example + "/tables.sql", readFile(t, example+"/connector.properties"), "truncate orders, order_items"},
		"MariaDB":    {connect.MariaDB, "testdata/mariadb.sql", "skipped.operations=none", "truncate orders; truncate order_items"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := pipelineAt(t, cluster.Addrs()[0])
			s := &shop{Database: c.start(t), t: t, random: rand.New(rand.NewPCG(workload.Seed(t, 10), 0))}
			s.SQL(readFile(t, c.tables))
			s.trade(200) // for the snapshot
			prefix := p.prefix + "-db"
			p.orders, p.items = s.Topic(prefix, "orders"), s.Topic(prefix, "order_items")
			worker := connect.New(t, p.broker, prefix, s.Database, c.settings)
			p.followThroughItsLife(s, worker, example+"/source.yaml", c.truncate)
		})
	}
	t.Run("shops in MariaDB", func(t *testing.T) {
		t.Parallel()
		followShops(t, cluster.Addrs()[0], connect.MariaDB(t), "", "woocommerce", "magento", "prestashop")
	})
	t.Run("shops in PostgreSQL", func(t *testing.T) {
		t.Parallel()
		const publish = "create publication ordertally for table spree_orders, spree_line_items, spree_addresses, spree_states"
		followShops(t, cluster.Addrs()[0], connect.Postgres(t), publish, "spree")
	})
}

// followThroughItsLife compares the results with the database's own after each event, since a later one may hide a fault.
func (p *pipeline) followThroughItsLife(s *shop, worker *connect.Worker, source, truncate string) {
	const shards = 4
	t := p.t
	p.Ends(p.orders)
	p.Ends(p.items)
	start := func(i int) *binaries.Command {
		return p.run(shards, "--source", source, "--state", "state-"+strconv.Itoa(i))
	}
	running := []*binaries.Command{start(0), start(1)}
	crashOne := func() {
		i := s.random.IntN(len(running))
		running[i].Crash()
		s.trade(100)
		running[i] = start(i)
	}
	settle := func(after string) {
		s.trade(100)
		t.Log("comparing the results after", after)
		p.await(s.results(), running...)
	}
	poll.Until(t, "both aggregators", func() error { return unless(p.Members(p.prefix) == 2, "the group has not settled") })
	settle("the first snapshot")

	p.grow(5, p.orders, p.items)
	poll.Until(t, "Connect to use the new partitions", func() error {
		s.trade(20)
		return unless(!slices.Contains(slices.Concat(p.Ends(p.orders), p.Ends(p.items)), 0), "some are empty")
	})
	crashOne()
	settle("growth")

	worker.Stop()
	s.SQL("delete from orders where id % 7 = 0; delete from order_items where id % 5 = 0")
	s.trade(100)
	worker.Forget()
	worker.Resume()
	crashOne()
	settle("a new snapshot")

	// After the kill, Connect sends again all that follows this stop. The truncates are among it.
	worker.Stop()
	worker.Resume()
	s.trade(100)
	s.SQL("truncate order_items")
	s.lines = 0 // the ids are used again
	settle("a truncate of the lines")
	s.SQL(truncate)
	s.orders, s.lines = 0, 0
	crashOne()
	settle("a truncate of both tables")

	s.trade(100)
	worker.Kill()
	p.grow(6, p.orders, p.items) // so most changes are sent again to another partition
	s.trade(200)
	worker.Start()
	crashOne()
	settle("a kill of Connect")

	want := s.results()
	p.catchUp(shards, "--state", "last").Expect(exitDone)
	p.expect(want)
	if status := p.status(); status.Counts.Dead != 0 || status.Warning != "" || len(want.MaxCosts) < 30 {
		t.Errorf("the status is %+v, with %d orders that have items", status, len(want.MaxCosts))
	}
}

func (p *pipeline) grow(partitions int, topics ...string) {
	p.t.Helper()
	p.Admin("add partitions", func(ctx context.Context, admin *kadm.Client) error {
		grown, err := admin.UpdatePartitions(ctx, partitions, topics...)
		return errors.Join(err, grown.Error())
	})
	for _, topic := range topics {
		poll.Until(p.t, "the new partitions", func() error { return unless(len(p.Ends(topic)) == partitions, "they are not listed") })
	}
}

func unless(holds bool, problem string) error {
	if holds {
		return nil
	}
	return errors.New(problem)
}

// await waits for the results, for as long as the aggregators stay up.
func (p *pipeline) await(want oracle.Results, running ...*binaries.Command) {
	p.t.Helper()
	poll.Until(p.t, "the results", func() error {
		for _, c := range running {
			c.MustBeRunning()
		}
		return p.differs(want)
	})
}
