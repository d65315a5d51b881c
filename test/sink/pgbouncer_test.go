package sink

import (
	"strings"
	"testing"
)

func TestLiveTheSinkWorksThroughPgBouncer(t *testing.T) {
	const password = "pooler-s3cret"
	p := newPipeline(t, database(t))
	url := p.db.PgBouncer(password) + "&keepalives_idle=30&gssencmode=disable&lock_timeout=7s&work_mem=2MB"
	p.tally()
	p.send(ordersInThreeCurrencies...)
	p.tally()

	// A refused login ends the sink, although PgBouncer gives it the code of a broken connection.
	p.Vars = append(p.Vars, "PGPASSWORD=not-"+password)
	refused := p.sink(url).Expect(exitFailed).Stderr()
	if expectText(t, refused, "authentication failed"); strings.Contains(refused, password) {
		t.Errorf("the log has the password: %s", refused)
	}
	p.Vars = append(p.Vars, "PGPASSWORD="+password)
	expectText(t, p.sink(strings.Replace(url, "/postgres?", "/shop?", 1)).Expect(exitFailed).Stderr(), "no such database")
	expectText(t, p.sink(url+"&no_such_setting=1MB").Expect(exitFailed).Stderr(), "no_such_setting")

	first := p.sink(url)
	first.await("/metrics", `ordertally_sink_loads_total{result="address-totals"} 1`)
	expectEqual(t, "the table", p.sql("select * from address_totals order by currency"), osloRows)

	// The lock must end with the sink, although PgBouncer keeps the server's connection.
	// A trigger notes the settings of the session that writes the next row.
	p.sql(`create table seen (settings text default
			concat_ws(' ', current_setting('lock_timeout'), current_setting('work_mem'), current_setting('idle_session_timeout')));
		create function note() returns trigger language plpgsql set search_path from current
			as 'begin insert into seen default values; return null; end';
		create trigger note after insert on address_totals for each row execute function note()`)
	second := p.sink(url)
	second.await("/metrics", "ordertally_sink_active 0")
	first.Kill()
	p.send(`{"orderId":"5","address":"Graz","total":"1"}`)
	p.tally()
	second.await("/metrics", `ordertally_sink_changes_total{result="address-totals"} 1`)
	expectEqual(t, "the table", p.sql("select total from address_totals where address = 'Graz'"), "1")
	expectEqual(t, "the session", p.sql("select distinct settings from seen"), "7s 2MB 1min")
	second.Terminate().Expect(exitDone)
}
