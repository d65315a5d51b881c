package records

import (
	"io"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestOnlyFormulasAreGuarded(t *testing.T) {
	for row, want := range map[string]string{
		`=cmd|x,-5,"@a",-1.5`: `'=cmd|x,-5,"'@a",-1.5`, `1,-2+3,'=a`: `1,'-2+3,''=a`, `1,"-1,2+x", +a`: `1,"'-1,2+x", '+a`,
	} {
		if got := Guard(row, "a,b"); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAGuardedRowReadsBackAsItWas(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		row := rapid.StringMatching(`[-=@'",; 1a\n]{0,20}`).Draw(t, "row")
		got, err := io.ReadAll(unguarded(strings.NewReader(GuardMark + ",,\r\n" + Guard(row, "a,b"))))
		if err != nil || string(got) != "\n"+row {
			t.Fatalf("got %q and %v", got, err)
		}
	})
}

func TestAGuardedFileGivesItsOrders(t *testing.T) {
	check(t, []example{{file: GuardMark + "\nid,total,address,created at\n1,5,'=cmd|x,2018-11-04\n", want: "3 1|5|=cmd|x@2018-11-04T00:00"}})
}
