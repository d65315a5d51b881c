package files

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/ordertally/ordertally/internal/jsonscan"
	"github.com/ordertally/ordertally/internal/results/view"
	"github.com/ordertally/ordertally/internal/tally"
)

// Format names a layout of the result files.
type Format string

// The formats.
const (
	CSV    Format = "csv"
	JSONL  Format = "jsonl"
	Hadoop Format = "hadoop"
	XLSX   Format = "xlsx"
)

// layout describes a format that has a line for each row. A result's name comes before the suffix and the marker.
type layout struct {
	suffix, marker string
	headed         bool
	encoderFor     func(context.Context, view.Result) (rowEncoder, error)
}

// rowEncoder appends what [eachRow] passes on as a line, without its end.
type rowEncoder func(dst []byte, table *tally.Table, value []byte, cells [][]byte) []byte

var layouts = map[Format]layout{
	CSV:    {suffix: ".csv", headed: true, encoderFor: always(csvRow)},
	JSONL:  {suffix: ".jsonl", encoderFor: always(jsonRow)},
	Hadoop: {suffix: "/part-r-00000", marker: "/_SUCCESS", encoderFor: hadoopEncoder},
}

func always(encoder rowEncoder) func(context.Context, view.Result) (rowEncoder, error) {
	return func(context.Context, view.Result) (rowEncoder, error) { return encoder, nil }
}

func (f Format) files(results []view.Result) (files []file, err error) {
	l, known := layouts[f]
	if f == XLSX {
		return []file{workbook(results, rowsOfASheet)}, nil
	} else if !known {
		return nil, fmt.Errorf("%q is not a format: choose csv, jsonl, xlsx or hadoop", f)
	}
	for _, r := range results {
		next := file{
			result: r.Name, name: r.Name + l.suffix, columns: strings.Join(r.Header(), ","),
			offsets: map[string][]int64{r.Topic: r.Offsets},
			encode:  func(ctx context.Context, w io.Writer) (int64, error) { return l.encode(ctx, w, r) },
		}
		if l.marker != "" {
			next.marker = r.Name + l.marker
		}
		files = append(files, next)
	}
	return files, nil
}

func (l layout) encode(ctx context.Context, w io.Writer, result view.Result) (int64, error) {
	appendRow, err := l.encoderFor(ctx, result)
	if err != nil {
		return 0, err
	}
	out := bufio.NewWriterSize(w, 64<<10)
	if l.headed {
		_, _ = out.WriteString(strings.Join(result.Header(), ",") + "\n") // a failure comes back from the next write or the flush
	}
	count, err := eachRow(ctx, result, func(value []byte, cells [][]byte) error {
		_, err := out.Write(append(appendRow(out.AvailableBuffer(), result.Table, value, cells), '\n'))
		return err
	})
	if err != nil {
		return 0, err
	}
	return count, out.Flush()
}

func csvRow(dst []byte, table *tally.Table, _ []byte, cells [][]byte) []byte {
	for i, cell := range cells {
		if table.Columns[i].Kind == tally.Text {
			dst = append(AppendCSVText(dst, cell), ',')
		} else {
			dst = append(append(dst, cell...), ',')
		}
	}
	return dst[:len(dst)-1]
}

// AppendCSVText appends a cell of text that a spreadsheet will not run as a formula.
func AppendCSVText(dst, text []byte) []byte {
	// Text that already looks guarded gains an apostrophe too, or =a and '=a would become one key.
	if bare := bytes.TrimLeft(text, "'"); len(bare) > 0 && strings.IndexByte("=+-@\t\r", bare[0]) >= 0 {
		text = append([]byte("'"), text...)
	}
	if !bytes.ContainsAny(text, ",\"\r\n") {
		return append(dst, text...)
	}
	return append(append(append(dst, '"'), bytes.ReplaceAll(text, []byte(`"`), []byte(`""`))...), '"')
}

// jsonRow appends the topic's value. A row that shares its value with other currencies is written as the topic would
// have it if the group had only that currency.
func jsonRow(dst []byte, table *tally.Table, value []byte, cells [][]byte) []byte {
	if value != nil {
		return append(dst, value...)
	}
	before := byte('{')
	for i, column := range table.Columns {
		if i == table.CurrencyColumn && len(cells[i]) == 0 {
			continue
		}
		dst = append(jsonscan.AppendString(append(dst, before), []byte(column.Member)), ':')
		if column.Kind == tally.Count {
			dst = append(dst, cells[i]...)
		} else {
			dst = jsonscan.AppendString(dst, cells[i])
		}
		before = ','
	}
	return append(dst, '}')
}
