package manual

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/ordertally/ordertally/internal/testkit/checkout"
	"github.com/ordertally/ordertally/internal/testkit/witness"
)

// preparations does what a guide asks of its reader in prose.
var preparations = map[string]func(*reader){
	"export.md": func(r *reader) {
		// The guide leaves serve at its default addresses, which a test may not take.
		r.shell.Vars = append(r.shell.Vars, "ORDERTALLY_LISTEN=127.0.0.1:0", "ORDERTALLY_HTTP="+r.address("127.0.0.1:8080"))
	},
	"topic.md":    func(r *reader) { witness.New(r.t, r.broker).CreateTopic("web-orders", 1, nil) },
	"database.md": standInForDebezium,
}

// TestGuides runs every sh block of every guide, and finds the text block that follows one in its output.
func TestGuides(t *testing.T) {
	guides, err := filepath.Glob(checkout.Path(t, "docs/guides/*.md"))
	if err != nil || len(guides) == 0 {
		t.Fatalf("no guides were found: %v", err)
	}
	for _, path := range guides {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			steps := stepsOf(t, path)
			r := newReader(t)
			if prepare := preparations[filepath.Base(path)]; prepare != nil {
				prepare(r)
			}
			for _, s := range steps {
				r.follow(s)
			}
		})
	}
}

// stepsOf refuses any kind of block in which a command could go untested.
func stepsOf(t *testing.T, path string) []step {
	var steps []step
	previous := ""
	for _, b := range readPage(t, path).blocks {
		switch {
		case b.language == "sh":
			steps = append(steps, step{block: b})
		case b.language == "text" && previous == "sh":
			steps[len(steps)-1].output = b.text
		case b.language != "sql" && b.language != "yaml":
			t.Errorf("line %d: no test runs this %q block; mark commands as sh, and their output as text", b.line, b.language)
		}
		previous = b.language
	}
	if len(steps) == 0 {
		t.Fatal("the guide has no commands")
	}
	return steps
}

// standInForDebezium fills the topics with the rows of WooCommerce's tables.sql, and puts a script that only checks for
// its files in the place of Kafka Connect. The live tests of test/sources run the real connector on the same tables.
func standInForDebezium(r *reader) {
	const script = "#!/bin/sh\ntest -s \"$1\" && test -s \"$2\" && exec sleep 600\n"
	bin := filepath.Join(r.shell.Dir, "kafka/bin")
	r.must(os.MkdirAll(bin, 0o700))
	r.must(os.WriteFile(filepath.Join(bin, "connect-standalone.sh"), []byte(script), 0o700))
	r.link("examples/shops/woocommerce/connector.properties")

	tables := checkout.Path(r.t, "test/manual/testdata/woocommerce")
	topics, err := os.ReadDir(tables)
	r.must(err)
	for _, topic := range topics {
		witness.New(r.t, r.broker).CreateTopic(topic.Name(), 1, nil)
		kcat := checkout.Tool(r.t, "kcat")
		r.shell.StartFrom("", kcat, "-b", r.broker, "-P", "-t", topic.Name(), "-K", "|", "-l", filepath.Join(tables, topic.Name())).Expect(0)
	}
}
