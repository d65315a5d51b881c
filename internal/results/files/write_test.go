package files

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/results/view"
	"github.com/ordertally/ordertally/internal/tally"
	"github.com/ordertally/ordertally/pkg/order"
)

func rowsOf[T json.Marshaler](rows ...T) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		for _, row := range rows {
			if !yield(row.MarshalJSON()) {
				return
			}
		}
	}
}

// labelled returns a source with the label as the key of both results.
func labelled(label string, costs, totals []int64) Source {
	return Source{Pipeline: "p", Results: []view.Result{
		{Table: tally.MaxCost, Topic: "costs", Offsets: costs, Values: rowsOf(order.MaxCost{OrderID: label, GoodsID: "g", Cost: order.MustAmount("-2.50")})},
		{
			Table: tally.AddressTotals, Topic: "totals", Offsets: totals,
			Values: rowsOf(order.AddressTotal{Address: label, Total: order.MustAmount("30"), Orders: 2, Paid: order.MustAmount("0.1")}),
		},
	}}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, dir, name string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(dir, name))
	must(t, err)
	return string(content)
}

// wantFolder checks which sources the files came from, and that the manifest describes them.
func wantFolder(t *testing.T, dir string, labels ...string) manifest {
	t.Helper()
	m, err := readManifest(dir)
	must(t, err)
	if len(m.Files) != len(labels) {
		t.Fatalf("the manifest lists %v", m.Files)
	}
	for i, e := range m.Files {
		content := read(t, dir, e.Name)
		want := entry{e.Name, fmt.Sprintf("%x", sha256.Sum256([]byte(content))), int64(len(content)), 1, e.Columns}
		if !strings.Contains(content, labels[i]) || e != want {
			t.Errorf("%+v holds %q, want %+v with %q", e, content, want, labels[i])
		}
	}
	if temps, _ := filepath.Glob(filepath.Join(dir, tempPrefix+"*")); len(temps) > 0 {
		t.Errorf("left behind: %q", temps)
	}
	return m
}

func TestFormats(t *testing.T) {
	want := map[Format][4]string{
		CSV: {
			"max-cost.csv", "order_id,goods_id,cost\n上海,g,-2.5\n",
			"address-totals.csv", "address,total,orders,paid,refund,currency\n上海,30,2,0.1,0,\n",
		},
		JSONL: {
			"max-cost.jsonl", `{"orderId":"上海","goodsId":"g","cost":"-2.5"}` + "\n",
			"address-totals.jsonl", `{"address":"上海","total":"30","orders":2,"paid":"0.1","refund":"0"}` + "\n",
		},
		Hadoop: {
			"max-cost/part-r-00000", "上海\tg\t-2.5\n",
			"address-totals/part-r-00000", "上海\t\t 成交总金额：30.0\t 成交总单数：2\n",
		},
	}
	dir, source := filepath.Join(t.TempDir(), "new"), labelled("上海", []int64{1}, []int64{2, 3})
	for format, want := range want {
		must(t, Write(t.Context(), dir, format, source))
		m := wantFolder(t, dir, "上海", "上海")
		if m.Format != format || !reflect.DeepEqual(m.Offsets, map[string][]int64{"costs": {1}, "totals": {2, 3}}) {
			t.Errorf("%s: the manifest is %+v", format, m)
		}
		for i, result := range source.Results {
			var exported strings.Builder
			must(t, Export(t.Context(), &exported, format, result))
			if got := read(t, dir, want[2*i]); got != want[2*i+1] || exported.String() != got {
				t.Errorf("%s holds %q and exports %q, want %q", want[2*i], got, exported.String(), want[2*i+1])
			}
		}
	}
	if read(t, dir, "max-cost/_SUCCESS")+read(t, dir, "address-totals/_SUCCESS") != "" {
		t.Error("a _SUCCESS is not empty")
	}
	if Export(t.Context(), io.Discard, "pdf", source.Results[0]) == nil {
		t.Error("an unknown format was exported")
	}
}

func TestTextStaysText(t *testing.T) {
	for _, c := range []struct{ text, csv, hadoop string }{
		{"=1+1", "'=1+1", "=1+1"},
		{"'=1+1", "''=1+1", "'=1+1"},
		{"'s-Gravenhage", "'s-Gravenhage", "'s-Gravenhage"},
		{"-5", "'-5", "-5"},
		{"+5", "'+5", "+5"},
		{`@a,"b"`, `"'@a,""b"""`, `@a,"b"`},
		{"\ta", "'\ta", `\ta`},
		{"\ra\nb\\", "\"'\ra\nb\\\"", `\ra\nb\\`},
	} {
		text, zero := []byte(c.text), []byte("0")
		cost, total := [][]byte{text, text, []byte("-1")}, [][]byte{text, zero, zero, zero, zero, text}
		for got, want := range map[string]string{
			string(csvRow(nil, tally.MaxCost, nil, cost)):                    c.csv + "," + c.csv + ",-1",
			string(csvRow(nil, tally.AddressTotals, nil, total)):             c.csv + ",0,0,0,0," + c.csv,
			string(hadoopRow(nil, tally.MaxCost, nil, cost)):                 c.hadoop + "\t" + c.hadoop + "\t-1.0",
			string(jobRowWithCurrency(nil, tally.AddressTotals, nil, total)): c.hadoop + "\t\t 成交总金额：0.0\t 成交总单数：0\t 币种：" + c.hadoop,
		} {
			if got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		}
	}
}

