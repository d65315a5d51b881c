package migrate

import (
	"testing"
	"time"

	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/source"
	"github.com/ordertally/ordertally/internal/source/plain"
	"github.com/ordertally/ordertally/internal/tally"
)

func TestOldInputIsReadAsItWasThen(t *testing.T) {
	features := pipeline.Features{Daily: "Asia/Shanghai"}
	rules, err := source.RulesOf(pipeline.Names{Prefix: "p"}, features, plain.RegistryOptions{})
	if err != nil {
		t.Fatal(err)
	}
	read := func(rules source.Rules, more string) string {
		message := []byte(`{"orderId":"1","total":5,"address":"a"` + more + `}`)
		input, err := source.NewReader(rules).Read(t.Context(), &tally.Origin{Value: message}, time.Time{})
		if err != nil {
			return "refused"
		}
		return string(input.Rows[0].AppendPart(nil))
	}
	for written, seen := range map[string]string{
		`,"Refund":2`: ``, `,"createdAt":"2026-03-01T10:00:00"`: ``, `,"createdAt":"soon"`: ``,
		`,"updatedAt":1772359200`: `,"updatedAt":"soon"`,
		`,"createdAt":"2026-03-01t10:00:00z","items":[{"GoodsId":"a","cost":1}]`: `,"createdAt":"2026-03-01T10:00:00Z"`,
	} {
		then, want := read(EarlierRules(rules, features), written), read(rules, seen)
		if then != want || read(rules, written) == want {
			t.Errorf("%s was read as %q and is read as %q, want only the first to be %q", written, then, read(rules, written), want)
		}
	}
}
