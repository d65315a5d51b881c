package ingest

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ordertally/ordertally/internal/files/mapping"
	"github.com/ordertally/ordertally/internal/files/repair"
	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/ops/deadletters"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/publish"
	"github.com/ordertally/ordertally/internal/testkit/rig"
	"github.com/ordertally/ordertally/pkg/order"
)

// shop is a pipeline with no aggregator, whose user loads files and mends them.
type shop struct {
	*rig.Rig
	t         *testing.T
	publisher *publish.Publisher
	index     *deadletters.Index
	said      []string
}

func (s *shop) Show(string, int64, int64) {}
func (s *shop) Clear()                    {}
func (s *shop) Println(text string)       { s.said = append(s.said, text) }

func newShop(t *testing.T) *shop {
	t.Helper()
	s := &shop{Rig: rig.New(t, pipeline.Options{}), t: t}
	var err error
	s.publisher, err = publish.New(s.Context, s.Pipeline.Client, s.Pipeline.Names, pipeline.TopicOptions{})
	s.must(err)
	s.index = deadletters.IndexOf(s.Pipeline)
	t.Cleanup(s.index.Close)
	return s
}

func (s *shop) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *shop) load(text string, options mapping.Options) {
	s.t.Helper()
	job, err := OpenUpload(s.Context, Options{Options: options, Screen: s}, "a.csv", strings.NewReader(text))
	s.must(err)
	defer job.Close()
	_, err = job.Publish(s.Context, s.publisher)
	s.must(err)
}

// repairFiles returns the text of each.
func (s *shop) repairFiles() (texts []string) {
	s.t.Helper()
	written, err := repair.Write(s.Context, s.index, s.Pipeline.Inputs, s.t.TempDir())
	s.must(err)
	for _, file := range written.Files {
		text, err := os.ReadFile(file.Path)
		s.must(err)
		texts = append(texts, string(text))
	}
	return texts
}

// mend sends repair files, with some texts replaced by others.
func (s *shop) mend(files []string, pairs ...string) {
	s.t.Helper()
	for _, text := range files {
		s.load(strings.NewReplacer(pairs...).Replace(text), mapping.Options{})
	}
}

// expect holds the last version of each order, with its lines, and the count of open letters to a description.
func (s *shop) expect(want string, open int) {
	s.t.Helper()
	orders, lines := map[string]string{}, map[string]string{}
	s.must(s.Pipeline.Scan(s.Context, kafka.HighWatermark, func(r *kafka.Record) error {
		var o order.Order
		var item order.Item
		if r.Partition.Topic == s.Pipeline.Orders.Name {
			err := o.UnmarshalJSON(r.Value)
			if orders[o.ID] = fmt.Sprint(o.ID, "=", o.Total, o.Currency, "@", o.Address); !o.CreatedAt.IsZero() {
				orders[o.ID] += o.CreatedAt.UTC().Format("@01-02T15")
			}
			return err
		}
		err := item.UnmarshalJSON(r.Value)
		if item.Replaces || item.Deleted {
			delete(lines, item.OrderID)
		}
		if !item.Deleted {
			lines[item.OrderID] += "+" + item.GoodsID
		}
		return err
	}, s.Pipeline.Orders, s.Pipeline.Items))
	for id, text := range lines {
		orders[id] += text
	}
	count, err := s.index.Open(s.Context)
	if got := strings.Join(slices.Sorted(maps.Values(orders)), " "); got != want || count != open || err != nil {
		s.t.Fatalf("got %q with %d open letters (%v), want %q with %d, after\n%s", got, count, err, want, open, strings.Join(s.said, "\n"))
	}
}

