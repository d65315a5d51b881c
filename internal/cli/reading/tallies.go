package reading

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ordertally/ordertally/internal/cli"
	"github.com/ordertally/ordertally/internal/files/records"
	"github.com/ordertally/ordertally/internal/source"
	"github.com/ordertally/ordertally/internal/tally"
)

// ByName is the name of the tally that --by declares.
const ByName = "by"

// By is that tally, with no zone yet, and the user's own header for each name that it goes by.
type By struct {
	tally.Declaration
	Headers map[string]string
}

// By returns the tally of the columns of --by. A column of the files beats a name that every pipeline has, such as month.
func (j Job) By(columns []string) (By, error) {
	has, err := j.Contents()
	if err != nil {
		return By{}, err
	}
	by := By{tally.Declaration{Name: ByName}, map[string]string{}}
	for _, column := range columns {
		name := records.LabelName(column)
		ofOrders, ofLines := slices.Contains(has.Orders.Labels, name), slices.Contains(has.Lines.Labels, name)
		switch word := strings.ToLower(column); {
		case ofOrders || ofLines || j.noFiles && !isBuiltIn(word):
			by.Headers[name] = cmp.Or(has.Headers[name], column)
		case isBuiltIn(word):
			name = word
		default:
			return by, cli.Usagef("--by %s names no column, and no label or period. %s", column, has.Listing)
		}
		if by.By = append(by.By, name); ofLines && !ofOrders || name == "goods-id" {
			by.From = "lines"
		}
	}
	amounts := has.Orders.Amounts
	if by.Sum = []string{"total"}; by.OfLines() {
		by.Sum, amounts = []string{"cost"}, has.Lines.Amounts
	}
	if by.OfLines() && has.Fields["quantity"] {
		by.Sum = append(by.Sum, "quantity")
	}
	by.Sum = append(by.Sum, slices.Compact(slices.Sorted(slices.Values(amounts)))...)
	if _, err := by.Check(); err != nil {
		return by, cli.Usagef("--by: %w", err)
	} else if _, problem := lacks(has, by.Declaration); problem != "" && !j.noFiles {
		return by, cli.Usagef("--by %s: %s", strings.Join(columns, ","), problem)
	}
	return by, nil
}

// isBuiltIn reports whether any pipeline can tally by that name.
func isBuiltIn(name string) bool {
	_, err := (&tally.Declaration{Name: ByName, From: "lines", By: []string{name}}).Check()
	return err == nil && tally.CheckOwnName(name) != nil
}

// CheckTallies refuses a tally that needs what the files do not give. The zone is the pipeline's.
func (j Job) CheckTallies(file *source.Tallies, zone string) error {
	has, err := j.Contents()
	if err != nil {
		return err
	}
	for _, d := range file.List {
		if name, problem := lacks(has, d); problem != "" {
			return cli.Usagef("%w", file.Refuse(d, name, problem))
		}
	}
	const advice = "Name its column with --label NAME=HEADER or --amount NAME=HEADER; a label that differs within an order needs `from: lines`"
	if err := file.Check(nil, zone, has.Offer, advice); err != nil {
		return cli.Usagef("%w", err)
	}
	return nil
}

// lacks returns the first of a tally's built-in names that the files do not give, and says so.
func lacks(has records.Contents, d tally.Declaration) (name, problem string) {
	if unit := cmp.Or(d.From, "orders"); !has.Fields[unit] {
		return "", "it counts " + unit + ", and the files have none"
	}
	for _, name := range slices.Concat(d.By, d.Sum) {
		field := name
		if (&tally.Declaration{By: []string{name}}).Timed() {
			field = "created-at"
		}
		if slices.Contains([]string{"address", "created-at", "paid", "refund", "quantity"}, field) && !has.Fields[field] {
			return name, fmt.Sprintf("the files give no %s: name its column with --column %[1]s=HEADER", field)
		}
	}
	return "", ""
}
