package cases

import (
	"encoding/csv"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/shopspring/decimal"
)

// Results holds the rows of each result, by its name. The first row is the header.
type Results map[string][][]string

// Expected returns the results that the case must give. If its start has expired, those are of what is left.
func (c *Case) Expected() Results {
	c.t.Helper()
	all, err := ReadResults(filepath.Join(c.Dir, "expected"))
	c.must(err)
	want := Results{}
	for name, rows := range all {
		if result, accepted := strings.CutSuffix(name, "-accepted"); accepted == (c.Starts != nil) {
			want[result] = rows
		}
	}
	if len(want) == 0 {
		c.must(errors.New("no results are expected"))
	}
	return want
}

// ReadResults reads the CSV files of a folder.
func ReadResults(dir string) (Results, error) {
	paths, err := filepath.Glob(filepath.Join(dir, "*.csv"))
	if err != nil {
		return nil, err
	}
	results := Results{}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		rows, err := csv.NewReader(strings.NewReader(strings.TrimPrefix(string(text), "\ufeff"))).ReadAll()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		results[strings.TrimSuffix(filepath.Base(path), ".csv")] = rows
	}
	return results, nil
}

// Diff returns nil if got has the rows of want, in any order. It compares only want's results and columns.
func Diff(got, want Results) error {
	var problems []error
	for _, name := range slices.Sorted(maps.Keys(want)) {
		if len(got[name]) == 0 {
			return fmt.Errorf("there is no result %s", name)
		}
		header, surplus := want[name][0], map[string]int{}
		if err := errors.Join(count(surplus, got[name], header, +1), count(surplus, want[name], header, -1)); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		for _, row := range slices.Sorted(maps.Keys(surplus)) {
			if surplus[row] > 0 {
				problems = append(problems, fmt.Errorf("%s has the wrong row %s", name, row))
			} else if surplus[row] < 0 {
				problems = append(problems, fmt.Errorf("%s lacks the row %s", name, row))
			}
		}
	}
	return errors.Join(problems[:min(len(problems), 12)]...)
}

// count adds a step to the count of each row. Amounts go by their values, but ids by their spelling.
func count(counts map[string]int, rows [][]string, columns []string, step int) error {
	for _, row := range rows[1:] {
		var cells []string
		for _, column := range columns {
			i := slices.Index(rows[0], column)
			if i < 0 {
				return fmt.Errorf("there is no column %s among %q", column, rows[0])
			}
			cell := row[i]
			if amount, err := decimal.NewFromString(cell); err == nil && !strings.HasSuffix(column, "_id") {
				cell = amount.String()
			}
			cells = append(cells, cell)
		}
		counts[fmt.Sprintf("%q", cells)] += step
	}
	return nil
}
