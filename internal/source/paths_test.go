package source

import (
	"math/rand/v2"
	"strings"
	"testing"
)

// A reader guesses each message's members from the last one's, and reads the row of a change event on its way.
func TestAMessageReadsTheSameAfterAnyOtherAndInsideAChangeEvent(t *testing.T) {
	file := with("total: t, paid: a.b, updated-at: {path: ts_ms, unit: ms}") + "  debezium: true\n"
	random, used := rand.New(rand.NewPCG(1, 2)), readerOf(t, file)
	object := func(members ...string) string {
		random.Shuffle(len(members), func(i, j int) { members[i], members[j] = members[j], members[i] })
		return "{" + strings.Join(members, []string{",", ",", ", ", " ,"}[random.IntN(4)]) + "}"
	}
	accepted := 0
	for range 2000 {
		others := []string{`"city":"x"`, `"\u0063ity" :"y"`, `"t":3`, `"tt":4`, `"a":{"b":5}`, `"a":{"c":1,"b":6}`, `"ts_ms":7`, `"x":[{"t":8}]`}
		row := object(`"id":1`, `"t":2`, others[random.IntN(len(others))], others[random.IntN(len(others))])
		event := object(`"before":{"id":9,"t":9}`, `"after":`+row, `"op":"u"`, `"ts_ms":99`)
		want := read(readerOf(t, file), "", row)
		for _, message := range []string{row, row, event, event} {
			if got := read(used, "", message); got != want {
				t.Fatalf("%s gives %s, not %s", message, got, want)
			}
		}
		if !strings.HasPrefix(want, "error") {
			accepted++
		}
		if broken := strings.Replace(event, ",", ",,", 1); !strings.Contains(read(used, "", broken), "is not JSON") {
			t.Fatalf("%s is taken for JSON", broken)
		}
	}
	if accepted < 1000 {
		t.Errorf("only %d rows were orders", accepted)
	}
}
