package postgres

import (
	"crypto/sha256"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/ordertally/ordertally/internal/tally"
	testserver "github.com/ordertally/ordertally/internal/testkit/postgres"
	"github.com/ordertally/ordertally/pkg/order"
)

func startServer(t *testing.T) *testserver.Server {
	t.Helper()
	if os.Getenv("TEST_CONNECT") == "" {
		t.Skip("`make test-connect` runs this")
	}
	t.Parallel()
	return testserver.New(t)
}

// connect starts a session for one result, in the schema "s". Its function commits changes, of which the first are a load.
func connect(t *testing.T, server *testserver.Server, result *tally.Table) (commit func(...change) error) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), server.URL())
	must(t, err)
	t.Cleanup(func() { _ = conn.Close(t.Context()) })
	db := newDatabase(conn, "s", "p", slog.New(slog.DiscardHandler))
	tables, err := db.prepare(t.Context(), []*tally.Table{result})
	must(t, err)
	must(t, db.load(t.Context(), []string{result.Name}, nil, nil))
	tables[0].loading = true
	return func(changes ...change) error {
		must(t, db.stage(t.Context(), tables[0], changes))
		return db.commit(t.Context(), tables[0], tables[0].saved+"+")
	}
}

func expectRows(t *testing.T, server *testserver.Server, query, want string) {
	t.Helper()
	if got := strings.Join(strings.Fields(server.SQL(query)), " "); got != want {
		t.Errorf("%s gives %q, want %q", query, got, want)
	}
}

func TestLiveAGroupsRowsAreReplacedTogether(t *testing.T) {
	server := startServer(t)
	commit := connect(t, server, tally.AddressTotals)
	rome := put("Rome", strings.Replace(osloInEuros, "Oslo", "Rome", 1))
	for _, step := range []struct {
		changes []change
		want    string
	}{
		{[]change{put("Oslo", osloInEuros), rome, put("Oslo", osloInTwo)}, "Oslo,,1 Oslo,USD,2.5 Rome,EUR,5"},
		{[]change{put("Oslo", strings.Replace(osloInTwo, "2.5", "4", 1))}, "Oslo,,1 Oslo,USD,4 Rome,EUR,5"},
		{[]change{put("Oslo", osloInTwo), put("Oslo", osloInEuros)}, "Oslo,EUR,5 Rome,EUR,5"},
		{[]change{remove("Oslo"), put("Oslo", osloInTwo)}, "Oslo,,1 Oslo,USD,2.5 Rome,EUR,5"},
		{[]change{put("Oslo", osloInEuros), remove("Oslo")}, "Rome,EUR,5"},
	} {
		must(t, commit(step.changes...))
		expectRows(t, server, "select address, currency, total from s.address_totals order by 1, 2", step.want)
	}
}

func TestLiveATableFollowsItsDeclaration(t *testing.T) {
	server := startServer(t)
	before := declare(t, tally.Declaration{Name: "shops", By: []string{"shop"}, Sum: []string{"tax"}})
	must(t, connect(t, server, before)(put("a", `{"shop":"a","orders":1,"tax":"2"}`)))

	after := declare(t, tally.Declaration{Name: "shops", By: []string{"change", "shop"}})
	commit := connect(t, server, after)
	expectRows(t, server, "select * from s.shops", "a,,1,2") // until the load is whole
	must(t, commit(put(`"x|y"|a`, `{"change":"x|y","shop":"a","orders":3}`), put("z|a", `{"change":"z","shop":"a","orders":4}`)))
	must(t, commit(remove(`"x|y"|a`)))
	expectRows(t, server, "select * from s.shops", "z,a,,4")

	// With a view on it, the table is altered and never dropped.
	server.SQL("create view mine as select shop from s.shops")
	retyped := declare(t, tally.Declaration{Name: "shops", By: []string{"shop"}, Sum: []string{"change"}})
	must(t, connect(t, server, retyped)(put("a", `{"shop":"a","orders":1,"change":"2"}`)))
	expectRows(t, server, "select change + 1 from s.shops", "3")

	connect(t, server, tally.MaxCost)
	expectRows(t, server, "select count(*) from mine", "0")
	server.SQL("drop view mine")
	connect(t, server, tally.MaxCost)
	expectRows(t, server, "select to_regclass('s.shops') is null, count(*) from s.sink_positions", "t,0")
}

func TestLiveATallyMayHaveAnyNamesAndTheLongestValues(t *testing.T) {
	server := startServer(t)
	server.SQL("set client_min_messages = error; create publication everything for all tables")
	by := []string{"select", "order", "xmin", "user", "table", "group"}
	commit := connect(t, server, declare(t, tally.Declaration{Name: "from", By: by}))
	expectRows(t, server, `select to_regclass('s."from"') is null`, "t") // until the load is whole

	var values []string
	members := "{"
	for _, name := range by {
		var text string
		for len(text) < order.MaxTextBytes { // of hashes, which PostgreSQL cannot compress
			text += fmt.Sprintf("%x", sha256.Sum256([]byte(name+text)))
		}
		values, members = append(values, text), members+fmt.Sprintf("%q:%q,", name, text)
	}
	key := strings.Join(values, "|")
	const query = `select count(*), sum(orders), max(length(_xmin)) from s."from"`
	must(t, commit(put(key, members+`"orders":1}`)))
	must(t, commit(put(key, members+`"orders":2}`), put(key, members+`"orders":3}`)))
	expectRows(t, server, query, "1,3,1024")
	must(t, commit(remove(key)))
	expectRows(t, server, query, "0,,")
}
