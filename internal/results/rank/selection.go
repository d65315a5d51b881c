// Package rank filters, sums, searches and ranks the rows of any tally, in bounded memory. It never adds two currencies.
//
// A [Selection] says which rows count and which columns they are grouped by. [Sums] yields its groups, [Load] packs
// those into memory, and [Listing.Rank] returns one page of them.
package rank

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/ordertally/ordertally/internal/tally"
)

// Source holds results, as a view's snapshot does.
type Source interface {
	// Scan passes a result's records to visit in order of key, starting at from, until visit returns false.
	Scan(table *tally.Table, from string, visit func(key, value []byte) bool) error
}

// Selection chooses rows of a tally and groups them. Columns are given by their places in the table.
type Selection struct {
	Table *tally.Table
	// By lists the text columns that tell groups apart, in the order that they are sorted by. Other key columns are
	// summed over. The currency always tells groups apart, whether it is listed or not.
	By []int
	// Equal holds the one value that a text column must have.
	Equal map[int]string
	// From and To are the first and the last period, or blank for no bound. With either, undated rows are left out.
	From, To string
	// Alphabetical puts a listing's keys in the order that people expect of names, and not in that of their bytes.
	// It costs a sort of all the groups.
	Alphabetical bool
	// Scratch is the folder for a temporary file, which many groups need. Blank is the system's.
	Scratch string
}

// Select returns the selection of all of a tally's rows, with nothing summed over.
func Select(table *tally.Table) Selection {
	s := Selection{Table: table, Equal: map[int]string{}}
	for column := range table.KeyColumns {
		if column != table.CurrencyColumn {
			s.By = append(s.By, column)
		}
	}
	return s
}

// String is the same for equal selections, and differs for others. A name can come back as another tally, so it goes
// by the id. It also changes when a fill ends, so that nothing kept from before then passes for whole.
func (s Selection) String() string {
	return fmt.Sprintf("%d %t %v %#v %q %q %t", s.Table.ID, s.Table.Tally.Filling, s.By, s.Equal, s.From, s.To, s.Alphabetical)
}

// Figures returns the columns that hold a table's counts and amounts.
func Figures(table *tally.Table) []tally.Column {
	return slices.DeleteFunc(slices.Clone(table.Columns), func(c tally.Column) bool { return c.Kind == tally.Text })
}

// bound is the least and the greatest value that a column may have.
type bound struct {
	column      int
	least, most string
}

func (s Selection) bounds() (bounds []bound) {
	for column, value := range s.Equal {
		bounds = append(bounds, bound{column, value, value})
	}
	if s.From != "" || s.To != "" {
		// Periods start with a digit, and tally.None sorts before the digits.
		bounds = append(bounds, bound{s.Table.PeriodColumn(), cmp.Or(s.From, "0"), cmp.Or(s.To, "\xff")})
	}
	slices.SortFunc(bounds, func(a, b bound) int { return cmp.Compare(a.column, b.column) })
	return bounds
}

// Filter returns a function that reports whether the cells of a row are among the chosen.
func (s Selection) Filter() func(row [][]byte) bool {
	bounds := s.bounds()
	return func(row [][]byte) bool { return firstBroken(bounds, row) == nil }
}

// firstBroken returns the first bound that a row is outside of, or nil.
func firstBroken(bounds []bound, row [][]byte) *bound {
	for i, b := range bounds {
		if string(row[b.column]) < b.least || string(row[b.column]) > b.most {
			return &bounds[i]
		}
	}
	return nil
}

// missesBeforeSeek is how many unwanted rows in a row are read before a seek, which costs as much as many rows.
const missesBeforeSeek = 64

// scan passes the cells of each chosen row to visit, until that fails. It seeks past long runs of other rows.
func (s Selection) scan(source Source, visit func(row [][]byte) error) (err error) {
	table, bounds := s.Table, s.bounds()
	var cells [][]byte
	for from, more := "", true; more && err == nil; {
		more = false
		misses := 0
		scanErr := source.Scan(table, from, func(key, value []byte) bool {
			if cells, err = table.Cells(cells[:0], value); err != nil {
				err = fmt.Errorf("key %q: %w", key, err)
				return false
			}
			for row := range slices.Chunk(cells, len(table.Columns)) {
				broken := firstBroken(bounds, row)
				if broken == nil {
					if misses, err = 0, visit(row); err != nil {
						return false
					}
				} else if misses++; misses >= missesBeforeSeek && broken.column < table.KeyColumns {
					from, more = nextKey(table, key, row, broken)
					return false
				}
			}
			return true
		})
		err = cmp.Or(err, scanErr)
	}
	return err
}

// nextKey returns where to look for the next row within a bound, after a row that is outside of it.
func nextKey(table *tally.Table, key []byte, row [][]byte, broken *bound) (next string, found bool) {
	earlier := table.AppendKey(nil, row[:broken.column]) // empty, or ends with "|"
	least := table.AppendKey(nil, append(slices.Clone(row[:broken.column]), []byte(broken.least)))
	if broken.least != broken.most {
		least = bytes.TrimSuffix(least, []byte("|")) // the bound may be only the start of a period
	}
	if bytes.Compare(key, least) < 0 {
		return string(least), true
	} else if len(earlier) == 0 {
		return "", false
	}
	return string(earlier[:len(earlier)-1]) + "}", true // the byte after "|"
}
