//go:build linux

package main

import (
	"fmt"
	"os"
	"slices"
)

const ours = "ordertally"

// report gathers the runs, and prints them as Markdown.
type report struct {
	rows  []*row
	notes []string
}

// row is one contender's runs of one measure.
type row struct {
	measure, contender string
	records            int
	runs               []usage
}

func (r *report) find(measure, contender string) *row {
	for _, row := range r.rows {
		if row.measure == measure && row.contender == contender {
			return row
		}
	}
	return nil
}

func (r *report) add(measure, contender string, records int, u usage) {
	fmt.Fprintf(os.Stderr, "%s, %s: %.3f s, %.2f s of CPU, %.0f MiB\n", measure, contender, u.wall, u.cpu, u.memory)
	if r.find(measure, contender) == nil {
		r.rows = append(r.rows, &row{measure: measure, contender: contender, records: records})
	}
	row := r.find(measure, contender)
	row.runs = append(row.runs, u)
}

func (r *report) note(format string, args ...any) {
	r.notes = append(r.notes, fmt.Sprintf(format, args...))
}

func (r *row) sorted(of func(usage) float64) (values []float64) {
	for _, u := range r.runs {
		values = append(values, of(u))
	}
	slices.Sort(values)
	return values
}

func (r *row) median() usage {
	middle := len(r.runs) / 2
	return usage{r.walls()[middle], r.sorted(func(u usage) float64 { return u.cpu })[middle], r.sorted(func(u usage) float64 { return u.memory })[middle]}
}

func (r *row) walls() []float64 { return r.sorted(func(u usage) float64 { return u.wall }) }

func (r *report) print() {
	cell := func(format string, value float64) string {
		if value == 0 {
			return ""
		}
		return fmt.Sprintf(format, value)
	}
	fmt.Println("| Measure | Contender | Seconds (range) | Thousand records a second | CPU s | Peak MiB | Time ÷ ours | Memory ÷ ours |\n|---|---|--:|--:|--:|--:|--:|--:|")
	printed := map[string]bool{}
	for _, first := range r.rows {
		for _, row := range r.rows {
			if row.measure != first.measure || printed[first.measure] {
				continue
			}
			m, walls, measure := row.median(), row.walls(), row.measure
			var time, memory float64
			if row != first {
				measure, time = "", m.wall/first.median().wall
				if first.median().memory > 0 {
					memory = m.memory / first.median().memory
				}
			}
			fmt.Printf("| %s | %s | %.3g (%.3g–%.3g) | %s | %s | %s | %s | %s |\n", measure, row.contender, m.wall, walls[0], walls[len(walls)-1],
				cell("%.0f", float64(row.records)/m.wall/1000), cell("%.1f", m.cpu), cell("%.0f", m.memory), cell("%.2f", time), cell("%.1f", memory))
		}
		printed[first.measure] = true
	}
	fmt.Println()
	for _, note := range r.notes {
		fmt.Println("-", note)
	}
}