func TestAnyPartOfARepairCanBeSentAndNoneUndoesALaterChange(t *testing.T) {
	s := newShop(t)
	s.load("id,total,city\n1,10,a\n2,AA,a\n3,BB,a\n4,CC,a\n5,10,a\n6,10,a\n", mapping.Options{})
	first := s.repairFiles()
	s.mend(first, "AA", "20")
	s.expect("1=10@a 2=20@a 5=10@a 6=10@a", 2)

	s.must(publish.Orders.Publish(s.Context, s.publisher.NewWriter, []order.Order{
		{ID: "2", Total: order.MustAmount("5"), Address: "b"}, {ID: "3", Total: order.MustAmount("7"), Address: "b"},
	}))
	if second := s.repairFiles(); strings.Contains(second[0], "AA") || strings.Count(second[0], "\ndl-") != 2 {
		t.Errorf("the second round has\n%s", second)
	}
	s.mend(first, "AA", "20", "BB", "30", "CC", "40")
	s.expect("1=10@a 2=5@b 3=7@b 4=40@a 5=10@a 6=10@a", 0)
}

func TestARepairIsReadAsItsExportWas(t *testing.T) {
	const pad = "8,tea,1,a\n9,tea,1,a\n"
	const padded = " 8=1@a+tea 9=1@a+tea"
	for name, c := range map[string]struct {
		file    string
		options mapping.Options
		want    string
		open    int
	}{
		"columns, marks, the zone and the currency": {
			file:    "Nr;Ort;Wert;Tag\n1;Ulm;1,5 €;13.02.2024 08:00\n2;Bonn;1.XX0;01.02.2024 08:00\n",
			options: mapping.Options{Column: []string{"order-id=Nr", "address=Ort", "total=Wert", "created-at=Tag"}, Timezone: "+08:00", IDPrefix: "de"},
			want:    "de1=1.5EUR@Ulm@02-13T00 de2=1250EUR@Bonn@02-01T00",
		},
		"no header":              {file: "1 tea 5\n1 cup XX\n2 pot 3\n", want: "+pot +tea+cup"},
		"a formula":              {file: "id,total,city\n1,XX,=a\n2,1,a\n", want: "1=25@=a 2=1@a"},
		"a sum of lines":         {file: "id,item,cost,city\n1,tea,5,a\n1,cup,XX,a\n" + pad, want: "1=30@a+tea+cup" + padded},
		"a line beside a total":  {file: "id,item,cost,total,city\n1,cup,XX,,a\n1,tea,5,30,a\n", want: "1=30@a+tea+cup"},
		"a line that was filled": {file: "id,item,cost,total,city\n1,tea,5,30,a\n,cup,XX,,\n", options: mapping.Options{FillDown: true}, want: "1=30@a+tea+cup"},
		"a later version":        {file: "id,total,city\n1,XX,a\n1,6,a\n", want: "1=6@a"},
		"an earlier version":     {file: "id,total,city\n1,6,a\n1,XX,a\n", want: "1=25@a"},
		"a refund":               {file: "id,total,city\n1,60,a\n1,-XX,a\n", want: "1=60@a", open: 1},
		"a line with no id":      {file: "id,item,cost,city\n8,cup,1,a\nYY,cup,2,a\n" + pad, want: "8=2@a+cup+tea 9=1@a+tea", open: 1},
		"a quote left open":      {file: "id,total,city\n3,1,a\n4,1,a\n1,ZZ,a\n2,XX,a\n", want: "2=25@a 3=1@a 4=1@a", open: 1},
		"JSON with other names": {
			file: `[{"nr":1,"sum":"1,5","town":"a"},{"nr":2,"sum":"XX,5","town":"a"}]`, want: "1=1.5@a 2=25.5@a",
			options: mapping.Options{Column: []string{"order-id=nr", "total=sum", "address=town"}, Decimal: "comma"},
		},
		"JSON Lines": {file: `{"orderId":"1","total":1,"address":"a"}` + "\n" + `{"orderId":"2","total":XX,"address":"a"}`, want: "1=1@a 2=25@a"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShop(t)
			s.load(strings.ReplaceAll(c.file, "YY", "2.14073E+16"), c.options)
			s.mend(s.repairFiles(), "XX", "25", "2.14073E+16", "8", "ZZ", `"`)
			s.expect(c.want, c.open)
		})
	}
}

