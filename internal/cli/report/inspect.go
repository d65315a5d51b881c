package report

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/ordertally/ordertally/internal/cli/table"
	"github.com/ordertally/ordertally/internal/ops/inspect"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/source"
	"github.com/ordertally/ordertally/internal/tally"
)

// Shape writes what a topic holds as comments, and then a source file, so that all of it can be saved as one.
func Shape(w io.Writer, sample inspect.Sample, shape *inspect.Shape) {
	comment := func(format string, args ...any) {
		fmt.Fprintln(w, strings.TrimSpace("# "+table.Harmless(fmt.Sprintf(format, args...))))
	}
	comment("%s: %s, about %s; %d sampled", sample.Topic.Name, counted(int(sample.Topic.Partitions), "partition", "partitions"), counted(int(sample.Offsets), "message", "messages"), len(sample.Messages))
	for _, encoding := range slices.Sorted(maps.Keys(shape.Encodings)) {
		comment("  %d in %s", shape.Encodings[encoding], encoding)
	}
	if shape.Events > 0 {
		comment("  %d of them changes from Debezium", shape.Events)
	}
	if shape.Tombstones > 0 {
		comment("  %s", counted(shape.Tombstones, "tombstone", "tombstones"))
	}
	if shape.Unreadable > 0 {
		comment("  %d unreadable, such as %v", shape.Unreadable, shape.FirstProblem)
	}
	if len(shape.Paths) == 0 {
		comment("No sampled message holds a row, so there is nothing to draft from.")
		return
	}
	t := table.New(table.Column{Title: "Path", MaxWidth: 50}, table.Column{Title: "Example", MaxWidth: 40})
	for _, p := range shape.Paths {
		switch {
		case len(p.Values) == 0 && slices.ContainsFunc(shape.Paths, func(q *inspect.Path) bool { return strings.HasPrefix(q.Name, p.Name+".") }):
		case len(p.Values) == 0:
			t.Add(p.Name, "null")
		case shape.Under(p.Name) == nil:
			t.Add(p.Name, string(p.Values[0].Raw))
		}
	}
	comment("")
	for line := range strings.Lines(t.String()) {
		comment("%s", strings.TrimSpace(line))
	}
	fmt.Fprintln(w)
	Draft(w, inspect.Draft(shape))
}

// Draft writes a source file, which may hold text from the messages.
func Draft(w io.Writer, draft string) {
	for line := range strings.Lines(draft) {
		fmt.Fprintln(w, table.Harmless(strings.TrimSuffix(line, "\n")))
	}
}

// Trial writes the first records of a sample as they would be read, and its dead letters by cause.
func Trial(w io.Writer, sample inspect.Sample, tables []source.Table, trial *inspect.Trial) {
	var names []string
	for _, t := range tables {
		names = append(names, t.Name)
	}
	fmt.Fprintf(w, "%s, read as %s:\n", sample.Topic.Name, strings.Join(names, " and "))
	for _, record := range trial.Records {
		fmt.Fprintln(w, table.Harmless(record))
	}
	fmt.Fprintf(w, "%s sampled: %d read (%s, %d skipped), %d passed over, %s\n", counted(len(sample.Messages), "message", "messages"),
		trial.Read, counted(trial.Deletes, "delete", "deletes"), trial.Skipped, trial.Ignored, counted(trial.Rejected, "dead letter", "dead letters"))
	for _, cause := range trial.Causes[:min(len(trial.Causes), maxRows)] {
		fmt.Fprintln(w, table.Harmless(fmt.Sprintf("%7d like %s: %s", cause.Count, cause.Origin, cause.Reason)))
	}
	for _, unmatched := range trial.Unmatched {
		fmt.Fprintln(w, "note:", table.Harmless(unmatched))
	}
	for _, doubt := range trial.Doubts {
		fmt.Fprintln(w, "warning:", table.Harmless(doubt))
	}
}

// Assembly writes some orders with their rows, and how many orders found no row in each join.
func Assembly(w io.Writer, joins []pipeline.Join, a inspect.Assembly) {
	Makings(w, a.Shown)
	all := a.Found[tally.Head]
	fmt.Fprintf(w, "Of %s that count:\n", counted(int(all), "sampled order", "sampled orders"))
	for _, join := range joins {
		fmt.Fprintf(w, "%7d found no row in %s\n", all-a.Found[join.Section], join.Name)
	}
}
