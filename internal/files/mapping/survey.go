package mapping

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"

	"github.com/ordertally/ordertally/internal/cell"
	"github.com/ordertally/ordertally/internal/datetime"
	"github.com/ordertally/ordertally/internal/files/rows"
)

// survey is what a first pass over a whole table learns, before any row is read as a record.
type survey struct {
	*table
	ids       *idSet
	evidence  [bareAmount]cell.MarkEvidence
	ambiguous [bareAmount][]stampAt // times that their column's order must settle
	discounts discounts
	fills     fills
	// The rows with text beyond ASCII, that is sound and that is garbled.
	sound, garbled, firstGarbled int64
}

// ErrNoZone refuses a file that cannot be read without Options.Timezone.
var ErrNoZone = errors.New("has no time zone")

const severalZones = "and the pipeline's tallies have several: add --timezone"

var isOne = regexp.MustCompile(`^1[.,]0{1,2}$`)

type stampAt struct {
	stamp datetime.Stamp
	line  int64
}

func (t *table) survey(ids *idSet) error {
	s := survey{table: t, ids: ids}
	for _, f := range timeFields {
		t.orders[f] = datetime.AnyOrder
	}
	if err := s.noteHeaders(); err != nil {
		return err
	}
	t.grouped = t.yieldsOrders() && (t.has(goodsID) || t.hasCost()) || len(t.filters) > 0
	var last int64
	err := each(t, s.glance, func(row *step[glance]) error {
		if width := row.Width(); width > 2 || width > 0 && !isRemark(&row.Row) {
			last = row.Line
			s.fills.add(row.Line, row.filled)
		}
		return s.note(&row.Row, row.verdict, row.worked)
	})
	if t.lastLine = last; err != nil {
		return err
	}
	return s.decide()
}

// glance is what the survey takes from a row alone.
type glance struct {
	id              uint64 // its hash
	hasID           bool
	digest          string
	beyond, garbled bool // it has text beyond ASCII, and bytes that are not valid
}

func (s *survey) glance(row *step[glance]) {
	id, err := s.id(&row.Row)
	g := glance{id: s.ids.hash(id), hasID: err == nil, digest: s.rowDigest(&row.Row)}
	if !cell.ASCII(row.Text) {
		for _, column := range s.columns {
			if text := row.At(column).Text; !cell.ASCII(text) {
				g.beyond, g.garbled = true, g.garbled || cell.Garbled(text)
			}
		}
	}
	row.worked = g
}

func (s *survey) note(row *rows.Row, v verdict, g glance) error {
	if v.skipped != "" && !v.byFlag {
		return nil
	}
	if g.hasID && (s.yieldsOrders() || s.grouped) {
		s.ids.add(g.id)
	}
	if g.digest != "" {
		s.ids.add(s.ids.hash(g.digest))
	}
	money := row.At(max(s.columns[total], s.columns[cost], s.columns[unitPrice])).Text
	if (v.err != nil || money != "" && !isDigit(money[len(money)-1])) && !hasDigit(row.Text) && s.settings.knownHeaders(row) >= 3 {
		return fmt.Errorf("line %d is another header, with other columns: put each table in a file of its own", row.Line)
	}
	if v.err != nil || v.byFlag || row.At(s.columns[orderID]).Text == "" {
		return nil
	}
	if g.garbled {
		if s.garbled++; s.garbled == 1 {
			s.firstGarbled = row.Line
		}
	} else if g.beyond {
		s.sound++
	}
	s.grouped = s.grouped || s.has(total) && row.At(s.columns[total]).Text == ""
	s.noteAmounts(row)
	s.noteOwn(row)
	if s.has(discount) {
		s.discounts.add(row.At(s.columns[discount]))
	}
	if text := row.At(s.unsure).Text; !cell.Absent(text) && text != "1" && !isOne.MatchString(text) {
		return ask(s.pieceOrLine(s.columns[cost], s.unsure), "%s could be the price of one piece or of the whole line (line %d has a quantity of %.20q)",
			s.label(s.columns[cost]), row.Line, text)
	}
	return s.noteTimes(row)
}

