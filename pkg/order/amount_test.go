package order

import (
	"flag"
	"strings"
	"testing"

	"github.com/shopspring/decimal"
	"pgregory.net/rapid"
)

// TestMain fixes rapid's seed and its number of cases. Flags on the command line come later and win.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "5000", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	m.Run()
}

// amountText favours the lengths and digits at which an amount stops fitting in 18 digits.
var amountText = rapid.Custom(func(t *rapid.T) string {
	n := rapid.OneOf(rapid.IntRange(17, 20), rapid.IntRange(1, 38)).Draw(t, "digits")
	alphabet := rapid.SampledFrom([]string{"0123456789", "9", "09", "01", "5"}).Draw(t, "alphabet")
	digits := rapid.StringOfN(rapid.SampledFrom([]rune(alphabet)), n, n, -1).Draw(t, "text")
	if fraction := rapid.IntRange(max(0, n-MaxIntegerDigits), min(n-1, MaxFractionDigits)).Draw(t, "fraction"); fraction > 0 {
		digits = digits[:n-fraction] + "." + digits[n-fraction:]
	}
	return rapid.SampledFrom([]string{"", "-"}).Draw(t, "sign") + digits
})

var anyAmount = rapid.Map(amountText, MustAmount)

func wantAmount(t *rapid.T, got Amount, want decimal.Decimal) {
	t.Helper()
	var back Amount
	err := back.UnmarshalText([]byte(want.String()))
	if got.String() != want.String() || !got.Decimal().Equal(want) || got.IsZero() != want.IsZero() ||
		err != nil || back.Cmp(got) != 0 || NewAmount(want).Cmp(got) != 0 {
		t.Fatalf("got %s (read back as %s, %v), want %s", got, back, err, want)
	}
}

func TestAmountEqualsDecimal(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var sum Amount
		var want decimal.Decimal
		for _, text := range rapid.SliceOfN(amountText, 2, 8).Draw(t, "amounts") {
			a, d := MustAmount(text), decimal.RequireFromString(text)
			wantAmount(t, a, d)
			if got := sum.Cmp(a); got != want.Cmp(d) {
				t.Fatalf("%s compares to %s as %d", sum, a, got)
			}
			wantAmount(t, sum.Sub(a), want.Sub(d))
			wantAmount(t, sum.Add(a).Sub(sum), d)
			wantAmount(t, a.Sub(a), decimal.Zero)
			sum, want = sum.Add(a), want.Add(d)
			wantAmount(t, sum, want)
		}
	})
}

func TestSumsHaveNoLimit(t *testing.T) {
	for _, text := range []string{"999999999999999999", "-999999999999999999", "0.99999999999999999"} {
		sum, want := MustAmount(text), decimal.RequireFromString(text)
		for range 200 {
			if sum, want = sum.Add(sum), want.Add(want); sum.String() != want.String() {
				t.Fatalf("got %s, want %s", sum, want)
			}
		}
	}
}

func TestSmallParserEqualsGeneral(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.OneOf(amountText, rapid.StringMatching(`[-+.0-2e ]{0,6}`)).Draw(t, "text")
		if fast, ok := parseSmall(text); ok {
			if slow, err := parseGeneral(text); err != nil || slow.String() != fast.String() {
				t.Fatalf("got %s, want %s, %v", fast, slow, err)
			}
		}
	})
}

func TestParseAmount(t *testing.T) {
	widest := strings.Repeat("9", 20) + "." + strings.Repeat("9", 18)
	for text, want := range map[string]string{
		"222.80": "222.8", "36827.0": "36827", "-0.0": "0", "+5": "5", ".5": "0.5", "5.": "5", "007": "7",
		"1.2E+3": "1200", "1e-18": "0.000000000000000001", "0e999": "0", "1.0000000000000000000000": "1", widest: widest,
	} {
		if got, err := ParseAmount(text); err != nil || got.String() != want {
			t.Errorf("%q: got %s, %v, want %s", text, got, err, want)
		}
	}
	for words, texts := range map[string][]string{
		"is not an amount":           {"", "-", ".", "1,5", "1.2.3", " 1", "NaN", "0x10", "1_0", "１", "1e", "1e9999", "1\n"},
		"20 digits before the point": {"9" + widest, "1e20", "1e999"},
		"18 digits after the point":  {widest + "9", "1e-19"},
	} {
		for _, text := range texts {
			if _, err := ParseAmount(text); err == nil || !strings.Contains(err.Error(), words) {
				t.Errorf("%q: got %v, want %q", text, err, words)
			}
		}
	}
}