func TestWhatIsRewritten(t *testing.T) {
	type offsets = []int64
	same := offsets{5, 5}
	for _, c := range []struct {
		name          string
		costs, totals offsets
		pipeline      string
		format        Format
		want          []string
		err           error
	}{
		{"equal", same, same, "p", CSV, []string{"OLD", "OLD"}, nil},
		{"one advanced", same, offsets{5, 6}, "p", CSV, []string{"OLD", "NEW"}, nil},
		{"a partition more", offsets{5, 5, 1}, same, "p", CSV, []string{"NEW", "OLD"}, nil},
		{"older", offsets{4, 5}, offsets{5}, "p", CSV, []string{"OLD", "OLD"}, nil},
		{"one older, one newer", offsets{4, 5}, offsets{6, 6}, "p", CSV, []string{"OLD", "NEW"}, nil},
		{"mixed", offsets{4, 6}, offsets{6, 6}, "p", CSV, []string{"OLD", "NEW"}, ErrBehind},
		{"another pipeline", offsets{1, 1}, same, "q", CSV, []string{"NEW", "NEW"}, nil},
		{"another format", same, same, "p", JSONL, []string{"NEW", "NEW"}, nil},
		{"another format, older", offsets{4, 5}, offsets{6, 6}, "p", JSONL, []string{"OLD", "OLD"}, ErrBehind},
	} {
		t.Run(c.name, func(t *testing.T) {
			dir := t.TempDir()
			must(t, Write(t.Context(), dir, CSV, labelled("OLD", same, same)))
			source := labelled("NEW", c.costs, c.totals)
			source.Pipeline = c.pipeline
			if err := Write(t.Context(), dir, c.format, source); !errors.Is(err, c.err) {
				t.Fatalf("got %v, want %v", err, c.err)
			}
			want := map[string]offsets{"costs": same, "totals": same}
			if c.want[0] == "NEW" {
				want["costs"] = c.costs
			}
			if c.want[1] == "NEW" {
				want["totals"] = c.totals
			}
			if m := wantFolder(t, dir, c.want...); !reflect.DeepEqual(m.Offsets, want) {
				t.Errorf("the offsets are %v, want %v", m.Offsets, want)
			}
		})
	}
}

func TestDamageIsRepaired(t *testing.T) {
	const name = "max-cost/part-r-00000"
	for what, damage := range map[string]func(dir string) error{
		"missing":   func(dir string) error { return os.RemoveAll(filepath.Join(dir, "max-cost")) },
		"no marker": func(dir string) error { return os.Remove(filepath.Join(dir, "max-cost/_SUCCESS")) },
		"same size": func(dir string) error { return os.WriteFile(filepath.Join(dir, name), []byte("OLD\tg\t-9.5\n"), 0o666) },
	} {
		dir, at := t.TempDir(), []int64{5}
		must(t, Write(t.Context(), dir, Hadoop, labelled("OLD", at, at)))
		must(t, damage(dir))
		must(t, os.WriteFile(tempPath(dir, name), []byte("a killed writer's"), 0o666))
		must(t, os.WriteFile(tempPath(dir, manifestName), []byte(`{"version":1,"fo`), 0o666))
		if err := Write(t.Context(), dir, Hadoop, labelled("OLDER", []int64{4}, at)); !errors.Is(err, ErrBehind) {
			t.Errorf("%s: an older source got %v", what, err)
		}
		must(t, Write(t.Context(), dir, Hadoop, labelled("NEW", at, at)))
		wantFolder(t, dir, "NEW", "OLD")
	}
}

func TestFailureLeavesTheOldFiles(t *testing.T) {
	dir := t.TempDir()
	must(t, Write(t.Context(), dir, CSV, labelled("OLD", nil, nil)))
	source, failure := labelled("NEW", []int64{1}, []int64{1}), errors.New("the store broke")
	source.Results[1].Values = func(yield func([]byte, error) bool) { yield(nil, failure) }
	if err := Write(t.Context(), dir, CSV, source); !errors.Is(err, failure) {
		t.Errorf("got %v", err)
	}
	wantFolder(t, dir, "OLD", "OLD")
}

