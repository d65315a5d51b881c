package report

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/ordertally/ordertally/internal/cli/table"
	"github.com/ordertally/ordertally/internal/ops/tallies"
	"github.com/ordertally/ordertally/internal/pipeline"
)

// Tallies lists a pipeline's own tallies.
func Tallies(w io.Writer, p *pipeline.Pipeline, checkpoints []pipeline.Checkpoint) {
	if len(p.Tallies) == 0 {
		fmt.Fprintln(w, "The pipeline has no tallies of its own. `aggregator tallies FILE` adds some.")
		return
	}
	t := table.New(table.Column{Title: "Tally"}, table.Column{Title: "Of"}, table.Column{Title: "By"}, table.Column{Title: "Sum"},
		table.Column{Title: "Groups", Align: table.Right}, table.Column{Title: "State"})
	for _, result := range p.Results[len(p.Results)-len(p.Tallies):] {
		d, state := result.Tally, "whole"
		if done, total := tallies.Progress(checkpoints, d.ID); d.Filling {
			state = fmt.Sprintf("filling, %d%%", min(99, 100*done/max(total, 1)))
		}
		by := strings.Join(d.By, ", ")
		if result.Timed {
			by += " (" + cmp.Or(d.Zone, p.Daily) + ")"
		}
		t.Add(d.Name, cmp.Or(d.From, "orders"), by, strings.Join(d.Sum, ", "), strconv.FormatInt(pipeline.Sum(checkpoints).Keys[result.Counted], 10), state)
	}
	fmt.Fprint(w, t)
}
