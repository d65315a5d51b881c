package sink

import (
	"strings"
	"testing"

	"github.com/ordertally/ordertally/internal/testkit/binaries"
	"github.com/ordertally/ordertally/internal/testkit/oracle"
)

func TestLiveTablesOfTheLastReleaseAreMigratedWhole(t *testing.T) {
	p := newPipeline(t, database(t))
	released := func(args ...string) *binaries.Command {
		return p.StartFrom(binaries.Format2.Dir(t), "aggregator", append(args, "--until-caught-up")...)
	}
	released("--daily", "UTC").Expect(exitDone)
	p.send(ordersInThreeCurrencies...)
	p.send(`{"orderId":"5","address":"Rome","total":"9","items":[{"goodsId":"tea","cost":"9"}]}`)
	released().Expect(exitDone)
	released("sink", "--postgres", p.db.URL()).Expect(exitDone)
	const totals, asReleased = "select * from address_totals order by 1, 2", "Oslo,30362.3,4,0,0\nRome,9,1,0,0"
	expectEqual(t, "the release's table", p.sql(totals), asReleased)
	p.sql(`create role reader; grant select on address_totals to reader;
		create index by_total on address_totals (total);
		create view mine as select address, total from address_totals;
		create view on_the_key as select address, total from address_totals group by address`)

	p.Start("aggregator", "upgrade").Expect(exitDone)

	t.Log("a view that needs the old primary key stops the migration, and nothing of the table changes")
	expectText(t, p.sinkOnce().Expect(exitFailed).Stderr(), "on_the_key")
	expectEqual(t, "the table", p.sql(totals), asReleased)
	p.sql("drop view on_the_key")

	t.Log("so does a failure at the very end of its transaction")
	p.sql(`create function refuse() returns trigger language plpgsql as $$ begin raise check_violation; end $$;
		create constraint trigger refuse after update on sink_positions initially deferred
		for each row when (new.result = 'address-totals') execute function refuse()`)
	expectText(t, p.sinkOnce().Expect(exitFailed).Stderr(), "check_violation")
	expectEqual(t, "the table", p.sql(totals), asReleased)
	p.sql("drop function refuse cascade")

	p.sinkOnce().Expect(exitDone)
	expectEqual(t, "the table", p.sql("select * from address_totals order by address, currency"), osloRows+"Rome,9,1,0,0,")
	must(t, oracle.Diff(p.tables(), p.DailyResults(p.prefix).InRows()))
	expectEqual(t, "the view, the grant, the index and the format", p.sql(`select (select count(*) from mine),
		has_table_privilege('reader', 'address_totals', 'select'), to_regclass('by_total'), (select min(format) from sink_positions)`),
		"4,t,by_total,2")

	t.Log("the migrated table follows its topic, and the release no longer writes to it")
	p.send(`{"orderId":"3","deleted":true}`)
	p.tally()
	p.sinkOnce().Expect(exitDone)
	released("sink", "--postgres", p.db.URL(), "--timeout", "1s").Expect(exitFailed)
	_, withoutEuros, _ := strings.Cut(osloRows, "\n")
	expectEqual(t, "the table", p.sql("select * from address_totals where address = 'Oslo' order by currency"), withoutEuros)
}
