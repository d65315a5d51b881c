// Package money knows the codes and signs by which currencies are written.
package money

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"golang.org/x/text/currency"
	"golang.org/x/text/width"
)

var (
	// codes gives the ISO code of each sign or word that stands for one currency.
	codes = map[string]string{
		"€": "EUR", "£": "GBP", "元": "CNY", "RMB": "CNY", "CN¥": "CNY", "¥元": "CNY", "人民币": "CNY", "円": "JPY", "JP¥": "JPY",
		"US$": "USD", "美元": "USD", "CA$": "CAD", "C$": "CAD", "A$": "AUD", "AU$": "AUD", "HK$": "HKD", "NZ$": "NZD", "S$": "SGD",
		"NT$": "TWD", "MX$": "MXN", "R$": "BRL", "₹": "INR", "₩": "KRW", "₽": "RUB", "₺": "TRY", "ZŁ": "PLN", "KČ": "CZK", "FR": "CHF",
		"RM": "MYR", "RP": "IDR", "EURO": "EUR", "US DOLLAR": "USD", "欧元": "EUR", "日元": "JPY", "英镑": "GBP", "港币": "HKD",
	}
	// sharedSigns gives codes that each of the commonest other signs may stand for.
	sharedSigns = map[string][]string{
		"$":  {"USD", "CAD", "AUD", "NZD", "HKD", "SGD", "TWD", "MXN", "ARS", "CLP", "COP", "BRL"},
		"¥":  {"CNY", "JPY", "CNH"},
		"KR": {"SEK", "NOK", "DKK", "ISK"},
		"RS": {"INR", "PKR", "LKR", "NPR"},
	}
	otherSign = regexp.MustCompile(`^\p{Sc}$`)

	// localSigns gives, by ISO code, the sign that each currency has in its own country, such as ฿ for THB.
	localSigns = sync.OnceValue(func() map[string]string {
		signs := map[string]string{}
		for units := currency.Query(); units.Next(); {
			signs[units.Unit().String()] = fmt.Sprint(currency.NarrowSymbol(units.Unit()))
		}
		return signs
	})
)

// Currency returns the ISO code that a marker stands for. A sign with no code of its own, such as $, is returned as it is,
// in its half-width form. A marker that is not known is returned in upper case.
func Currency(marker string) (name string, known bool) {
	marker = strings.TrimSuffix(width.Fold.String(marker), ".")
	marker = strings.ToUpper(strings.Replace(marker, " $", "$", 1))
	if code, known := codes[marker]; known {
		return code, true
	}
	_, err := currency.ParseISO(marker)
	return marker, err == nil || sharedSigns[marker] != nil || otherSign.MatchString(marker)
}

// SignFits reports whether amounts in the currency with that ISO code can be written with that sign.
func SignFits(sign, code string) bool {
	return sign != "" && (slices.Contains(sharedSigns[sign], code) || localSigns()[code] == sign)
}

// SameCurrency reports whether two names from Currency can be one currency, and returns the more exact of them.
// A code is more exact than a sign that fits it, and any name is more exact than a blank.
func SameCurrency(a, b string) (exact string, same bool) {
	switch {
	case a == b || b == "":
		return a, true
	case a == "" || SignFits(a, b):
		return b, true
	}
	return a, SignFits(b, a)
}
