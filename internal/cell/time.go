package cell

import (
	"fmt"
	"time"
	_ "time/tzdata" // zones work on a machine with no zone files

	"github.com/ordertally/ordertally/internal/datetime"
)

// ParseStamp reads a cell's date, and then a time of day and a zone if they are there.
func ParseStamp(text string) (datetime.Stamp, error) { return datetime.Parse(Text(text)) }

// Zone reads a zone's name, or an offset.
func Zone(name string) (*time.Location, error) {
	if zone, ok := datetime.Offset(name); ok {
		return zone, nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil {
		return nil, fmt.Errorf("%q is not a zone such as Asia/Shanghai or +08:00", name)
	}
	return zone, nil
}
