package files

import (
	"bytes"
	"context"
	"strings"

	"github.com/ordertally/ordertally/internal/results/view"
	"github.com/ordertally/ordertally/internal/tally"
)

var hadoopEscapes = strings.NewReplacer("\t", `\t`, "\n", `\n`, "\r", `\r`, `\`, `\\`)

// hadoopEncoder chooses the lines of a result. The address totals have those that the MapReduce job wrote, which name
// no currency. If the result has more than one, each line therefore ends with its own.
func hadoopEncoder(ctx context.Context, result view.Result) (rowEncoder, error) {
	if result.Table != tally.AddressTotals {
		return hadoopRow, nil
	}
	currencies := map[string]bool{}
	_, err := eachRow(ctx, result, func(_ []byte, cells [][]byte) error {
		currencies[string(cells[result.CurrencyColumn])] = true
		return nil
	})
	if len(currencies) > 1 {
		return jobRowWithCurrency, err
	}
	return jobRow, err
}

// hadoopRow appends every column, with tabs between them.
func hadoopRow(dst []byte, table *tally.Table, _ []byte, cells [][]byte) []byte {
	for i, cell := range cells {
		dst = append(appendHadoopCell(dst, table.Columns[i].Kind, cell), '\t')
	}
	return dst[:len(dst)-1]
}

// jobRow appends an address, its total and its number of orders, as the MapReduce job did.
func jobRow(dst []byte, table *tally.Table, _ []byte, cells [][]byte) []byte {
	for i, caption := range []string{"", "\t\t 成交总金额：", "\t 成交总单数："} {
		dst = appendHadoopCell(append(dst, caption...), table.Columns[i].Kind, cells[i])
	}
	return dst
}

func jobRowWithCurrency(dst []byte, table *tally.Table, value []byte, cells [][]byte) []byte {
	dst = append(jobRow(dst, table, value, cells), "\t 币种："...)
	return appendHadoopCell(dst, tally.Text, cells[table.CurrencyColumn])
}

func appendHadoopCell(dst []byte, kind tally.Kind, cell []byte) []byte {
	dst = append(dst, hadoopEscapes.Replace(string(cell))...)
	if kind == tally.Money && bytes.IndexByte(cell, '.') < 0 {
		dst = append(dst, ".0"...)
	}
	return dst
}
