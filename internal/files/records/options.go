package records

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"

	"github.com/ordertally/ordertally/internal/cell"
	"github.com/ordertally/ordertally/internal/datetime"
	"github.com/ordertally/ordertally/internal/field"
	"github.com/ordertally/ordertally/internal/files/mapping"
	"github.com/ordertally/ordertally/internal/tally"
)

// settings is the flags, parsed.
type settings struct {
	mapping.Options
	mapping.Choices
	encoding encoding.Encoding
	mark     cell.DecimalMark // 0 to go by the evidence
	orders   datetime.Orders
	zone     *time.Location
	asOf     time.Time
	own      []ownChoice
	undated  *atomic.Bool // some created time has been left out
	// itemsMakeOrders says that a table with goods and no address holds whole orders, which only --by has a use for.
	itemsMakeOrders bool
}

var (
	marks      = map[string]cell.DecimalMark{"": 0, "point": cell.Point, "dot": cell.Point, ".": cell.Point, "comma": cell.Comma, ",": cell.Comma}
	dateOrders = map[string]datetime.Orders{"": 0, "dmy": datetime.DMY, "mdy": datetime.MDY, "ymd": datetime.YMD}
)

// Check says which flag is wrong, if one is.
func Check(f mapping.Options) error {
	_, err := parse(f)
	return err
}

func parse(f mapping.Options) (s *settings, err error) {
	s = &settings{Options: f, encoding: encoding.Nop, undated: new(atomic.Bool)}
	if s.Choices, err = f.Choices(); err != nil {
		return nil, err
	} else if err := s.parseOwn(); err != nil {
		return nil, err
	} else if !slices.Contains([]string{"", "rows", "text"}, f.RowsInQuotes) {
		return nil, errors.New("--rows-in-quotes must be rows or text")
	}
	if !slices.Contains([]string{"", asRate, asPercent, asAmount}, f.DiscountAs) {
		return nil, errors.New("--discount-as must be rate, percent or amount")
	} else if f.DiscountAs != "" && s.Columns[field.Discount] == nil {
		return nil, errors.New("--discount-as needs --column discount=HEADER")
	}
	if f.Encoding != "" {
		if s.encoding, err = htmlindex.Get(f.Encoding); err != nil {
			return nil, fmt.Errorf("--encoding %q is not known: try gbk, gb18030, big5, shift_jis, windows-1252 or utf-16le", f.Encoding)
		}
	}
	var known bool
	if s.mark, known = marks[strings.ToLower(f.Decimal)]; !known {
		return nil, errors.New("--decimal must be point or comma")
	}
	if s.orders, known = dateOrders[strings.ToLower(f.DateOrder)]; !known {
		return nil, errors.New("--date-order must be dmy, mdy or ymd")
	}
	if f.Repeats != "" && f.Repeats != "last" && f.Repeats != "keep" {
		return nil, errors.New("--repeats must be last or keep")
	}
	if s.zone, err = cell.Zone(cmp.Or(f.Timezone, "UTC")); err != nil {
		return nil, fmt.Errorf("--timezone %w", err)
	}
	return s, s.parseAsOf()
}

func (s *settings) parseAsOf() error {
	if s.AsOf == "" {
		return nil
	}
	stamp, err := cell.ParseStamp(s.AsOf)
	if err == nil {
		s.asOf, err = stamp.Time(cmp.Or(s.orders, datetime.AnyOrder), s.zone)
	}
	if err == nil && (tally.Admission{}).Admit("", s.asOf, time.Now()) != nil {
		err = errors.New("is more than a day ahead")
	}
	if err != nil {
		return fmt.Errorf("--as-of %q %w: write it like 2024-03-01T18:00:00Z", s.AsOf, err)
	}
	return nil
}

// calendar says what is demanded of created times. Orders that are taken back out need none.
func (s *settings) calendar() tally.Calendar {
	return tally.Calendar{Timed: s.Purpose.Calendar.Timed && !s.Delete, Zone: s.Timezone}
}