func TestAnOrderIsMendedWithAllOfItsLines(t *testing.T) {
	s := newShop(t)
	s.load("id,item,cost,city\n1,tea,5,a\n1,cup,AA,a\n1,pot,BB,a\n2,tea,1,a\n", mapping.Options{})
	file := s.repairFiles()[0]
	without := func(goods string) []string {
		return []string{regexp.MustCompile(`(?m)^dl-.*(`+goods+`).*\n`).ReplaceAllString(file, "")}
	}
	s.mend(without("tea|pot"), "AA", "6")
	s.expect("2=1@a+tea", 3)
	s.mend(without("tea"), "AA", "6", "BB", "7")
	s.expect("1=18@a+tea+cup+pot 2=1@a+tea", 0)
}

func TestVersionsCanBeMendedInAnyOrder(t *testing.T) {
	for _, rounds := range [][]string{{"AA", "BB"}, {"BB", "AA"}} {
		s := newShop(t)
		s.load("id,total,city\n1,AA,a\n1,BB,a\n2,1,a\n", mapping.Options{})
		files := s.repairFiles()
		for _, typo := range rounds {
			s.mend(files, typo, map[string]string{"AA": "10", "BB": "20"}[typo])
		}
		s.expect("1=20@a 2=1@a", 0)
	}
}

func TestACorrectedExportClosesItsLetters(t *testing.T) {
	s := newShop(t)
	const export = "id,total,city\n1,AA,a\n2,BB,a\n3,1,a\n"
	s.load(export, mapping.Options{})
	s.load(strings.Replace(export, "AA", "5", 1), mapping.Options{})
	s.expect("1=5@a 3=1@a", 1)
}

func TestARepairFileAsASpreadsheetSavesIt(t *testing.T) {
	s := newShop(t)
	s.load("id,total,city\n1,AA,a\n2,1,a\n", mapping.Options{})
	lines := strings.Split(s.repairFiles()[0], "\n")
	if _, err := OpenUpload(s.Context, Options{Screen: s}, "r.csv", strings.NewReader(strings.Join(lines[1:], "\n"))); err == nil {
		t.Error("a repair file without its first line was taken for an export")
	}
	quoted := func(line string) string { return `"` + strings.ReplaceAll(line, ",", `";"`) + "\"\r\n" }
	s.mend([]string{"\ufeff" + quoted(lines[0]+",,,") + quoted(lines[1]) + quoted(lines[2])}, "AA", "5")
	s.expect("1=5@a 2=1@a", 0)
}

func TestTheArchiveHoldsWhatWriteWritesAndNoFormula(t *testing.T) {
	s, out, scratch := newShop(t), &bytes.Buffer{}, t.TempDir()
	s.load("id,total,city\n1,=cmd|x,a\n2,1,a\n", mapping.Options{})
	s.must(repair.Zip(s.Context, s.index, s.Pipeline.Inputs, scratch, out))
	archive, err := zip.NewReader(bytes.NewReader(out.Bytes()), int64(out.Len()))
	s.must(err)
	text, err := fs.ReadFile(archive, "001-a-csv.csv")
	if left, _ := filepath.Glob(scratch + "/*"); err != nil || string(text) != s.repairFiles()[0] || !strings.HasSuffix(string(text), ",1,'=cmd|x,a\n") || left != nil {
		t.Errorf("got %q and %v, and %q is left", text, err, left)
	}
	s.must(os.WriteFile(filepath.Join(scratch, "mine.csv"), text, 0o600))
	if _, err := repair.Write(s.Context, s.index, s.Pipeline.Inputs, scratch); err == nil {
		t.Error("corrections could be overwritten")
	}
}
