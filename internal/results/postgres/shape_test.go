package postgres

import (
	"strings"
	"testing"

	"github.com/ordertally/ordertally/internal/tally"
)

func TestAlterationsGoByTheDeclaration(t *testing.T) {
	released := strings.Fields("address total orders paid refund")
	current := tally.AddressTotals.Header()
	key := []string{"address", "currency"}
	for name, c := range map[string]struct {
		found shape
		want  string
	}{
		"as declared":                 {shape{current, current, key, "k", nil}, ""},
		"with a column of the user's": {shape{append(tally.AddressTotals.Header(), "note"), current, key, "k", nil}, ""},
		"as released": {
			shape{released, released, key[:1], "k", nil},
			`DROP CONSTRAINT "k", ADD COLUMN "currency" text COLLATE "C" NOT NULL, ADD PRIMARY KEY ("address", "currency")`,
		},
		"with a sum that is no longer declared": {shape{current, append(tally.AddressTotals.Header(), "tax"), key, "k", nil}, `DROP COLUMN "tax"`},
		"with no primary key":                   {shape{current, current, nil, "", nil}, `ADD PRIMARY KEY ("address", "currency")`},
	} {
		if got := strings.Join(newTable("s", tally.AddressTotals).alterationsFrom(c.found), ", "); got != c.want {
			t.Errorf("%s: got %s", name, got)
		}
	}
}
