package sink

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/ordertally/ordertally/internal/testkit/oracle"
	"github.com/ordertally/ordertally/internal/testkit/poll"
	"github.com/ordertally/ordertally/internal/testkit/witness"
	"github.com/ordertally/ordertally/internal/testkit/workload"
)

// shop feeds a pipeline, and knows what its tables should hold.
type shop struct {
	*pipeline
	oracle   *oracle.Oracle
	workload *workload.Generator
	producer *witness.Producer
}

func newShop(p *pipeline, seed uint64) *shop {
	return &shop{p, oracle.New(), workload.New(workload.Config{Seed: workload.Seed(p.t, seed), IDs: 600, Days: true}), p.Producer()}
}

func (s *shop) keepDays() {
	zone, err := time.LoadLocation(workload.DayZone)
	must(s.t, err)
	s.oracle.Zone = zone
}

// trade changes only some of the keys, so that no later change hides one that was lost.
func (s *shop) trade() {
	var orders, items []witness.Message
	for _, o := range s.workload.Orders(200) {
		orders = append(orders, witness.Message{Key: []byte(o.ID), Value: workload.OrderJSON(o)})
		s.oracle.AddOrders(o)
	}
	for _, item := range s.workload.Items(200) {
		items = append(items, witness.Message{Key: []byte(item.OrderID), Value: workload.ItemJSON(item)})
		s.oracle.AddItems(item)
	}
	s.producer.Send(s.prefix+".orders", orders)
	s.producer.Send(s.prefix+".items", items)
}

func (s *shop) awaitExact() {
	s.t.Helper()
	s.awaitTables(s.oracle.Results())
}

// stall makes a transaction that has changed max_cost hang in its commit, which does not then succeed.
const stall = `
create function stall() returns trigger language plpgsql as $$ begin perform pg_sleep(100); raise 'stalled'; end $$;
create constraint trigger stall after insert or update or delete on max_cost initially deferred for each row execute function stall();`

func (s *shop) awaitStall() {
	poll.Until(s.t, "a commit to hang", func() error {
		if s.sql("select pid from pg_stat_activity where wait_event = 'PgSleep'") == "" {
			return errors.New("none does")
		}
		return nil
	})
}

func TestLiveTablesStayExactThroughKillsAndRestarts(t *testing.T) {
	s := newShop(newPipeline(t, database(t)), 1)
	s.keepDays()
	first := s.sink(s.db.URL())
	first.await("/readyz", "503") // there is no pipeline yet
	first.await("/healthz", "200")
	s.tally("--daily", workload.DayZone)
	s.Start("aggregator")
	s.trade()
	s.awaitExact()
	first.await("/readyz", `"ok"`)
	first.await("/metrics", `ordertally_sink_lag{result="daily-totals"} 0`)
	expectText(t, first.Stderr(), "lag=0")

	t.Log("a kill inside a commit, with a second copy standing by")
	second := s.sink(s.db.URL() + "&idle_session_timeout=3s&idle_in_transaction_session_timeout=3s")
	second.await("/readyz", "standby")
	s.sql(stall)
	s.trade()
	s.awaitStall()
	second.Freeze()
	first.Crash()
	s.sql("select pg_terminate_backend(pid) from pg_stat_activity where wait_event = 'PgSleep'; drop function stall cascade")
	second.Thaw()
	s.awaitExact()
	second.await("/readyz", `"ok"`)
	if strings.Contains(second.Stderr(), "loading a table again") {
		t.Error("the second copy did not go on from the first one's position")
	}

	t.Log("a frozen copy loses its place, and wakes up with old changes")
	third := s.sink(s.db.URL())
	third.await("/readyz", "standby")
	s.trade()
	second.Freeze()
	s.trade()
	s.awaitExact()
	second.Thaw()
	second.await("/readyz", "standby")
	second.Terminate().Expect(exitDone)

	t.Log("the database crashes, and is stopped")
	for _, end := range []func(){s.db.Kill, s.db.Stop} {
		s.trade()
		end()
		third.await("/readyz", "503")
		s.trade()
		s.db.Start()
		s.awaitExact()
	}

	t.Log("kills under load")
	for range 4 {
		s.trade()
		third.Crash()
		s.trade()
		third = s.sink(s.db.URL())
		third.await("/metrics", "ordertally_sink_changes_total")
	}
	s.awaitExact()

	t.Log("a dropped table comes back")
	s.sql("drop table max_cost")
	s.awaitExact()
}

func TestLiveTablesFollowResetsAndShareADatabase(t *testing.T) {
	db := database(t)
	s, neighbour := newShop(newPipeline(t, db), 2), newShop(newPipeline(t, db), 3)
	for _, each := range []*shop{s, neighbour} {
		each.tally()
		each.trade()
		each.tally()
	}
	running := s.sink(db.URL())
	neighbour.sinkOnce().Expect(exitDone)
	s.awaitExact()
	s.sql("create view mine as select * from address_totals")

	t.Log("a reset that adds the daily totals, under a running sink")
	s.Start("aggregator", "reset", "--yes", "--daily", workload.DayZone, "--partitions", "2").Expect(exitDone)
	running.await("/readyz", "catching up")
	s.awaitExact()
	s.keepDays()
	s.trade()
	s.tally("--partitions", "2")
	s.awaitExact()
	running.Terminate().Expect(exitDone)

	t.Log("one that takes them away, while no sink runs and orders are deleted")
	s.Start("aggregator", "reset", "--yes", "--daily", "none").Expect(exitDone)
	s.oracle.Zone = nil
	s.trade()
	s.tally()
	expectText(t, s.sinkOnce().Expect(exitDone).Stderr(), "as a reset of the pipeline does")
	must(t, oracle.Diff(s.tables(), s.oracle.Results().InRows()))
	must(t, oracle.Diff(neighbour.tables(), neighbour.oracle.Results().InRows()))
	expectText(t, s.sql("select count(*) > 0 from mine"), "t")

	t.Log("what is not this sink's is left alone")
	expectText(t, neighbour.sinkOnce("--postgres-schema", s.prefix).Expect(exitFailed).Stderr(), "holds the results of pipeline "+s.prefix)
	db.SQL("create table max_cost as select 7")
	expectText(t, s.sinkOnce("--postgres-schema", "public").Expect(exitFailed).Stderr(), "not the sink's own")
	s.sql("update sink_positions set format = 3")
	expectText(t, s.sinkOnce().Expect(exitFailed).Stderr(), "newer ordertally (format 3")
	must(t, oracle.Diff(s.tables(), s.oracle.Results().InRows()))
}
