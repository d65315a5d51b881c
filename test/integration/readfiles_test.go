package integration

import (
	"crypto/sha256"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/ordertally/ordertally/internal/testkit/oracle"
)

type manifest struct {
	Version  int    `json:"version"`
	Pipeline string `json:"pipeline"`
	Format   string `json:"format"`
	Files    []struct {
		Name   string `json:"name"`
		SHA256 string `json:"sha256"`
		Bytes  int    `json:"bytes"`
		Rows   int    `json:"rows"`
	} `json:"files"`
	Offsets map[string][]int64 `json:"offsets"`
}

func readManifest(dir string) (manifest, error) {
	var m manifest
	content, err := os.ReadFile(filepath.Join(dir, "manifest.json"))
	if err != nil {
		return m, err
	}
	return m, json.Unmarshal(content, &m)
}

// resultFile is what one file should hold.
type resultFile struct {
	content string
	rows    int
}

// diffFiles returns nil if dir holds exactly want in the given format, under a manifest that describes it.
func diffFiles(dir, format string, want oracle.Results) error {
	m, err := readManifest(dir)
	if err != nil {
		return err
	}
	if m.Version != 1 || m.Format != format || m.Pipeline == "" {
		return fmt.Errorf("manifest has version %d, format %q and pipeline %q", m.Version, m.Format, m.Pipeline)
	}
	expected := render(format, want)
	for _, listed := range m.Files {
		content, err := os.ReadFile(filepath.Join(dir, listed.Name))
		if err != nil {
			return err
		}
		if sum := fmt.Sprintf("%x", sha256.Sum256(content)); sum != listed.SHA256 || len(content) != listed.Bytes {
			return fmt.Errorf("manifest says %+v of a file with %d bytes and checksum %s", listed, len(content), sum)
		}
		file := expected[listed.Name]
		if err := diffText(string(content), file.content); err != nil {
			return fmt.Errorf("%s: %w", listed.Name, err)
		}
		if listed.Rows != file.rows {
			return fmt.Errorf("manifest says that %s has %d rows, want %d", listed.Name, listed.Rows, file.rows)
		}
		delete(expected, listed.Name)
	}
	if len(expected) > 0 {
		return fmt.Errorf("manifest lacks %q", slices.Sorted(maps.Keys(expected)))
	}
	return nil
}

// render writes results the way the contract words it, by file name.
func render(format string, results oracle.Results) map[string]resultFile {
	var costs, totals strings.Builder
	names := [2]string{"max-cost." + format, "address-totals." + format}
	switch format {
	case "csv":
		costs.WriteString("order_id,goods_id,cost\n")
		totals.WriteString("address,total,orders,paid,refund,currency\n")
	case "hadoop":
		names = [2]string{"max-cost/part-r-00000", "address-totals/part-r-00000"}
	}
	for _, key := range slices.Sorted(maps.Keys(results.MaxCosts)) {
		r := results.MaxCosts[key]
		switch format {
		case "csv":
			costs.WriteString(csvLine(r.OrderID, r.GoodsID, r.Cost))
		case "jsonl":
			costs.WriteString(jsonLine(r))
		case "hadoop":
			fmt.Fprintf(&costs, "%s\t%s\t%s\n", r.OrderID, r.GoodsID, withDecimal(r.Cost))
		}
	}
	var rows []oracle.Total
	for _, key := range slices.Sorted(maps.Keys(results.Totals)) {
		rows = append(rows, results.Totals[key].ByCurrency()...)
	}
	for _, r := range rows {
		switch format {
		case "csv":
			totals.WriteString(csvLine(r.Address, r.Total, strconv.FormatInt(r.Orders, 10), r.Paid, r.Refund, r.Currency))
		case "jsonl":
			totals.WriteString(jsonLine(r))
		case "hadoop":
			fmt.Fprintf(&totals, "%s\t\t 成交总金额：%s\t 成交总单数：%d\n", r.Address, withDecimal(r.Total), r.Orders)
		}
	}
	return map[string]resultFile{
		names[0]: {costs.String(), len(results.MaxCosts)},
		names[1]: {totals.String(), len(rows)},
	}
}

func csvLine(fields ...string) string {
	var line strings.Builder
	_ = csv.NewWriter(&line).WriteAll([][]string{fields}) // a Builder takes every write
	return line.String()
}

func jsonLine[Row oracle.MaxCost | oracle.Total](row Row) string {
	line, _ := json.Marshal(row) // strings and integers always encode
	return string(line) + "\n"
}

func withDecimal(amount string) string {
	if strings.Contains(amount, ".") {
		return amount
	}
	return amount + ".0"
}

// diffText names the first line that differs.
func diffText(got, want string) error {
	if got == want {
		return nil
	}
	gotLines, wantLines := strings.SplitAfter(got, "\n"), strings.SplitAfter(want, "\n")
	for i := range min(len(gotLines), len(wantLines)) {
		if gotLines[i] != wantLines[i] {
			return fmt.Errorf("line %d is %q, want %q", i+1, gotLines[i], wantLines[i])
		}
	}
	return errors.New("the number of lines differs")
}
