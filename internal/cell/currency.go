package cell

import (
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/currency"
)

var (
	// signs gives the code of each sign that stands for one currency.
	signs = map[string]string{
		"€": "EUR", "£": "GBP", "元": "CNY", "RMB": "CNY", "CN¥": "CNY", "¥元": "CNY", "人民币": "CNY", "円": "JPY", "JP¥": "JPY",
		"US$": "USD", "美元": "USD", "CA$": "CAD", "C$": "CAD", "A$": "AUD", "AU$": "AUD", "HK$": "HKD", "NZ$": "NZD", "S$": "SGD",
		"NT$": "TWD", "MX$": "MXN", "R$": "BRL", "₹": "INR", "₩": "KRW", "₽": "RUB", "₺": "TRY", "ZŁ": "PLN", "KČ": "CZK", "FR": "CHF",
		"RM": "MYR", "RP": "IDR",
	}
	// sharedSigns gives the codes that each of the other signs may stand for.
	sharedSigns = map[string]string{
		"$": "USD CAD AUD NZD HKD SGD TWD MXN ARS CLP COP BRL", "¥": "CNY JPY", "KR": "SEK NOK DKK ISK", "RS": "INR PKR LKR NPR",
	}
	otherSign    = regexp.MustCompile(`^\p{Sc}$`)
	abbreviation = regexp.MustCompile(`(?i)(rs|rp|kr|fr)\.$`)
)

func isAbbreviation(text string) bool { return abbreviation.MatchString(text) }

// Currency returns the ISO code of a currency's sign or code, or the sign itself if several currencies share it.
func Currency(marker string) (name string, ok bool) {
	marker = strings.ToUpper(strings.Replace(strings.TrimSuffix(marker, "."), " $", "$", 1))
	if code, known := signs[marker]; known {
		return code, true
	}
	_, err := currency.ParseISO(marker)
	return marker, err == nil || sharedSigns[marker] != "" || otherSign.MatchString(marker)
}

// IsCode reports whether a name from Currency is an ISO code.
func IsCode(name string) bool {
	_, err := currency.ParseISO(name)
	return err == nil
}

// SameCurrency returns the more exact of two names from Currency, and whether both can be one currency.
func SameCurrency(a, b string) (string, bool) {
	if a == b || b == "" || slices.Contains(strings.Fields(sharedSigns[b]), a) {
		return a, true
	}
	return b, a == "" || slices.Contains(strings.Fields(sharedSigns[a]), b)
}
