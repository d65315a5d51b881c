package records

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/ordertally/ordertally/internal/cell"
	"github.com/ordertally/ordertally/internal/datetime"
	"github.com/ordertally/ordertally/internal/field"
	"github.com/ordertally/ordertally/internal/files/mapping"
	"github.com/ordertally/ordertally/internal/files/rows"
	"github.com/ordertally/ordertally/internal/files/shape"
)

// survey is what a first pass over a whole table learns, before any row is read as a record.
type survey struct {
	*table
	ids       *idSet
	evidence  [field.Count]cell.MarkEvidence
	ambiguous [field.Count][]stampAt // times that their column's order must settle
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
	for _, f := range field.Times {
		t.orders[f] = datetime.AnyOrder
	}
	if err := s.noteHeaders(); err != nil {
		return err
	}
	t.grouped = t.YieldsOrders() && (t.Has(field.GoodsID) || t.HasCost()) || len(t.Filters) > 0
	if err := s.checkQuotes(&t.Header); err != nil {
		return err
	}
	var last int64
	err := each(t, s.glance, func(row *step[glance]) error {
		if width := row.Width(); width > 2 || width > 0 && !shape.IsRemark(&row.Row) {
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
		for _, column := range s.At {
			if text := row.At(column).Text; !cell.ASCII(text) {
				g.beyond, g.garbled = true, g.garbled || cell.Garbled(text)
			}
		}
	}
	row.worked = g
}

func (s *survey) note(row *rows.Row, v verdict, g glance) error {
	if err := s.checkQuotes(row); err != nil {
		return err
	} else if v.skipped != "" && !v.byFlag {
		return nil
	}
	if g.hasID && (s.YieldsOrders() || s.grouped) {
		s.ids.add(g.id)
	}
	if g.digest != "" {
		s.ids.add(s.ids.hash(g.digest))
	}
	money := row.At(s.Money()).Text
	if (v.err != nil || money != "" && !cell.IsDigit(money[len(money)-1])) && !cell.HasDigit(row.Text) && shape.KnownHeaders(row) >= 3 {
		return fmt.Errorf("line %d is another header, with other columns: put each table in a file of its own", row.Line)
	}
	if v.err != nil || v.byFlag || row.At(s.At[field.OrderID]).Text == "" {
		return nil
	}
	if g.garbled {
		if s.garbled++; s.garbled == 1 {
			s.firstGarbled = row.Line
		}
	} else if g.beyond {
		s.sound++
	}
	if total := row.At(s.At[field.Total]).Text; s.Has(field.Total) && (total == "" || cell.IsNegative(total)) {
		s.grouped = true
	}
	for _, column := range s.Discounts {
		if text := row.At(column).Text; strings.ContainsAny(text, "123456789") && cell.IsAmount(strings.TrimSuffix(text, "%")) {
			return s.AskDiscount(s.Label(column), column, row.Line)
		}
	}
	s.noteAmounts(row)
	s.noteOwn(row)
	if s.Has(field.Discount) {
		s.discounts.add(row.At(s.At[field.Discount]))
	}
	if text := row.At(s.Unsure).Text; !cell.Absent(text) && text != "1" && !isOne.MatchString(text) {
		problem := fmt.Errorf("%s could be the price of one piece or of the whole line (line %d has a quantity of %.20q)", s.Label(s.At[field.Cost]), row.Line, text)
		return s.PieceOrLine(problem, s.At[field.Cost], s.Unsure)
	}
	return s.noteTimes(row)
}

func (s *survey) noteTimes(row *rows.Row) error {
	for _, f := range field.Times {
		text := row.At(s.At[f]).Text
		if yearFirst := len(text) > 4 && cell.IsDigit(text[1]) && cell.IsDigit(text[2]); text == "" || yearFirst && f != field.UpdatedAt && !s.settings.calendar().Ambiguous() {
			continue
		}
		stamp, err := cell.ParseStamp(text)
		if err != nil {
			continue
		}
		s.orders[f] &= stamp.Possible()
		if f == field.UpdatedAt && !stamp.Zoned() && s.settings.Timezone == "" {
			return askZone(fmt.Errorf("%s %w (line %d)", s.Label(s.At[f]), ErrNoZone, row.Line))
		}
		if f == field.CreatedAt && !stamp.Zoned() && s.settings.calendar().Ambiguous() {
			return fmt.Errorf("%s %w (line %d), %s", s.Label(s.At[f]), ErrNoZone, row.Line, severalZones)
		}
		if several := s.orders[f]&(s.orders[f]-1) != 0; several && len(s.ambiguous[f]) < shape.SampleRows {
			if _, err := stamp.Time(s.orders[f], s.settings.zone); errors.Is(err, datetime.ErrAmbiguous) {
				s.ambiguous[f] = append(s.ambiguous[f], stampAt{stamp, row.Line})
			}
		}
	}
	return nil
}

// askDateOrder returns the question of a column whose cells leave the order of day and month open, or nil.
func (s *survey) askDateOrder(f field.Field) *mapping.Question {
	for _, at := range s.ambiguous[f] {
		if _, err := at.stamp.Time(s.orders[f], s.settings.zone); errors.Is(err, datetime.ErrAmbiguous) {
			return askDateOrder(fmt.Errorf("%s %w (line %d)", s.Label(s.At[f]), err, at.line), s.orders[f])
		}
	}
	return nil
}

func (s *survey) decide() (err error) {
	// In another encoding a few rows are valid by chance, and would be garbled in silence.
	if s.garbled > s.sound {
		return fmt.Errorf("line %d %w", s.firstGarbled, cell.ErrGarbled)
	}
	for _, f := range field.Amounts {
		if s.marks[f] = s.settings.mark; s.Has(f) && s.marks[f] == 0 {
			if s.marks[f], err = s.evidence[f].Decide(); err != nil {
				return askMark(s.Label(s.At[f]), err)
			}
		}
	}
	s.noteMarks()
	s.currency = cmp.Or(s.currency, s.settings.Purpose.Repair.Get(carriedCurrency))
	for _, f := range field.Times {
		s.orders[f] = cmp.Or(s.settings.orders, s.orders[f])
	}
	if q := s.askDateOrder(field.UpdatedAt); q != nil {
		return q
	} else if q := s.askDateOrder(field.CreatedAt); q != nil && s.settings.calendar().Timed {
		return q
	} else if cmp.Or(s.askDateOrder(field.CreatedAt), s.askDateOrder(field.PaidAt)) != nil {
		s.settings.undated.Store(true) // the rows have their own warning
	}
	if s.Has(field.Discount) {
		if s.discountAs, err = s.decideDiscount(); err != nil {
			return err
		}
	}
	if err := s.fills.check(); err != nil {
		s.Warnings = append(s.Warnings, err.Error())
	}
	return s.decideOwn()
}
