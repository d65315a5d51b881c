package inspect

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ordertally/ordertally/internal/cell"
	"github.com/ordertally/ordertally/internal/datetime"
	"github.com/ordertally/ordertally/internal/jsonscan"
	"github.com/ordertally/ordertally/internal/source"
	"github.com/ordertally/ordertally/internal/source/guess"
	"github.com/ordertally/ordertally/pkg/order"
)

var (
	amountFields = []string{"total", "paid", "refund", "cost", "unit-price", "quantity"}
	timeFields   = []string{"created-at", "updated-at"}

	namesUTC = regexp.MustCompile(`(?i)(gmt|utc)$`)
)

// fits reports whether a field could read some of a path's values.
func fits(field string, p guess.Path) bool {
	switch {
	case slices.Contains(amountFields, field):
		return slices.ContainsFunc(p.Values, func(v jsonscan.Value) bool { return isNumber(v) || v.IsObject() || source.IsBase64Decimal(v) })
	case slices.Contains(timeFields, field):
		return unitOf(p) != "" || slices.ContainsFunc(p.Values, func(v jsonscan.Value) bool { return isTime(v) || v.IsObject() })
	}
	return field != "address" || !isStatus(p)
}

// options returns what a field needs to be told in order to read a path's values.
func (t table) options(field string, p guess.Path) []setting {
	switch {
	case slices.Contains(amountFields, field):
		return t.amountOptions(field, p)
	case slices.Contains(timeFields, field):
		return timeOptions(p)
	}
	return nil
}

// amountOptions never chooses a scale: a wrong one gives totals that look right, and are a hundred times too large.
func (t table) amountOptions(field string, p guess.Path) []setting {
	const ofColumn = "the second number of the column's type, such as 8 for DECIMAL(26,8)"
	switch couldBeBytes := p.All(source.IsBase64Decimal); {
	case couldBeBytes && !p.All(isNumber):
		return []setting{{name: "base64", value: "true"}, blank("scale", "base64 does not show the scale. Give "+ofColumn+".")}
	case couldBeBytes && t.isDebezium():
		return []setting{
			blank("base64", "these could be bytes or digits. Give false if the connector's decimal.handling.mode is string, and else true."),
			blank("scale", "with base64, give "+ofColumn+". Without, give 0, or 2 for cents."),
		}
	case field != "quantity" && (p.InMinorUnits() || p.All(isWhole)):
		return []setting{blank("scale", "give 2 if 1234 means 12.34, or 0 if it means 1234. If that depends on the currency, add scales too.")}
	}
	return nil
}

func isNumber(v jsonscan.Value) bool {
	_, err := order.ParseAmount(v.String())
	return err == nil
}

func isWhole(v jsonscan.Value) bool { return isNumber(v) && !strings.Contains(v.String(), ".") }

func timeOptions(p guess.Path) (options []setting) {
	unit := unitOf(p)
	if unit != "" {
		options = append(options, setting{name: "unit", value: unit})
	}
	const ask = "Give the zone that it was written in, such as UTC or Europe/Berlin."
	switch {
	case namesUTC.MatchString(p.Name):
	case unit == "ms" || unit == "us" || unit == "ns":
		// Debezium writes a column that has no zone in these units, as if its clock were UTC's.
		options = append(options, blank("timezone", "a DATETIME or timestamp column has no zone. "+ask+" For Unix time, give UTC."))
	case unit == "" && slices.ContainsFunc(p.Values, lacksZone):
		options = append(options, blank("timezone", "this time names no zone. "+ask))
	}
	return options
}

// unitOf returns the unit in which a path's largest number is a time between 1990 and 2100, or "".
// Units are at least a thousand times apart, so only one can fit.
func unitOf(p guess.Path) string {
	const day, year = 24 * 3600, 365.25 * 24 * 3600
	var largest float64
	for _, v := range p.Values {
		if n, err := strconv.ParseFloat(v.String(), 64); err == nil && n > largest {
			largest = n
		}
	}
	for unit, seconds := range map[string]float64{"days": day, "s": 1, "ms": 1e-3, "us": 1e-6, "ns": 1e-9} {
		if when := 1970 + largest*seconds/year; 1990 <= when && when < 2100 {
			return unit
		}
	}
	return ""
}

func isTime(v jsonscan.Value) bool {
	stamp, err := cell.ParseStamp(v.String())
	if err == nil {
		_, err = stamp.Time(datetime.AnyOrder, time.UTC)
	}
	return err == nil
}

// lacksZone is false of a date with no time, which is the same day in any zone.
func lacksZone(v jsonscan.Value) bool {
	stamp, err := cell.ParseStamp(v.String())
	return err == nil && !stamp.Zoned() && strings.Contains(v.String(), ":")
}
