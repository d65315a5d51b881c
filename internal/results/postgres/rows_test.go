package postgres

import (
	"io"
	"strings"
	"testing"

	"github.com/ordertally/ordertally/internal/tally"
)

const (
	osloInEuros = `{"address":"Oslo","total":"5","orders":1,"paid":"0","refund":"0","currency":"EUR"}`
	osloInTwo   = `{"address":"Oslo","orders":3,"currencies":[{"currency":"","total":"1","orders":1,"paid":"0","refund":"0"},` +
		`{"currency":"USD","total":"2.5","orders":2,"paid":"1","refund":"0"}]}`
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func declare(t *testing.T, d tally.Declaration) *tally.Table {
	t.Helper()
	d.ID = tally.FirstOwnID
	tables, err := tally.TablesOf("", []tally.Declaration{d})
	must(t, err)
	return tables[len(tables)-1]
}

func put(key, value string) change { return change{[]byte(key), []byte(value)} }
func remove(key string) change     { return change{key: []byte(key)} }

func TestChangesBecomeLinesOfACopy(t *testing.T) {
	shops := declare(t, tally.Declaration{Name: "shops", By: []string{"shop", "address"}})
	for name, c := range map[string]struct {
		result  *tally.Table
		changes []change
		want    string // with a comma for each tab
	}{
		"a line for each currency, under one number": {
			tally.AddressTotals, []change{put("Oslo", osloInEuros), put("Oslo", osloInTwo), remove("Oslo")},
			"1,Oslo,5,1,0,0,EUR\n2,Oslo,1,1,0,0,\n2,Oslo,2.5,2,1,0,USD\n" + `3,Oslo,\N,\N,\N,\N,\N` + "\n",
		},
		"max cost has no column for its currency": {
			tally.MaxCost, []change{put("1", `{"orderId":"1","goodsId":"a\tb\\","cost":"2","currency":"EUR"}`)}, `1,1,a\tb\\,2` + "\n",
		},
		"a key with a quoted value": {shops, []change{remove(`"a|b"|c|d`)}, `1,a|b,c|d,\N,\N` + "\n"},
		"a NUL":                     {tally.MaxCost, []change{remove("a\x00")}, `1,a\\0 ,\N,\N` + "\n"},
	} {
		text, err := io.ReadAll(&rows{result: c.result, changes: c.changes})
		if got := strings.ReplaceAll(string(text), "\t", ","); err != nil || got != c.want {
			t.Errorf("%s: got %q (%v), want %q", name, got, err, c.want)
		}
	}
}

func TestARecordThatIsNoResultStopsTheSink(t *testing.T) {
	for _, c := range []struct {
		result *tally.Table
		change change
	}{
		{tally.AddressTotals, put("Oslo", "hello")},
		{tally.AddressTotals, put("Rome", osloInEuros)},
		{tally.DailyTotals, remove("2024-03-01|EUR")},
	} {
		if _, err := io.ReadAll(&rows{result: c.result, changes: []change{c.change}}); !permanent(err) {
			t.Errorf("%s: got %v", c.change, err)
		}
	}
}
