package source

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ordertally/ordertally/internal/jsonscan"
	"github.com/ordertally/ordertally/internal/source/plain"
)

// boxes are the names under which Avro's JSON and MongoDB's put a value.
var boxes = []string{
	"value", "string", "int", "long", "float", "double", "boolean",
	"$oid", "$uuid", "$date", "$timestamp", "$numberInt", "$numberLong", "$numberDouble", "$numberDecimal",
}

// unbox returns the value inside an object such as {"$oid":"…"}, and any other value as it is.
// MongoDB's numbers come out as numbers, and its times as RFC 3339.
func unbox(v jsonscan.Value) jsonscan.Value {
	if !v.IsObject() {
		return v
	}
	var box string
	var inner jsonscan.Value
	for name, value := range v.Members {
		i := slices.Index(boxes, string(name))
		if inner.Raw != nil || i < 0 {
			return v
		}
		box, inner = boxes[i], unbox(value)
	}
	switch {
	case inner.Raw == nil:
		return v
	case box == "$date":
		return momentOf(inner, time.Millisecond)
	case box == "$timestamp" && inner.Member("t").Raw != nil:
		return momentOf(inner.Member("t"), time.Second)
	case strings.HasPrefix(box, "$number"):
		text, _ := inner.Text(nil)
		if number, err := jsonscan.Parse(text); err == nil && isNumber(number) {
			return number
		}
	}
	return inner
}

// momentOf turns a count of units since 1970 into a time's text, and leaves any other value as it is.
func momentOf(count jsonscan.Value, unit time.Duration) jsonscan.Value {
	text, _ := count.Text(nil)
	whole, _ := wholeNumber(text)
	n, err := strconv.ParseInt(string(whole), 10, 64)
	if err != nil {
		return count
	}
	return jsonscan.Value{Raw: plain.Clock{Unit: unit}.Append(nil, n)}
}
