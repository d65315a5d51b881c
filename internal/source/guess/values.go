package guess

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ordertally/ordertally/internal/cell"
	"github.com/ordertally/ordertally/internal/datetime"
	"github.com/ordertally/ordertally/internal/field"
	"github.com/ordertally/ordertally/internal/jsonscan"
	"github.com/ordertally/ordertally/internal/source"
	"github.com/ordertally/ordertally/pkg/order"
)

var (
	stage      = regexp.MustCompile(`(?i)^(new|cart|open|pending|processing|paid|shipped|completed?|closed|cancel+ed)$`)
	statusName = regexp.MustCompile(`(?i)status$|deleted$|deleted_?at$|cancel+ed(_?at)?$|^test$`)
	stateName  = regexp.MustCompile(`(?i)^(order_?)?state$`)
)

// IsAmount reports whether a field holds a number.
func IsAmount(name string) bool {
	f, known := field.Named(name)
	return known && slices.Contains(field.Amounts, f)
}

// IsTime reports whether a field holds a time.
func IsTime(name string) bool { return strings.HasSuffix(name, "-at") }

// Fits reports whether a field could read some of a path's values.
func Fits(field string, p Path) bool {
	switch {
	case IsAmount(field):
		return slices.ContainsFunc(p.Values, func(v jsonscan.Value) bool {
			return IsNumber(v) || cell.IsAmount(v.String()) || v.IsObject() || source.IsBase64Decimal(v)
		})
	case IsTime(field):
		return UnitOf(p) != "" || slices.ContainsFunc(p.Values, func(v jsonscan.Value) bool { return isTime(v) || v.IsObject() })
	}
	return field != "address" || !IsStatus(p)
}

// IsNumber reports whether a value is a plain amount.
func IsNumber(v jsonscan.Value) bool {
	_, err := order.ParseAmount(v.String())
	return err == nil
}

// UnitOf returns the unit in which a path's largest number is a time between 1990 and 2100, or "".
// Units are at least a thousand times apart, so only one can fit.
func UnitOf(p Path) string {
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
	return err == nil || errors.Is(err, datetime.ErrAmbiguous)
}

// IsStatus tells an order's state from an address's by its values.
func IsStatus(p Path) bool {
	isStage := func(v jsonscan.Value) bool { return stage.MatchString(v.String()) }
	return statusName.MatchString(p.Name) && p.Name != "__deleted" || stateName.MatchString(p.Name) && slices.ContainsFunc(p.Values, isStage)
}