func (s *survey) noteTimes(row *rows.Row) error {
	for _, f := range timeFields {
		text := row.At(s.columns[f]).Text
		if yearFirst := len(text) > 4 && isDigit(text[1]) && isDigit(text[2]); text == "" || yearFirst && f != updatedAt && !s.settings.calendar().Ambiguous() {
			continue
		}
		stamp, err := cell.ParseStamp(text)
		if err != nil {
			continue
		}
		s.orders[f] &= stamp.Possible()
		if f == updatedAt && !stamp.Zoned() && s.settings.Timezone == "" {
			ways := []way{when("if the times are UTC; else name their zone, such as Asia/Shanghai", flag{"timezone", "UTC"}), when("to ignore them", flag{"column", "updated-at=none"})}
			return ask(ways, "%s %w (line %d), and decides which version of an order counts", s.label(s.columns[f]), ErrNoZone, row.Line).orElse("add --timezone")
		}
		if f == createdAt && !stamp.Zoned() && s.settings.calendar().Ambiguous() {
			return fmt.Errorf("%s %w (line %d), %s", s.label(s.columns[f]), ErrNoZone, row.Line, severalZones)
		}
		if several := s.orders[f]&(s.orders[f]-1) != 0; several && len(s.ambiguous[f]) < sampleRows {
			if _, err := stamp.Time(s.orders[f], s.settings.zone); errors.Is(err, datetime.ErrAmbiguous) {
				s.ambiguous[f] = append(s.ambiguous[f], stampAt{stamp, row.Line})
			}
		}
	}
	return nil
}

// askDateOrder returns the question of a column whose cells leave the order of day and month open, or nil.
func (s *survey) askDateOrder(f field) *question {
	for _, at := range s.ambiguous[f] {
		if _, err := at.stamp.Time(s.orders[f], s.settings.zone); errors.Is(err, datetime.ErrAmbiguous) {
			return ask(oneOf("date-order", orderNames(s.orders[f])...), "%s %w (line %d)", s.label(s.columns[f]), err, at.line)
		}
	}
	return nil
}

func (s *survey) decide() (err error) {
	// In another encoding a few rows are valid by chance, and would be garbled in silence.
	if s.garbled > s.sound {
		return fmt.Errorf("line %d %w", s.firstGarbled, errGarbled)
	}
	for _, f := range amountFields {
		if s.marks[f] = s.settings.mark; s.has(f) && s.marks[f] == 0 {
			if s.marks[f], err = s.evidence[f].Decide(); err != nil {
				ways := []way{when("if decimals follow a point", flag{"decimal", "point"}), when("if decimals follow a comma", flag{"decimal", "comma"})}
				return ask(ways, "%s %w", s.label(s.columns[f]), err).orElse("correct the cells, or give --decimal and have the others rejected")
			}
		}
	}
	for _, f := range timeFields {
		s.orders[f] = cmp.Or(s.settings.orders, s.orders[f])
	}
	if q := s.askDateOrder(updatedAt); q != nil {
		return q
	} else if q := s.askDateOrder(createdAt); q != nil && s.settings.calendar().Timed {
		return q
	} else if q := cmp.Or(s.askDateOrder(createdAt), s.askDateOrder(paidAt)); q != nil {
		s.settings.undated.Store(true)
		s.doubt(&question{ways: q.ways, follow: true}) // the rows have their own warning
	}
	if s.has(discount) {
		if s.discountAs, err = s.decideDiscount(); err != nil {
			return err
		}
	}
	if s.overfilled = s.fills.check(); s.overfilled != nil {
		s.doubt(&question{problem: s.overfilled})
	}
	return s.decideOwn()
}
