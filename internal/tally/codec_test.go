package tally

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/ordertally/ordertally/pkg/order"
)

type nothing struct{}

func (nothing) Get(TableID, string) ([]byte, error) { return nil, nil }

func TestDamageIsNeverFolded(t *testing.T) {
	var f Fold
	f.Reset(Config{Shards: 1})
	whole := appendDelta(nil, kindDelta, &order.AddressTotal{Orders: -1, Total: order.MustAmount("-5")})
	for size := range whole {
		if err := f.Shuffled([]byte("a"), whole[:size]); !errors.Is(err, ErrDamaged) {
			t.Errorf("%d bytes of a delta: %v", size, err)
		}
	}
	if err := f.Shuffled([]byte("a"), append([]byte{NewestFormat + 1}, whole[1:]...)); !errors.Is(err, ErrNewerFormat) {
		t.Errorf("a newer format: %v", err)
	}
	f.Reset(Config{Shards: 1})
	if err := f.Shuffled([]byte("a"), whole); err != nil {
		t.Fatal(err)
	}
	if _, err := f.Finish(nothing{}); !errors.Is(err, ErrDamaged) {
		t.Errorf("taking an order from an address that has none: %v", err)
	}
}

func TestAForwardThatIsCutShortOrTooLongIsNeverFolded(t *testing.T) {
	line := order.Line{GoodsID: "g", Cost: order.MustAmount("1.5")}
	h := newHeader(NewestFormat, false, time.Unix(5, 6), Change{Logged: true}, &Origin{})
	for _, whole := range [][]byte{
		(&version{header: h, address: "a", dearest: dearest(line)}).append(nil), (&row{header: h, id: "1", line: line}).append(nil),
		(&edit{kind: kindLine, key: "k", line: line}).append(nil), (&edit{kind: kindItem, line: line}).append(nil),
	} {
		for size := range len(whole) + 2 {
			var f Fold
			f.Reset(Config{Shards: 1})
			err := f.Shuffled([]byte("k"), append(whole, 0)[:size])
			if err == nil {
				_, err = f.Finish(nothing{})
			}
			if errors.Is(err, ErrDamaged) == (size == len(whole)) {
				t.Errorf("%d bytes of %q: %v", size, whole, err)
			}
		}
	}
}

// The bytes that released versions have stored must stay readable.
func TestStoredFormat(t *testing.T) {
	v, err := decodeVersion("7", []byte("\x01o\x03\x80\xc0\xf0\xf5\x0b\x0a\x0c上海\x0a178.8\x0421\x020"))
	got := fmt.Sprint(v.live, v.updatedAt.UTC().Format(time.RFC3339Nano), v.address, v.total, v.paid, v.refund, err)
	if want := fmt.Sprint(true, time.Unix(1600000000, 5).UTC().Format(time.RFC3339Nano), "上海", order.MustAmount("178.8"), order.MustAmount("21"), order.Amount{}, nil); got != want {
		t.Fatalf("got %s, want %s", got, want)
	}
}

func FuzzShuffled(f *testing.F) {
	line := order.Line{GoodsID: "g", Cost: order.MustAmount("1.5")}
	h := newHeader(NewestFormat, false, time.Unix(5, 6), Change{Logged: true, Unavailable: Address}, &Origin{Value: []byte("v")})
	f.Add((&version{header: h, address: "a", currency: "EUR", dearest: dearest(line)}).append(nil))
	f.Add((&row{header: h, id: "1", line: line}).append(nil))
	f.Add((&edit{kind: kindLine, key: "k", line: line}).append(nil))
	f.Add((&edit{kind: kindItem, replaces: true, line: line}).append(nil))
	f.Fuzz(func(t *testing.T, value []byte) {
		var fold Fold
		fold.Reset(Config{Shards: 1})
		err := fold.Shuffled([]byte("k"), value)
		if err == nil {
			_, err = fold.Finish(nothing{})
		}
		if err != nil && !errors.Is(err, ErrDamaged) && !errors.Is(err, ErrNewerFormat) {
			t.Fatal(err)
		}
	})
}
