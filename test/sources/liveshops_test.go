package sources

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/shopspring/decimal"

	"github.com/ordertally/ordertally/internal/testkit/binaries"
	"github.com/ordertally/ordertally/internal/testkit/checkout"
	"github.com/ordertally/ordertally/internal/testkit/connect"
	"github.com/ordertally/ordertally/internal/testkit/poll"
	"github.com/ordertally/ordertally/internal/testkit/workload"
)

// knownShop is a folder of examples/shops in a live database, and a pipeline that reads it.
type knownShop struct {
	*pipeline
	db     connect.Database
	name   string
	random *rand.Rand
}

// What each shop's tables begin with, which tells them apart in one database.
var tablePrefixes = map[string]string{"woocommerce": "wp_", "magento": "sales_", "prestashop": "ps_", "spree": "spree_"}

// followShops puts some shops in one database with one connector. The first is followed through kills. The others
// change all the while, and are read at the end.
func followShops(t *testing.T, broker string, db connect.Database, setUp string, names ...string) {
	random := rand.New(rand.NewPCG(workload.Seed(t, 22), 0))
	var shops []*knownShop
	for _, name := range names {
		shops = append(shops, &knownShop{pipelineAt(t, broker), db, name, random})
		db.SQL(readFile(t, checkout.Path(t, "examples/shops/"+name+"/tables.sql")))
	}
	db.SQL(setUp)
	trade := func() {
		for _, s := range shops {
			s.trade(200)
		}
	}
	trade() // for the snapshot
	first := shops[0]
	prefix := first.prefix + "-db"
	worker := connect.New(t, broker, prefix, db, connectorOf(t, names))
	file := first.draft(prefix)
	start := func(i int) *binaries.Command {
		return first.aggregator("--source", file, "--partitions", "3", "--session-timeout", "3s", "--state", "state-"+strconv.Itoa(i))
	}
	running := []*binaries.Command{start(0), start(1)}
	first.settle(running...)

	trade()
	running[0].Crash()
	worker.Stop()
	worker.Resume()
	trade() // Connect sends this again after its kill
	running[0] = start(0)
	first.settle(running...)

	trade()
	worker.Kill()
	trade()
	worker.Start()
	running[1].Crash()
	trade()
	running[1] = start(1)
	first.settle(running...)
	first.expectClean()

	for _, s := range shops[1:] {
		s.settle(s.aggregator("--source", s.draft(prefix), "--partitions", "2"))
		s.expectClean()
	}
}

// connectorOf returns the first shop's connector settings, with the tables of all the shops, whatever their database.
func connectorOf(t *testing.T, names []string) string {
	var settings, tables []string
	for _, name := range names {
		text := readFile(t, checkout.Path(t, "examples/shops/"+name+"/connector.properties"))
		settings = append(settings, text)
		tables = append(tables, ".*"+regexp.MustCompile(`table\.include\.list=\w+(.*)`).FindStringSubmatch(text)[1])
	}
	return settings[0] + "table.include.list=" + strings.Join(tables, ",")
}

// draft has inspect write the source file, once the snapshot is in the topics. A time zone is the only blank to expect.
func (s *knownShop) draft(prefix string) string {
	example := readFile(s.t, checkout.Path(s.t, "examples/shops/"+s.name+"/source.yaml"))
	for _, table := range regexp.MustCompile(`topic: shop\.\w+\.(\w+)`).FindAllStringSubmatch(example, -1) {
		poll.Until(s.t, "the rows of "+table[1], func() error {
			return unless(slices.Max(s.Ends(s.db.Topic(prefix, table[1]))) > 0, "there are none")
		})
	}
	text := s.aggregator("inspect", s.db.Topic(prefix, tablePrefixes[s.name]+"*")).Expect(exitDone).Stdout()
	return s.write("draft.yaml", regexp.MustCompile(`timezone: '?\?\?\?'?`).ReplaceAllString(text, "timezone: Europe/Paris"))
}

// trade runs statements from the shop's list. In those, {9} is a number from 1 to 9, and {a|b} is one of its parts.
func (s *knownShop) trade(changes int) {
	statements := slices.Collect(strings.Lines(readFile(s.t, "testdata/shops/"+s.name+"-changes.sql")))
	var script strings.Builder
	for range changes {
		script.WriteString(statements[s.random.IntN(len(statements))])
	}
	s.db.SQL(regexp.MustCompile(`\{.*?\}`).ReplaceAllStringFunc(script.String(), func(choice string) string {
		parts := strings.Split(strings.Trim(choice, "{}"), "|")
		if most, err := strconv.Atoi(parts[0]); err == nil && len(parts) == 1 {
			return strconv.Itoa(1 + s.random.IntN(most))
		}
		return parts[s.random.IntN(len(parts))]
	}))
}

// settle waits until the results are the database's own, with what was paid and refunded.
func (s *knownShop) settle(running ...*binaries.Command) {
	s.t.Helper()
	with := readFile(s.t, "testdata/shops/"+s.name+"-results.sql")
	sums := s.db.SQL(with + `select coalesce(address, '(none)'), sum(total), count(*),
		currency, coalesce(sum(paid), 0), coalesce(sum(refund), 0) from counted group by 1, 4`)
	want := results(s.t, sums, s.db.SQL(with+`select order_id, goods, cost from (
		select items.*, row_number() over (partition by order_id order by cost desc, goods) as place from items join counted on id = order_id
	) ranked where place = 1`))
	if len(want.Totals) < 2 || len(want.MaxCosts) < 2 {
		s.t.Fatalf("%s has too little to compare: %+v", s.name, want)
	}
	rest := func(currency, paid, refund string) string {
		return fmt.Sprint(currency, " ", decimal.RequireFromString(cmp.Or(paid, "0")), " ", decimal.RequireFromString(cmp.Or(refund, "0")))
	}
	poll.Until(s.t, "the results of "+s.name, func() error {
		for _, c := range running {
			c.MustBeRunning()
		}
		got := s.Results(s.prefix).Totals
		for line := range strings.Lines(sums) {
			row := strings.Split(strings.TrimSpace(line), ",")
			total := got[row[0]]
			if has, wanted := rest(total.Currency, total.Paid, total.Refund), rest(row[3], row[4], row[5]); has != wanted {
				return fmt.Errorf("the currency, paid and refund of %s are %s, and not %s", row[0], has, wanted)
			}
		}
		return s.differs(want)
	})
}

func (s *knownShop) expectClean() {
	s.t.Helper()
	s.aggregator("verify").Expect(exitDone)
	if status := s.status(); status.Counts.Dead != 0 {
		s.t.Errorf("the status of %s is %+v", s.name, status)
	}
}
