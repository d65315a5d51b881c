package source_test

import (
	"fmt"
	"testing"

	"github.com/ordertally/ordertally/internal/source"
)

func TestABlankIsRefusedUntilItIsFilled(t *testing.T) {
	const file = "orders:\n  fields:\n    order-id: id\n    address: %s\n    total:\n      path: sum\n      scale: %s\n"
	for _, c := range []struct{ address, scale, want string }{
		{"city", "???  # see the column's type.", "s.yaml:7: fill in the blank (???): see the column's type"},
		{"???", "???", "s.yaml:4: fill in the blank (???)"},
		{"'???'", "8", "<nil>"},
	} {
		if _, err := source.Parse("s.yaml", fmt.Appendf(nil, file, c.address, c.scale)); fmt.Sprint(err) != c.want {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
}
