package mapping

import (
	"strings"
	"testing"

	"github.com/ordertally/ordertally/internal/field"
)

func TestEveryLayoutIsSound(t *testing.T) {
	for _, l := range layouts() {
		if l.Version != 1 || l.Name == "" || len(l.RecognisedBy) < 3 {
			t.Errorf("%+v needs a version, a name and three headers", l)
		}
		for _, pair := range l.Column {
			if name, header, _ := strings.Cut(pair, "="); name != field.Names[max(0, FieldOf(pair))] || header == "" {
				t.Errorf("%s: %q is not FIELD=HEADER", l.Name, pair)
			}
		}
		if _, err := (Options{Only: l.Only}).Choices(); err != nil {
			t.Errorf("%s: %v", l.Name, err)
		}
	}
}
