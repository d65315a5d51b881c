package mapping

import (
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/ordertally/ordertally/internal/field"
	"github.com/ordertally/ordertally/internal/tally"
)

// Options says how files are read. Questions name each by its flag. Data folders store it under these names.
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

	Only         []string `json:",omitempty"`
	DiscountAs   string   `json:",omitempty"`
	RowsInQuotes string   `json:",omitempty"`

	Label   []string `json:",omitempty"`
	Amount  []string `json:",omitempty"`
	Purpose Purpose  `json:",omitzero"`
}

// Purpose is what a command wants of the files, beside its flags.
type Purpose struct {
	By []string // the columns of --by, which become labels
	// Lasting says that the pipeline may have orders already, so a table of items must not make up orders in their place.
	Lasting bool
	// NoLines says that nothing tallies lines, so they need no ids and no quantities.
	NoLines bool
	// Calendar is the pipeline's. Its zone has been put in Timezone already.
	Calendar tally.Calendar `json:"-"`
	// Layouts, unless it is nil, names the only known layouts that may be used. A saved mapping sets it.
	Layouts []string `json:"-"`
	// Repair, unless it is nil, says that the rows are mended dead letters, and what their files showed as a whole.
	Repair url.Values `json:"-"`
}

// Flag is a reading flag and its value.
type Flag struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

var shellWord = regexp.MustCompile(`^[\pL\pN_=./-]+$`)

// String spells the flag for a POSIX shell.
func (f Flag) String() string {
	switch {
	case f.Value == "":
		return "--" + f.Name
	case shellWord.MatchString(f.Value):
		return "--" + f.Name + " " + f.Value
	}
	return "--" + f.Name + " '" + strings.ReplaceAll(f.Value, "'", `'\''`) + "'"
}

// Spell puts flags on one line.
func Spell(flags []Flag) string {
	words := make([]string, len(flags))
	for i, f := range flags {
		words[i] = f.String()
	}
	return strings.Join(words, " ")
}

// replaces reports whether a flag takes the place of an earlier one. A line has either a cost or a unit price.
func (f Flag) replaces(earlier Flag) bool {
	switch {
	case f.Name != earlier.Name || f.Name == "only" || f.Name == "skip":
		return f == earlier
	case f.Name == "label" || f.Name == "amount":
		return ownName.ReplaceAllString(f.Value, "$1") == ownName.ReplaceAllString(earlier.Value, "$1")
	case f.Name != "column":
		return true
	}
	ours, theirs := FieldOf(f.Value), FieldOf(earlier.Value)
	return ours == theirs || min(ours, theirs) == field.Cost && max(ours, theirs) == field.UnitPrice && !strings.HasSuffix(f.Value, "=none")
}

var ownName = regexp.MustCompile(`(?s)^(?:order:|line:)?([^=]*).*`)

// FieldOf returns the field of a value of --column.
func FieldOf(pair string) field.Field {
	name, _, _ := strings.Cut(pair, "=")
	f, _ := field.Named(name)
	return f
}

// Merge adds flags to earlier ones, without those that they replace.
func Merge(earlier []Flag, flags ...Flag) []Flag {
	for _, f := range flags {
		earlier = append(slices.DeleteFunc(slices.Clone(earlier), f.replaces), f)
	}
	return earlier
}

func (o *Options) lists() map[string]*[]string {
	return map[string]*[]string{"column": &o.Column, "skip": &o.Skip, "only": &o.Only, "label": &o.Label, "amount": &o.Amount}
}

func (o *Options) texts() map[string]*string {
	return map[string]*string{
		"sheet": &o.Sheet, "encoding": &o.Encoding, "decimal": &o.Decimal, "date-order": &o.DateOrder, "timezone": &o.Timezone, "repeats": &o.Repeats,
		"id-prefix": &o.IDPrefix, "as-of": &o.AsOf, "discount-as": &o.DiscountAs, "rows-in-quotes": &o.RowsInQuotes,
	}
}

// With returns the options that the command line would give with more flags. It passes over any that it does not know.
func (o Options) With(flags []Flag) Options {
	for _, f := range flags {
		if list := o.lists()[f.Name]; list != nil {
			*list = append(slices.DeleteFunc(slices.Clone(*list), func(value string) bool { return f.replaces(Flag{f.Name, value}) }), f.Value)
		} else if text := o.texts()[f.Name]; text != nil {
			*text = f.Value
		} else if f.Name == "fill-down" {
			o.FillDown = true
		}
	}
	return o
}

// Flags returns the flags that give these options.
func (o Options) Flags() url.Values {
	flags := url.Values{}
	for name, list := range o.lists() {
		if len(*list) > 0 {
			flags[name] = slices.Clone(*list)
		}
	}
	for name, text := range o.texts() {
		if *text != "" {
			flags.Set(name, *text)
		}
	}
	if o.FillDown {
		flags.Set("fill-down", "")
	}
	return flags
}

// FlagsOf lists the flags of a URL's query.
func FlagsOf(query url.Values) (flags []Flag) {
	for _, name := range slices.Sorted(maps.Keys(query)) {
		for _, value := range query[name] {
			flags = append(flags, Flag{name, value})
		}
	}
	return flags
}
