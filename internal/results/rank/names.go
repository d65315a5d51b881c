package rank

import (
	"context"
	"encoding/binary"
	"iter"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/ordertally/ordertally/internal/spill"
	"github.com/ordertally/ordertally/pkg/order"
)

// plainLetters spells the letters that Unicode does not split into a plain letter and an accent.
var plainLetters = strings.NewReplacer("ß", "ss", "æ", "ae", "œ", "oe", "ø", "o", "ł", "l", "đ", "d", "ð", "d", "ħ", "h", "þ", "th")

// fold gives one form to texts that differ only in case, accents or width, so that "EVRY" finds "Évry".
func fold(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return strings.ToLower(text)
	}
	bare := strings.Map(func(r rune) rune {
		// These are the accents of Latin, Greek and Cyrillic. The marks of other scripts are vowels, or make another letter.
		if '\u0300' <= r && r <= '\u036f' {
			return -1
		}
		return unicode.ToLower(unicode.ToUpper(r)) // through upper case, so that ς and σ meet
	}, norm.NFKD.String(text))
	return plainLetters.Replace(norm.NFC.String(bare))
}

// appendSortKey appends bytes that sort as people expect names to: folded, and with "Street 2" before "Street 10".
// A run of digits is written as a "0", its length and its digits, without leading zeros.
func appendSortKey(dst []byte, name string) []byte {
	isDigit := func(b byte) bool { return '0' <= b && b <= '9' }
	for rest := fold(name); rest != ""; {
		if !isDigit(rest[0]) {
			dst, rest = append(dst, rest[0]), rest[1:]
			continue
		}
		end := 1
		for end < len(rest) && isDigit(rest[end]) {
			end++
		}
		digits := strings.TrimLeft(rest[:end], "0")
		dst = binary.BigEndian.AppendUint16(append(dst, '0'), uint16(len(digits)))
		dst, rest = append(dst, digits...), rest[end:]
	}
	return append(dst, 0)
}

// sumsByName is [Sums] in the order of appendSortKey. Names that are equal in that order go by their bytes.
func sumsByName(ctx context.Context, source Source, s Selection, visit func(Row) error) error {
	sorter := spill.Sorter{Dir: s.Scratch}
	defer sorter.Close()
	var key, record []byte
	held := map[string]string{} // a few groups need no temporary file
	err := Sums(ctx, source, s, func(row Row) error {
		key, record = key[:0], record[:0]
		for _, value := range row.Key {
			key = appendSortKey(key, value)
			key = append(append(key, value...), 0)
			record = append(append(record, value...), valueEnd...)
		}
		record = append(record, row.Currency...)
		for _, figure := range row.Figures {
			record, _ = figure.AppendText(append(record, valueEnd...)) // never fails
		}
		key = append(key, row.Currency...)
		if len(held) < heldGroups {
			held[string(key)] = string(record)
		} else {
			sorter.Add(string(key), record)
		}
		return nil
	})
	if err != nil {
		return err
	}
	figures := make([]order.Amount, len(Figures(s.Table)))
	emit := func(record string) error {
		fields := strings.Split(record, valueEnd)
		values, currency, amounts := fields[:len(s.By)], fields[len(s.By)], fields[len(s.By)+1:]
		for i, amount := range amounts {
			if err := figures[i].UnmarshalText([]byte(amount)); err != nil {
				return err
			}
		}
		return visit(Row{values, currency, figures})
	}
	if len(held) < heldGroups {
		for _, key := range slices.Sorted(maps.Keys(held)) {
			if err := emit(held[key]); err != nil {
				return err
			}
		}
		return nil
	}
	for key, record := range held {
		sorter.Add(key, []byte(record))
	}
	return sorter.Groups(ctx, func(_, _ int64) {}, func(_ string, records iter.Seq[[]byte]) error {
		for record := range records {
			if err := emit(string(record)); err != nil {
				return err
			}
		}
		return nil
	})
}
