package mapping

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ordertally/ordertally/internal/cell"
	"github.com/ordertally/ordertally/internal/field"
	"github.com/ordertally/ordertally/internal/files/rows"
)

// Choice is a column that the user has named.
type Choice struct {
	Flag, Column string
	Values       []string // of a filter
	Only         bool     // it keeps those values, and not the others
	Found        bool     // some file has the column
}

// Choices is the columns that the flags name.
type Choices struct {
	Columns map[field.Field]*Choice
	Filters []*Choice // each --skip, and all the --only flags of one column
}

// Choices reads --column, --skip and --only.
func (o Options) Choices() (Choices, error) {
	c := Choices{Columns: map[field.Field]*Choice{}}
	for _, pair := range o.Column {
		name, column, ok := strings.Cut(pair, "=")
		f, known := field.Named(name)
		if !ok || !known {
			return c, fmt.Errorf("--column %q is not FIELD=HEADER with one of the fields %s", pair, strings.Join(field.Names[:], ", "))
		} else if c.Columns[f] != nil {
			return c, fmt.Errorf("--column is given twice for %s", name)
		}
		c.Columns[f] = &Choice{Flag: "--column " + pair, Column: strings.TrimSpace(column)}
	}
	err := cmp.Or(c.addFilters("--skip", o.Skip), c.addFilters("--only", o.Only))
	return c, err
}

func (c *Choices) addFilters(name string, pairs []string) error {
	for _, pair := range pairs {
		column, value, ok := strings.Cut(pair, "=")
		if !ok || column == "" {
			return fmt.Errorf("%s %q is not COLUMN=VALUE", name, pair)
		}
		if value = cell.Text(strings.TrimSpace(value)); cell.Dashes(value) {
			value = ""
		}
		next := &Choice{Flag: name + " " + pair, Column: strings.TrimSpace(column), Values: []string{value}, Only: name == "--only"}
		if i := slices.IndexFunc(c.Filters, func(f *Choice) bool { return f.Only && strings.EqualFold(f.Column, next.Column) }); i >= 0 {
			c.Filters[i].Flag, c.Filters[i].Values = c.Filters[i].Flag+" "+next.Flag, append(c.Filters[i].Values, value)
		} else {
			c.Filters = append(c.Filters, next)
		}
	}
	return nil
}

// Headers returns the headers that --column names.
func (c Choices) Headers() (headers []string) {
	for _, choice := range c.Columns {
		if !choice.IsNone() {
			headers = append(headers, choice.Column)
		}
	}
	return headers
}

// IsNone reports whether the user wants the field left out.
func (c *Choice) IsNone() bool { return c.Column == "" || strings.EqualFold(c.Column, "none") }

// In returns the column that is named by its header or its number, or None.
func (c *Choice) In(headers []string) int {
	index, spelled := None, field.Spell(c.Column)
	if c.Column != "" {
		index = slices.Index(headers, c.Column)
	}
	if index == None && spelled != "" {
		index = slices.IndexFunc(headers, func(header string) bool { return field.Spell(header) == spelled })
	}
	if number, err := strconv.Atoi(c.Column); index == None && err == nil && number >= 1 && number <= len(headers) {
		index = number - 1
	}
	c.Found = c.Found || index != None
	return index
}

// Matches reports whether a cell has one of a filter's values.
func (c *Choice) Matches(text string) bool {
	return slices.ContainsFunc(c.Values, func(value string) bool { return strings.EqualFold(text, value) })
}

// Filter is a filter in a table that has its column.
type Filter struct {
	*Choice
	Index int
}

// Drops reports whether a row's own cell leaves it out. One that is blank under --only depends on its order's other rows.
func (f Filter) Drops(row *rows.Row) bool {
	text := cell.Text(row.At(f.Index).Text)
	if f.Only {
		return text != "" && !f.Matches(text) && !cell.Garbled(text)
	}
	return f.Matches(text)
}
