package tally

import (
	"errors"
	"fmt"
	"reflect"
	"testing"
	"time"

	"github.com/ordertally/ordertally/pkg/order"
)

func newFold() *Fold {
	f := new(Fold)
	f.Reset(Config{Shards: 1, Plan: Plan{Tallies: []Tally{{Table: AddressTotals}}}})
	return f
}

// foldOne folds a forwarded message into an empty state, which is never read.
func foldOne(value []byte) error {
	f := newFold()
	err := f.Shuffled([]byte("k"), value)
	if err == nil {
		_, err = f.Finish(nil)
	}
	return err
}

func forwards() [][]byte {
	line, at := order.Line{GoodsID: "g", Cost: order.MustAmount("1.5")}, time.Unix(5, 6)
	head := Cells(nil).WithOrder(&order.Order{Address: "a", Currency: "EUR", Total: line.Cost, CreatedAt: at}).WithLine(line)
	item := Cells(nil).WithItem(line, "EUR").WithText(Label("colour"), "red")
	return [][]byte{
		(&Row{Cells: head, Logged: true, UpdatedAt: at}).AppendPart(nil),
		(&Row{Cells: Cells(nil).WithLeftOut(Address), Origin: &Origin{Value: []byte("v")}}).AppendPart(nil),
		(&Row{Section: Items, Cells: item, Replaces: true}).AppendPart(nil),
		(&Row{Section: Lines, Key: []byte("7"), Cells: item}).AppendPart(nil),
		(&Row{Section: Lines, OrderID: []byte("1"), Cells: item}).AppendKeyed(nil),
		appendDelta(nil, AddressTotals, &sum{currency: []byte("EUR"), count: 1, amounts: make([]order.Amount, 3)}),
		AppendReceipt(nil, 0, 1),
	}
}

func TestAForwardThatIsCutShortOrTooLongIsNeverFolded(t *testing.T) {
	for _, whole := range forwards() {
		for size := range len(whole) + 2 {
			if err := foldOne(append(whole, 0)[:size]); errors.Is(err, ErrDamaged) == (size == len(whole)) {
				t.Errorf("%d bytes of %q: %v", size, whole, err)
			}
		}
		if err := foldOne(append([]byte{Format + 1}, whole[1:]...)); !errors.Is(err, ErrNewerFormat) {
			t.Errorf("%q in a newer format: %v", whole, err)
		}
	}
}

func TestTakingAnOrderFromAGroupThatHasNoneIsDamage(t *testing.T) {
	if err := foldOne(appendDelta(nil, AddressTotals, &sum{count: -1, amounts: make([]order.Amount, 3)})); !errors.Is(err, ErrDamaged) {
		t.Errorf("got %v", err)
	}
}

// The bytes that a release has stored must stay readable.
func TestStoredFormat(t *testing.T) {
	const stored = "\x03o\x08\x06\x80\xc2\x03\x00" + "\x00\x04\x80\xc0\xf0\xf5\x0b\x0a" +
		"\x34\x01\x0c上海\x10\x06\x01\xf8\x1b\x02\x06CNY\x05\x0c\x80\xc0\xf0\xf5\x0b\x00"
	c, err := DecodeOrder("7", []byte(stored))
	want := `{"orderId":"7","total":"178.8","address":"上海","paid":"0","refund":"0","currency":"CNY",` +
		`"createdAt":"2020-09-13T12:26:40Z","updatedAt":"2020-09-13T12:26:40.000000005Z"} 2020-09-13 <nil>`
	if got := fmt.Sprint(string(c.AppendJSON(nil)), " ", c.Day(), " ", err); got != want {
		t.Fatalf("got %s, want %s", got, want)
	}
}

func TestTwoGroupsNeverShareAKey(t *testing.T) {
	table := Declaration{Name: "t", By: []string{"a", "b", "c"}}.compile("t")
	texts, seen := []string{"x", "|", "x|", "|x", `"`, `"x"`, `"|"`, `\`, `\|`, `"x|"`}, map[string]bool{}
	for n := range 1000 {
		values := [][]byte{[]byte(texts[n%10]), []byte(texts[n/10%10]), []byte(texts[n/100])}
		key := table.AppendKey(nil, values)
		if split, err := table.SplitKey(nil, key); err != nil || !reflect.DeepEqual(split, values) || seen[string(key)] {
			t.Fatalf("%q has the key %s, which gives %q, %v", values, key, split, err)
		}
		seen[string(key)] = true
	}
}

func FuzzShuffled(f *testing.F) {
	for _, message := range forwards() {
		f.Add(message)
	}
	f.Fuzz(func(t *testing.T, value []byte) {
		if err := foldOne(value); err != nil && !errors.Is(err, ErrDamaged) && !errors.Is(err, ErrNewerFormat) {
			t.Fatal(err)
		}
	})
}
