package mapping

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
	"github.com/ordertally/ordertally/internal/tally"
)

// Options says how files are read. Advice names each by its flag. Data folders store it under these names.
type Options struct {
	Column    []string
	Skip      []string
	FillDown  bool
	Sheet     string
	Encoding  string
	Decimal   string
	DateOrder string
	Timezone  string
	Repeats   string
	IDPrefix  string
	AsOf      string
	Delete    bool

	Only       []string `json:",omitempty"`
	DiscountAs string   `json:",omitempty"`

	Label   []string `json:",omitempty"`
	Amount  []string `json:",omitempty"`
	Purpose Purpose  `json:",omitzero"`
}

// settings is the flags, parsed.
type settings struct {
	Options
	columns  map[field]*choice
	filters  []*choice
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

// choice is a column that the user has named.
type choice struct {
	flag, column string
	values       []string // of a filter
	only         bool     // it keeps those values, and not the others
	found        bool     // some file has the column
}

var (
	marks      = map[string]cell.DecimalMark{"": 0, "point": cell.Point, "dot": cell.Point, ".": cell.Point, "comma": cell.Comma, ",": cell.Comma}
	dateOrders = map[string]datetime.Orders{"": 0, "dmy": datetime.DMY, "mdy": datetime.MDY, "ymd": datetime.YMD}
)

// Check says which flag is wrong, if one is.
func (f Options) Check() error {
	_, err := f.parse()
	return err
}

func (f Options) parse() (s *settings, err error) {
	s = &settings{Options: f, columns: map[field]*choice{}, encoding: encoding.Nop, undated: new(atomic.Bool)}
	for _, pair := range f.Column {
		name, column, ok := strings.Cut(pair, "=")
		index := slices.Index(fieldNames[:], strings.ToLower(strings.TrimSpace(name)))
		if !ok || index < 0 {
			return nil, fmt.Errorf("--column %q is not FIELD=HEADER with one of the fields %s", pair, strings.Join(fieldNames[:], ", "))
		} else if s.columns[field(index)] != nil {
			return nil, fmt.Errorf("--column is given twice for %s", name)
		}
		s.columns[field(index)] = &choice{flag: "--column " + pair, column: strings.TrimSpace(column)}
	}
	if err := cmp.Or(s.parseFilters("--skip", f.Skip), s.parseFilters("--only", f.Only), s.parseOwn()); err != nil {
		return nil, err
	}
	if !slices.Contains([]string{"", asRate, asPercent, asAmount}, f.DiscountAs) {
		return nil, errors.New("--discount-as must be rate, percent or amount")
	} else if f.DiscountAs != "" && s.columns[discount] == nil {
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
