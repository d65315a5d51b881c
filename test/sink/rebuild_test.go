package sink

import (
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ordertally/ordertally/internal/testkit/poll"
	"github.com/ordertally/ordertally/internal/testkit/witness"
)

func (p *pipeline) awaitSQL(query, want string) {
	p.t.Helper()
	poll.Until(p.t, query, func() error {
		if got := strings.TrimSpace(p.sql(query)); got != want {
			return fmt.Errorf("got %q, want %q", got, want)
		}
		return nil
	})
}

func TestLiveAResetNeverShowsAPartialTotal(t *testing.T) {
	p := newPipeline(t, database(t))
	order := func(id, total string) string {
		return `{"orderId":"` + id + `","address":"Oslo","total":"` + total + `","items":[{"goodsId":"tea","cost":"1"}]}`
	}
	p.tally()
	p.send(order("1", "10"), "not an order")
	upstream := p.Producer(kgo.TransactionalID(p.prefix+"-upstream"), kgo.TransactionTimeout(poll.Patience))
	p.Start("aggregator", "--out", "out", "--until-caught-up").Expect(exitRejected)
	sink := p.sink(p.db.URL())
	sink.await("/readyz", `"ok"`)
	const standing = "select catching_up, stopped, open_dead_letters, whole_up_to is not null from sink_status"
	const totals = "select total, (select count(*) from max_cost) from address_totals"
	p.awaitSQL(standing, "f,t,1,t")
	expectText(t, p.Start("aggregator", "status").Expect(exitDone).Stdout(), "no aggregator is running")
	whole := p.file("out/address-totals.csv")

	t.Log("an open transaction holds the rebuild up half way")
	p.send(order("2", "5"))
	upstream.Begin()
	upstream.Send(p.prefix+".orders", []witness.Message{{Value: []byte(order("3", "100"))}})
	p.Start("aggregator", "reset", "--yes").Expect(exitDone)
	expectText(t, p.Start("aggregator", "export", "--out", "out").Expect(exitFailed).Stderr(), "no aggregator is running")
	expectText(t, p.sinkOnce("--postgres-schema", "once", "--timeout", "1s").Expect(exitFailed).Stderr(), "being rebuilt")
	aggregator := p.listen("--out", "out")
	aggregator.await("/v1/addresses", `"total":"15"`)
	aggregator.await("/v1/status", `"catchingUp":true`)
	aggregator.await("/v1/downloads/address-totals.csv", "catching up")
	sink.await("/readyz", "catching up")
	p.awaitSQL(standing, "t,f,1,t")
	p.awaitManifest(`"catchingUp": true`)
	expectEqual(t, "the tables", p.sql(totals), "10,1")
	expectEqual(t, "the file", p.file("out/address-totals.csv"), whole)

	t.Log("then all tables change in one transaction")
	p.sql(`create table seen (id bigint, total numeric);
		create function see() returns trigger language plpgsql set search_path from current as
			$$ begin insert into seen values (txid_current(), (to_jsonb(new)->>'total')::numeric); return null; end $$;
		create trigger see after insert or update on address_totals for each row execute function see();
		create trigger see after insert or update on max_cost for each row execute function see()`)
	export := p.Start("aggregator", "export", "--out", "exported")
	upstream.End(kgo.TryCommit)
	p.awaitSQL(totals, "115,3")
	expectEqual(t, "the record of changes", p.sql("select count(distinct id), min(total) from seen"), "1,115")
	p.awaitSQL(standing, "f,f,1,t")
	export.Expect(exitDone)
	expectText(t, p.file("exported/address-totals.csv"), "Oslo,115,3")
	p.awaitManifest(`"catchingUp": false`)
	p.awaitManifest(`"openDeadLetters": 1`)
	expectText(t, p.file("out/address-totals.csv"), "Oslo,115,3")

	t.Log("the time moves on with later orders, and an aggregator's end shows with no traffic")
	before := strings.TrimSpace(p.sql("select now()"))
	sent := 0
	poll.Until(t, "a later time", func() error {
		sent++
		p.send(order("4", fmt.Sprint(sent)))
		if got := p.sql("select whole_up_to > '" + before + "' from sink_status"); strings.TrimSpace(got) != "t" {
			return fmt.Errorf("it is not after %s", before)
		}
		return nil
	})
	aggregator.Terminate().Expect(exitDone)
	p.awaitSQL(standing, "f,t,1,t")
	p.awaitManifest(`"stopped": true`)
}

func (p *pipeline) awaitManifest(want string) {
	p.t.Helper()
	poll.Until(p.t, "the manifest to say "+want, func() error {
		if got := p.file("out/manifest.json"); !strings.Contains(got, want) {
			return fmt.Errorf("it says %s", got)
		}
		return nil
	})
}
