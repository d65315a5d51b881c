package repair

import (
	"testing"

	"pgregory.net/rapid"
)

func TestOnlyFormulasAreGuarded(t *testing.T) {
	for row, want := range map[string]string{
		`=cmd|x,-5,"@a",-1.5`: `'=cmd|x,-5,"'@a",-1.5`, `1,-2+3,'=a`: `1,'-2+3,''=a`, `1,"-1,2+x", +a`: `1,"'-1,2+x", '+a`,
	} {
		if got := guard(row, "a,b"); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAGuardedRowReadsBackAsItWas(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		row := rapid.StringMatching(`[-=@'",; 1a\n]{0,20}`).Draw(t, "row")
		if got := unguard(guard(row, "a,b")); got != row {
			t.Fatalf("got %q", got)
		}
	})
}
