package reading

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/ordertally/ordertally/internal/cli/table"
	"github.com/ordertally/ordertally/internal/files/mapping"
)

// explain adds to a question what is needed to answer it with flags. Any other error stays as it is.
func explain(err error) error {
	q, ok := errors.AsType[*mapping.Question](err)
	if !ok {
		return err
	}
	var advice strings.Builder
	for _, line := range q.Advice() {
		flags, meaning, _ := strings.Cut(line, "\t")
		fmt.Fprintf(&advice, "\n  %-30s  # %s", table.Harmless(flags), table.Harmless(meaning))
	}
	return fmt.Errorf("%w.\n\n%s\nRun it in a terminal to be asked, or add the flags that fit, with a header or a column's number:%s", err, columnTable(q), &advice)
}

// columnTable has a line for each column, after two of titles.
func columnTable(q *mapping.Question) string {
	sum := "Sum"
	if q.Sampled {
		sum = "Sum of the first rows"
	}
	t := table.New(table.Column{Title: "#", Align: table.Right}, table.Column{Title: "Header", MaxWidth: 60}, table.Column{Title: "Values", MaxWidth: 36},
		table.Column{Title: "Different", Align: table.Right}, table.Column{Title: sum, Align: table.Point})
	for i, c := range q.Columns {
		t.Add(strconv.Itoa(i+1), c.Header, strings.Join(c.Values, " | "), c.Different, c.Sum)
	}
	return t.String()
}
