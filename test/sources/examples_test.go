package sources

import (
	"strings"
	"testing"

	"github.com/ordertally/ordertally/internal/testkit/checkout"
	"github.com/ordertally/ordertally/internal/testkit/witness"
)

// example fills the topics with the sample of a folder of examples/sources, and returns the path of its source file.
func (p *pipeline) example(name string) string {
	p.t.Helper()
	dir := checkout.Path(p.t, "examples/sources/"+name)
	var items []witness.Message
	if exists(dir + "/items.txt") {
		items = typed(readFile(p.t, dir+"/items.txt"))
	}
	p.upstream(1, typed(readFile(p.t, dir+"/orders.txt")), items)
	return dir + "/source.yaml"
}

func TestExamples(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ totals, maxCosts string }{
		"debezium":    {"Oslo,24.5,1\nPorto,50,1", "1,CABLE,50\n2,MUG,24.5"},
		"shopify":     {"Ontario,50,1\nQuebec,30,1", "5001,CABLE,50\n5002,Gift card,30"},
		"woocommerce": {"CA,68.5,1\nOR,9.9,1", "701,TEA,40.5\n702,33,9.9"},
		"stripe":      {"AT,12.5,1\nPT,59.97,1", ""},
		"cloudevents": {"Oslo,50,1", "A-1,CABLE,50"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newPipeline(t)
			file := p.example(name)
			if trial := p.inspect(exitDone, p.orders, "--source", file); strings.Contains(trial, "warning") {
				t.Error(trial)
			}
			p.catchUp(2, "--source", file).Expect(exitDone)
			p.expect(results(t, c.totals, c.maxCosts))
			if row := p.Results(p.prefix).Totals["PT"]; name == "stripe" && (row.Paid != "59.97" || row.Refund != "10" || row.Currency != "EUR") {
				t.Errorf("got %+v, want 59.97 paid and 10 refunded, in EUR", row)
			}
		})
	}
}
