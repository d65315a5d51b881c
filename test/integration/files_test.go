package integration

import (
	"path/filepath"
	"testing"

	"github.com/ordertally/ordertally/internal/testkit/binaries"
	"github.com/ordertally/ordertally/internal/testkit/workload"
)

func TestEveryFormatFromTheAggregatorAndFromExport(t *testing.T) {
	t.Parallel()
	p := newPipeline(t)
	p.createInputs(3)
	g := workload.New(workload.Config{Seed: workload.Seed(t, 51), IDs: 200})
	producer := p.Producer()

	for _, format := range []string{"csv", "jsonl", "hadoop"} {
		p.feed(producer, g, 500)
		p.aggregator("state", "--until-caught-up", "--format", format, "--out", format).Expect(exitDone)
		p.start("aggregator", "export", "--format", format, "--out", "exported-"+format).Expect(exitDone)

		for _, dir := range []string{format, "exported-" + format} {
			if err := diffFiles(p.path(dir), format, p.oracle.Results()); err != nil {
				t.Fatalf("%s: %v", dir, err)
			}
			p.expectManifestOffsets(dir)
		}
	}
	for _, result := range []string{"max-cost", "address-totals"} {
		if content := readFile(t, filepath.Join(p.path("hadoop"), result, "_SUCCESS")); content != "" {
			t.Errorf("%s/_SUCCESS holds %q", result, content)
		}
	}
}

// expectManifestOffsets checks that the manifest's offsets lie past every result record and within the log.
func (p *pipeline) expectManifestOffsets(dir string) {
	p.t.Helper()
	m, err := readManifest(p.path(dir))
	if err != nil {
		p.t.Fatal(err)
	}
	for _, topic := range []string{p.prefix + ".max-cost", p.prefix + ".address-totals"} {
		offsets, ends := m.Offsets[topic], p.Ends(topic)
		if len(offsets) != len(ends) {
			p.t.Fatalf("%s: offsets %v for %s, which ends at %v", dir, offsets, topic, ends)
		}
		for _, r := range p.Read(topic) {
			if at := offsets[r.Partition]; at <= r.Offset || at > ends[r.Partition] {
				p.t.Fatalf("%s: offset %d for %s/%d, which has a record at %d and ends at %d",
					dir, at, topic, r.Partition, r.Offset, ends[r.Partition])
			}
		}
	}
}

func TestFilesHoldAllMembersResultsWhileTheyRun(t *testing.T) {
	t.Parallel()
	p := newPipeline(t)
	p.createInputs(4)
	g := workload.New(workload.Config{Seed: workload.Seed(t, 52), IDs: 200})
	producer := p.Producer()
	running := []*binaries.Command{p.aggregator("writer", "--out", "out"), p.aggregator("other")}
	p.awaitMembers(running...)

	for range 3 {
		p.feed(producer, g, 300)
		want := p.oracle.Results()
		p.await("the files", running, func() error { return diffFiles(p.path("out"), "csv", want) })
	}
}
