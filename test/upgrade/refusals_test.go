package upgrade

import (
	"bytes"
	"reflect"
	"testing"

	"github.com/ordertally/ordertally/internal/testkit/witness"
)

// ends returns where the topics that an aggregator or an upgrade writes to end.
func (p *pipeline) ends() (ends [][]int64) {
	for _, topic := range []string{"pipeline", "positions", "state", "shuffle", "max-cost", "address-totals"} {
		ends = append(ends, p.Ends(p.prefix+"."+topic))
	}
	return ends
}

func TestAnOlderPipelineIsRefusedWithNothingChanged(t *testing.T) {
	forEachRelease(t, func(t *testing.T, release build) {
		p := releasedPipeline(t, release)
		p.feed(100)
		before := p.ends()
		for _, args := range [][]string{{"--state", "state"}, {"verify"}, {"backup", "shop.backup"}} {
			p.expectContains(p.start(current, "aggregator", args...).Expect(exitFailed).Stderr(), "aggregator upgrade")
		}
		if after := p.ends(); !reflect.DeepEqual(after, before) {
			t.Errorf("the topics ended at %v, and now at %v", before, after)
		}

		running := p.aggregator(release)
		p.await("the aggregator to join", running, func() error { return p.diffMembers(1) })
		p.expectContains(p.start(current, "aggregator", "upgrade").Expect(exitFailed).Stderr(), "stop every aggregator first")
		running.Terminate().Expect(exitDone)
		p.run(release)
	})
}

func TestReleasedAggregatorsRefuseAPipelineOnceItsUpgradeHasBegun(t *testing.T) {
	t.Parallel()
	p := releasedPipeline(t, first)
	expectRefusals := func() {
		t.Helper()
		p.plain = true // a shard that the upgrade has not reached may still read some
		p.feed(500)
		p.plain = false
		for _, release := range []build{first, second} {
			p.expectContains(p.aggregator(release).Expect(exitFailed).Stderr(), "newer ordertally")
		}
	}
	for _, step := range []string{"upgrade-taken", "upgrade-shard"} {
		p.killUpgradeAt(step)
		expectRefusals()
	}
	p.upgrade()
	expectRefusals()
	p.catchUp()
	p.verify()
}

// The first release knows of no format in the settings, so nothing stops it until the shards have checkpoints.
func TestWhatTheFirstReleaseWritesAfterAResetIsNoticed(t *testing.T) {
	t.Parallel()
	p := releasedPipeline(t, first)
	p.start(current, "aggregator", "reset", "--yes").Expect(exitDone)
	p.run(first)
	p.expectContains(p.aggregator(current, "--until-caught-up").Expect(exitFailed).Stderr(), "older ordertally", "aggregator reset --yes")
}

func TestANewerFormatIsRefused(t *testing.T) {
	t.Parallel()
	p := newPipeline(t, current)
	p.catchUp()
	records := p.Read(p.prefix + ".pipeline")
	last := records[len(records)-1] // a later record of the same generation amends the settings
	newer := bytes.Replace(last.Value, []byte(`"format":3`), []byte(`"format":4`), 1)
	p.Producer().Send(last.Topic, []witness.Message{{Key: last.Key, Value: newer}})
	for _, args := range [][]string{{"--until-caught-up"}, {"upgrade"}, {"reset", "--yes"}} {
		p.expectContains(p.start(current, "aggregator", args...).Expect(exitFailed).Stderr(), "newer ordertally", "format 4")
	}
}
