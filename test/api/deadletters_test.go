package api

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestTwoFilesOfOneNameKeepTheirOwnDeadLetters(t *testing.T) {
	t.Parallel()
	p := newStack(t)
	for _, bad := range []string{"2,MONDAY,b", "3,TUESDAY,c", "3,TUESDAY,c"} {
		if err := os.WriteFile(filepath.Join(p.Dir, "shop.csv"), []byte("order id,total,address\n1,5,a\n"+bad+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		p.start("ingest", "shop.csv").Expect(3)
	}
	c := newClient(t, printed(t, p.start("aggregator", "--http", ":0"), `Page: (\S+)\n`))
	c.awaitText("/v1/dead-letters", `"total":2,"matching":2,"causes":[{"cause":"total … is not an amount","count":2}]}`)
	c.expect(200, "GET", "/v1/dead-letters?offset=1", "").has("2,MONDAY,b")

	list := []string{"dead-letters", "--brokers", p.broker, "--prefix", p.prefix}
	if got := p.Start("aggregator", list...).Expect(0).Stdout(); !strings.Contains(got, "Open dead letters: 2") {
		t.Errorf("the list is %s", got)
	}
	p.Start("aggregator", append(list, "--out", "dead")...).Expect(0)
	if got, err := os.ReadFile(filepath.Join(p.Dir, "dead", "001-shop-csv.csv")); !regexp.MustCompile(`,order id,total,address\ndl-\w+,2,MONDAY,b\ndl-\w+,3,TUESDAY,c\n$`).Match(got) {
		t.Errorf("the repair file holds %q (%v)", got, err)
	}
}
