package security

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ordertally/ordertally/internal/testkit/binaries"
)

const (
	inputs  = "orders items"
	derived = "max-cost address-totals state shuffle positions"
)

// These are the rows of the table in docs/operations/security.md.
var (
	producerRights   = on("topic", "Write", inputs)
	consumerRights   = on("topic", "Read", "max-cost address-totals")
	aggregatorRights = slices.Concat(
		on("topic", "Read", inputs+" pipeline "+derived),
		on("topic", "Write", "dead-letters pipeline "+derived),
		on("topic", "DescribeConfigs", "orders items dead-letters pipeline "+derived),
		on("topic", "Delete", "shuffle"),
		on("group", "Read", "aggregator"),
		on("transactional_id", "Write", "shard-*"))
	observerRights = slices.Concat(on("topic", "Read DescribeConfigs", "*"), on("group", "Describe", "aggregator"))
	resetRights    = slices.Concat(
		on("topic", "Describe DescribeConfigs", "*"),
		on("topic", "Read Write", "pipeline"),
		on("topic", "Create Delete", derived),
		on("group", "Describe", "aggregator"),
		on("transactional_id", "Write", "shard-*"))
	talliesRights = slices.Concat(
		on("topic", "Describe DescribeConfigs", "*"),
		on("topic", "Read Write", "pipeline"),
		on("topic", "Read", "positions"),
		on("topic", "Create Delete", "tally.*"),
		on("group", "Describe", "aggregator"),
		on("transactional_id", "Write", "shard-*"))
	upgradeRights = slices.Concat(
		on("topic", "Describe DescribeConfigs", "*"),
		on("topic", "Read Write", "pipeline "+derived),
		on("group", "Describe", "aggregator"),
		on("transactional_id", "Write", "shard-*"))
)

func (p *pipeline) userWith(rights ...[]right) access {
	p.t.Helper()
	user := newUser()
	p.grant(user, slices.Concat(rights...))
	return as(user)
}

func TestLeastRightsWhenThePipelineCreatesItsTopics(t *testing.T) {
	p := newPipeline(t)
	p.tally(
		p.userWith(producerRights, on("topic", "Create", inputs)),
		p.userWith(aggregatorRights, on("topic", "Create", "*")),
		p.userWith(consumerRights))
}

func TestLeastRightsWithTopicsMadeInAdvance(t *testing.T) {
	p := newPipeline(t)
	p.makeTopics()
	producer, aggregator, consumer := p.userWith(producerRights), p.userWith(aggregatorRights), p.userWith(consumerRights)
	p.tally(producer, aggregator, consumer)

	// The settings exist now. Neither a producer that cannot see them nor one that cannot read them is held up.
	must(t, p.client(producer).PublishOrders(t.Context(), secondOrder))
	must(t, p.client(p.userWith(producerRights, on("topic", "Describe", "*"))).PublishOrders(t.Context(), secondOrder))

	p.refused(producer, []string{p.prefix + ".dead-letters", "ACL"}, "ingest", "bad.txt")
	p.run(p.userWith(producerRights, on("topic", "Write", "dead-letters")), 3, "ingest", "bad.txt")

	observer := p.userWith(observerRights)
	p.run(observer, 0, "aggregator", "export", "--out", "exported")
	p.run(aggregator, 0, "aggregator", "--until-caught-up")
	for _, command := range []string{"status", "verify", "dead-letters"} {
		p.run(observer, 0, "aggregator", command)
	}
	p.run(p.userWith(resetRights), 0, "aggregator", "reset", "--yes")
	p.tally(producer, aggregator, consumer)
}

// The other tests show that a pipeline without daily totals needs no right to their topic.
func TestLeastRightsWithDailyTotals(t *testing.T) {
	const daily = "daily-totals"
	p := newPipeline(t)
	p.makeTopics(daily)
	named := []string{p.prefix + "." + daily, "ACL"}
	p.run(p.userWith(producerRights), 0, "ingest", "orders.csv")
	p.refused(p.userWith(aggregatorRights), named, "aggregator", "--until-caught-up", "--daily", "UTC")
	aggregator := p.userWith(aggregatorRights, on("topic", "Read Write DescribeConfigs", daily))
	p.run(aggregator, 0, "aggregator", "--until-caught-up", "--daily", "UTC")

	observer := p.userWith(observerRights)
	p.run(observer, 0, "aggregator", "export", "--out", "out")
	got, err := os.ReadFile(filepath.Join(p.shell.Dir, "out", daily+".csv"))
	if must(t, err); !strings.HasSuffix(string(got), "\n2020-02-21,,north,10.1,1,10.1,0\n") {
		t.Errorf("the daily totals are %q", got)
	}

	p.refused(p.userWith(resetRights), named, "aggregator", "reset", "--yes", "--daily", "none")
	p.run(observer, 0, "aggregator", "verify")
	resetter := p.userWith(resetRights, on("topic", "Create Delete", daily))
	for _, zone := range []string{"none", "Asia/Shanghai"} {
		p.run(resetter, 0, "aggregator", "reset", "--yes", "--daily", zone)
	}
	p.run(aggregator, 0, "aggregator", "--until-caught-up")
}