func TestAWriterKilledAmidItsRenamesIsNotUndone(t *testing.T) {
	names := []string{"max-cost.csv", "address-totals.csv", manifestName}
	for renamed, c := range []struct {
		err  error
		want string
	}{{nil, "MIDDLE"}, {ErrBehind, "NEWEST"}, {nil, "NEWEST"}} {
		dir, killed := t.TempDir(), t.TempDir()
		must(t, Write(t.Context(), dir, CSV, labelled("OLD", []int64{1}, []int64{1})))
		must(t, Write(t.Context(), killed, CSV, labelled("NEWEST", []int64{3}, []int64{3})))
		for _, name := range names {
			must(t, os.Rename(filepath.Join(killed, name), tempPath(dir, name)))
		}
		must(t, publish(dir, names[:renamed]...))

		err := Write(t.Context(), dir, CSV, labelled("MIDDLE", []int64{2}, []int64{2}))
		if got := read(t, dir, names[0]); !errors.Is(err, c.err) || !strings.Contains(got, c.want) {
			t.Errorf("after %d renames: got %q and %v, want %s and %v", renamed, got, err, c.want, c.err)
		}
		must(t, Write(t.Context(), dir, CSV, labelled("NEWEST", []int64{3}, []int64{3})))
		wantFolder(t, dir, "NEWEST", "NEWEST")
	}
}

func TestAWriterWhoseSecondRenameFailsIsNotUndone(t *testing.T) {
	dir := t.TempDir()
	obstacle := filepath.Join(dir, "address-totals.csv")
	must(t, os.Mkdir(obstacle, 0o777))
	if Write(t.Context(), dir, CSV, labelled("NEWEST", []int64{3}, []int64{3})) == nil {
		t.Fatal("a folder was replaced by a file")
	}
	must(t, os.Remove(obstacle))
	err := Write(t.Context(), dir, CSV, labelled("OLDER", []int64{2}, []int64{2}))
	if got := read(t, dir, "max-cost.csv"); !errors.Is(err, ErrBehind) || !strings.Contains(got, "NEWEST") {
		t.Errorf("got %q and %v", got, err)
	}
	must(t, Write(t.Context(), dir, CSV, labelled("NEWEST", []int64{3}, []int64{3})))
	wantFolder(t, dir, "NEWEST", "NEWEST")
}

func TestWriterWaitsForTheLock(t *testing.T) {
	dir := t.TempDir()
	lock := flock.New(filepath.Join(dir, lockName))
	must(t, lock.Lock())
	ctx, cancel := context.WithTimeout(t.Context(), 5*lockRetry+time.Millisecond)
	defer cancel()
	if err := Write(ctx, dir, CSV, labelled("a", nil, nil)); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
	must(t, lock.Unlock())
}

func TestUnknownManifestIsKept(t *testing.T) {
	for content, words := range map[string]string{
		`{"files":{},"version":2}`:       "has version 2",
		`{"name":"app","version":"1.0"}`: "not a manifest of results",
	} {
		dir := t.TempDir()
		must(t, os.WriteFile(filepath.Join(dir, manifestName), []byte(content), 0o666))
		err := Write(t.Context(), dir, CSV, labelled("a", nil, nil))
		if err == nil || !strings.Contains(err.Error(), words) || read(t, dir, manifestName) != content {
			t.Errorf("%s: got %v", content, err)
		}
	}
}

func BenchmarkWrite(b *testing.B) {
	for _, format := range []string{"csv", "jsonl", "hadoop", "xlsx"} {
		b.Run(format, func(b *testing.B) {
			source := labelled("上海", nil, nil)
			source.Results[0].Values = func(yield func([]byte, error) bool) {
				row := order.MaxCost{OrderID: "Order_0000001", GoodsID: "Pdt_01", Cost: order.MustAmount("222.8")}.AppendJSON(nil)
				for i := 0; i < 1_000_000 && yield(row, nil); i++ {
				}
			}
			b.ReportAllocs()
			for b.Loop() {
				if err := Write(b.Context(), b.TempDir(), Format(format), source); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestAFolderIsBelievedOnlyAsFarAsKafkaAgrees(t *testing.T) {
	reset := errors.New("the pipeline has been reset")
	for name, c := range map[string]struct {
		pipeline string
		at, end  int64
		fresh    bool
		err      error
		want     string
	}{
		"the folder is newer":               {pipeline: "p", at: 3, end: 5, fresh: true, want: "OLD"},
		"the log has lost its tail":         {pipeline: "p", at: 3, end: 4, want: "NEW"},
		"the same offsets, from a new view": {pipeline: "p", at: 5, end: 5, fresh: true, want: "NEW"},
		"the next generation":               {pipeline: "q", at: 1, end: 1, want: "NEW"},
		"a generation that is over":         {pipeline: "q", at: 9, end: 9, err: reset, want: "OLD"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			must(t, Write(t.Context(), dir, CSV, labelled("OLD", []int64{5}, []int64{5})))
			source := labelled("NEW", []int64{c.at}, []int64{c.at})
			source.Pipeline, source.Fresh = c.pipeline, c.fresh
			source.Ends = func(context.Context) (kafka.Offsets, error) {
				return kafka.Offsets{{Topic: "costs"}: c.end, {Topic: "totals"}: c.end}, c.err
			}
			if err := Write(t.Context(), dir, CSV, source); !errors.Is(err, c.err) {
				t.Fatalf("got %v", err)
			}
			wantFolder(t, dir, c.want, c.want)
		})
	}
}
