package inspect

import (
	"regexp"
	"slices"
	"strings"

	"github.com/ordertally/ordertally/internal/cell"
	"github.com/ordertally/ordertally/internal/jsonscan"
	"github.com/ordertally/ordertally/internal/source"
	"github.com/ordertally/ordertally/internal/source/guess"
)

var namesUTC = regexp.MustCompile(`(?i)(gmt|utc)$`)

// options returns what a field needs to be told in order to read a path's values.
func (t table) options(field string, p guess.Path) []setting {
	switch {
	case guess.IsAmount(field):
		return t.amountOptions(field, p)
	case guess.IsTime(field):
		return timeOptions(p)
	}
	return nil
}

// amountOptions never chooses a scale: a wrong one gives totals that look right, and are a hundred times too large.
func (t table) amountOptions(field string, p guess.Path) []setting {
	const ofColumn = "the second number of the column's type, such as 8 for DECIMAL(26,8)"
	switch couldBeBytes := p.All(source.IsBase64Decimal); {
	case couldBeBytes && !p.All(guess.IsNumber):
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

func isWhole(v jsonscan.Value) bool { return guess.IsNumber(v) && !strings.Contains(v.String(), ".") }

func timeOptions(p guess.Path) (options []setting) {
	unit := guess.UnitOf(p)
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

// lacksZone is false of a date with no time, which is the same day in any zone.
func lacksZone(v jsonscan.Value) bool {
	stamp, err := cell.ParseStamp(v.String())
	return err == nil && !stamp.Zoned() && strings.Contains(v.String(), ":")
}