func TestLeastRightsToAddAndDropTallies(t *testing.T) {
	p := newPipeline(t)
	p.makeTopics()
	aggregator := p.userWith(aggregatorRights, on("topic", "Read Write DescribeConfigs", "tally.*"))
	p.tally(p.userWith(producerRights), aggregator, p.userWith(consumerRights))

	operator := p.userWith(talliesRights)
	p.write("places.yaml", "places: {by: [address], sum: [total]}")
	p.refused(p.userWith(observerRights), []string{p.prefix + ".tally.places", "ACL"}, "aggregator", "tallies", "places.yaml")
	p.run(operator, 0, "aggregator", "tallies", "places.yaml")
	p.run(aggregator, 0, "aggregator", "--until-caught-up")

	reader := p.client(p.userWith(on("topic", "Describe DescribeConfigs", "*"), on("topic", "Read", "pipeline tally.places")))
	_, rows, err := reader.ReadTally(t.Context(), "places")
	if must(t, err); len(rows) != 1 || rows[0].Sums["total"].String() != "10.35" {
		t.Errorf("pkg/stream read %v", rows)
	}

	p.write("yearly.yaml", "yearly: {by: [year], timezone: UTC}")
	p.run(operator, 0, "aggregator", "tallies", "yearly.yaml", "--yes")
	p.run(aggregator, 0, "aggregator", "--until-caught-up")
	p.run(p.userWith(observerRights), 0, "aggregator", "verify")
}

func TestAMissingRightIsNamed(t *testing.T) {
	needKafka(t)
	for missing, cause := range map[right]string{
		{"Read", "topic", "orders"}:              "Topic Authorization Failed",
		{"Read", "topic", "pipeline"}:            "Topic Authorization Failed",
		{"Read", "topic", "shuffle"}:             "Topic Authorization Failed",
		{"Write", "topic", "address-totals"}:     "Topic Authorization Failed",
		{"DescribeConfigs", "topic", "state"}:    "Topic Authorization Failed",
		{"Read", "group", "aggregator"}:          "Group Authorization Failed",
		{"Write", "transactional_id", "shard-*"}: "Transactional ID Authorization Failed",
	} {
		t.Run(missing.String(), func(t *testing.T) {
			p := newPipeline(t)
			p.makeTopics()
			p.run(access{listener: plaintext}, 0, "ingest", "items.txt", "orders.csv")
			rights := slices.DeleteFunc(slices.Clone(aggregatorRights), func(r right) bool { return r == missing })
			p.refused(p.userWith(rights), []string{cause, p.prefix + "." + strings.TrimSuffix(missing.name, "*"), "ACL"}, "aggregator")
		})
	}
	t.Run("producer and consumer", func(t *testing.T) {
		p := newPipeline(t)
		p.refused(p.userWith(producerRights), []string{"create topic " + p.prefix, "ACL"}, "ingest", "items.txt")
		p.makeTopics()
		onlooker := p.userWith(on("topic", "Describe", "*"))
		p.refused(onlooker, []string{"Write", "ACL"}, "ingest", "items.txt")
		p.refused(p.userWith(on("topic", "Describe", "*"), on("topic", "Write", "orders")), []string{p.prefix + ".items", "ACL"}, "ingest", "items.txt")
		client := p.client(onlooker)
		if err := client.PublishOrders(t.Context(), secondOrder); err == nil || !strings.Contains(err.Error(), "ACL") {
			t.Errorf("PublishOrders: %v", err)
		}
		if _, err := p.client(as(newUser())).AddressTotals(t.Context()); err == nil || !strings.Contains(err.Error(), "ACL") {
			t.Errorf("AddressTotals: %v", err)
		}
	})
}

func TestResetWithoutARightChangesNothing(t *testing.T) {
	p := newPipeline(t)
	p.makeTopics()
	admin := access{listener: plaintext}
	p.tally(admin, admin, admin)
	for missing, cause := range map[right]string{
		{"Create", "topic", "state"}:             "create topic " + p.prefix + ".state",
		{"Delete", "topic", "state"}:             "delete topic " + p.prefix + ".state",
		{"Write", "topic", "pipeline"}:           "Write",
		{"Write", "transactional_id", "shard-*"}: p.prefix + ".shard-",
	} {
		rights := slices.DeleteFunc(slices.Clone(resetRights), func(r right) bool { return r == missing })
		p.refused(p.userWith(rights), []string{cause, "ACL"}, "aggregator", "reset", "--yes")
		p.run(admin, 0, "aggregator", "verify")
	}
	// These rights do not reach the spare names under which the broker would be asked.
	p.refused(p.userWith(resetRights), []string{"--replication"}, "aggregator", "reset", "--yes", "--replication", "3")
	p.run(admin, 0, "aggregator", "verify")
}

func TestLeastRightsForAnUpgrade(t *testing.T) {
	p := newPipeline(t)
	p.makeTopics()
	producer, aggregator := p.userWith(producerRights), p.userWith(aggregatorRights)
	p.run(producer, 0, "ingest", "items.txt", "orders.csv")
	p.runFrom(binaries.Format2.Dir(t), aggregator, 0, "aggregator", "--until-caught-up")
	p.run(p.userWith(upgradeRights), 0, "aggregator", "upgrade")
	p.tally(producer, aggregator, p.userWith(consumerRights))
}
