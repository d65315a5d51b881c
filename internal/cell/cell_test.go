package cell

import (
	"strings"
	"testing"
	"time"

	"github.com/ordertally/ordertally/internal/datetime"
)

func TestAmounts(t *testing.T) {
	// What each text is with a decimal point, and with a decimal comma; "?" is no amount.
	for text, want := range map[string]string{
		"21": "21 21", "1,234.50": "1234.5 ?", "1.234,50": "? 1234.5", "1 234,50": "? 1234.5", "1\u202f234.5": "1234.5 ?",
		"1'234.50": "1234.5 ?", "1,23,456.7": "123456.7 ?", "1,234": "1234 1.234", "0,125": "? 0.125", "1234.567": "1234.567 ?",
		"$2.39": "2.39$ ?", "¥21": "21¥ 21¥", "￥２１": "21¥ 21¥", "21元": "21CNY 21CNY", "12,50 €": "? 12.5EUR", "USD 5": "5USD 5USD",
		"Rs.5": "5RS 5RS", "(12.00)": "-12 ?", "($5)": "-5$ -5$", "-$5": "-5$ -5$", "$-5": "-5$ -5$", "5-": "-5 -5", "−5": "-5 -5",
		"+5": "5 5", ".5": "0.5 ?", "1.2E+3": "1200 ?", "1,2E+3": "? 1200", "$ -": "0$ 0$", `="5.5"`: "5.5 ?",
		"": "? ?", "-": "? ?", "12,5O": "? ?", "5%": "? ?", "5k": "? ?", "(5": "? ?", "--5": "? ?", "(-5)": "? ?", "1,23.4": "? ?",
		"1 2": "? ?", "1.2.3": "? ?", "2020-02-21": "? ?", "1e999": "? ?", "NaN": "? ?", "5 CR": "? ?", "1.5万": "? ?",
	} {
		var got []string
		for _, mark := range []DecimalMark{Point, Comma} {
			if amount, currency, err := Amount(text, mark); err != nil {
				got = append(got, "?")
			} else {
				got = append(got, amount.String()+currency)
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q is read as %q, want %q", text, got, want)
		}
	}
}

func FuzzAnAmountKeepsItsDigits(f *testing.F) {
	f.Add("($1,234.50)")
	f.Add("1 234,50 €")
	digits := func(text string) string {
		return strings.Map(func(r rune) rune {
			if '1' <= r && r <= '9' {
				return r
			}
			return -1
		}, text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		_, _ = ParseStamp(text)
		for _, mark := range []DecimalMark{Point, Comma} {
			amount, _, err := Amount(text, mark)
			if err == nil && ASCII(text) && !strings.ContainsAny(text, "eE") && digits(amount.String()) != digits(text) {
				t.Errorf("%q is read as %s", text, amount)
			}
			// The space takes the text off the fast path.
			if slow, _, slowErr := Amount(text+" ", mark); err == nil && ASCII(text) && isDigits(text) && (slowErr != nil && len(text) < 99 || slowErr == nil && slow.Cmp(amount) != 0) {
				t.Errorf("%q is %s on the fast path, and %s with %v on the other", text, amount, slow, slowErr)
			}
		}
	})
}

func isDigits(text string) bool {
	return strings.Trim(text, "0123456789") == "" || strings.Trim(text, "0123456789") == "." && !strings.HasSuffix(text, ".")
}

func TestTimes(t *testing.T) {
	for want, texts := range map[string][]string{
		"2020-02-21T00:00:00Z": {"2020-02-21", "2020/2/21 0:00", "2/21/2020", "21.02.2020", "2020年2月21日", "20200221", "21-Feb-20", "February 21, 2020", "2/21/2020 12:00 AM"},
		"2020-02-21T13:05:09Z": {
			"2020-02-21 13:05:09", "2020-02-21T21:05:09+08:00", "2020-02-21 08:05:09 -0500", "2020-02-21 13:05:09 UTC", "20200221T130509Z",
			"Feb 21, 2020 1:05:09 PM", "2020/2/21 下午1:05:09", "2020年2月21日 13时05分09秒", "21.02.2020, 21:05:09 GMT+8",
		},
		"2020-02-21T13:05:09.25Z":     {"2020-02-21T13:05:09.250Z"},
		datetime.ErrNoTime.Error():    {"soon", "2020-02-30", "13/13/2020", "2020-02-21 25:00", "2020-02-21 10:00 CST", "0000-00-00 00:00:00", "43882"},
		datetime.ErrAmbiguous.Error(): {"1/2/2020", "21/2/20"},
	} {
		for _, text := range texts {
			var moment time.Time
			stamp, err := ParseStamp(text)
			if err == nil {
				moment, err = stamp.Time(datetime.AnyOrder, time.UTC)
			}
			got := moment.UTC().Format(time.RFC3339Nano)
			if err != nil {
				got = err.Error()
			}
			if got != want {
				t.Errorf("%q: got %s, want %s", text, got, want)
			}
		}
	}
}
