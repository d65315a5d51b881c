package deadletters

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/ordertally/ordertally/internal/files/records"
	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/testkit/rig"
)

func withLetters(t *testing.T, letters ...pipeline.DeadLetter) *rig.Rig {
	t.Helper()
	r := rig.New(t, pipeline.Options{})
	add(t, r, letters...)
	return r
}

func add(t *testing.T, r *rig.Rig, letters ...pipeline.DeadLetter) {
	t.Helper()
	var outbox kafka.Outbox
	for _, letter := range letters {
		letter.AddTo(outbox.To(r.Pipeline.DeadLetters.Partition(0)))
	}
	producer, err := r.Pipeline.Client.NewProducer(r.Context)
	if err == nil {
		_, err = producer.Send(r.Context, &outbox)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func row(file, value string) pipeline.DeadLetter {
	return pipeline.DeadLetter{File: file, Line: 3, Columns: "id,total", Value: []byte(value)}
}

func TestALetterThatWasWrittenAgainIsListedOnce(t *testing.T) {
	r := withLetters(t, row("a.csv", "1,x"), row("a.csv", "1,x"), row("a.csv", "2,y"), row("b.csv", "1,x"))
	var got []string
	err := Each(r.Context, r.Pipeline, func(d pipeline.DeadLetter) error {
		got = append(got, d.Origin()+" "+string(d.Value))
		return nil
	})
	if want := []string{"a.csv:3 1,x", "a.csv:3 2,y", "b.csv:3 1,x"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q and %v", got, err)
	}
}

func TestRepairsGoInAFileForEachSourceAndStayInTheirFolder(t *testing.T) {
	message := pipeline.DeadLetter{Partition: kafka.Partition{Topic: "shop"}, Value: []byte("{\n}")}
	cut := pipeline.DeadLetter{File: "big.csv", Value: []byte("1,"), Truncated: true}
	r, dir := withLetters(t, row("../../x y.csv", "1,x"), message, cut, row("../../x y.csv", "2,y")), t.TempDir()
	repairs, err := Write(r.Context, r.Pipeline, dir)
	if err != nil || repairs.LeftOut != 1 || len(repairs.Files) != 2 {
		t.Fatalf("got %+v and %v", repairs, err)
	}
	for name, want := range map[string]string{"001-x-y-csv.csv": "id,total\n1,x\n2,y\n", "002-shop-correct-upstream.jsonl": records.UpstreamMark.Line() + "\n{ }\n"} {
		if got, err := os.ReadFile(filepath.Join(dir, name)); string(got) != want {
			t.Errorf("%s holds %q (%v)", name, got, err)
		}
	}
	if _, err := Write(r.Context, r.Pipeline, dir); err == nil {
		t.Error("corrections could be overwritten")
	}
}

// watcher is a download that looks at a folder whenever it gets bytes, which is when a kill could come.
type watcher struct {
	bytes.Buffer
	dir  string
	seen []os.DirEntry
}

func (w *watcher) Write(p []byte) (int, error) {
	entries, _ := os.ReadDir(w.dir)
	w.seen = append(w.seen, entries...)
	return w.Buffer.Write(p)
}

func TestADownloadHasNoFormulaAndNoTemporaryFolder(t *testing.T) {
	r, w := withLetters(t, row("a.csv", "1,-5"), row("b.csv", "2,y"), row("a.csv", "3,=cmd|x")), &watcher{dir: t.TempDir()}
	if err := Zip(r.Context, r.Pipeline, r.Pipeline.DeadLetters, w.dir, w); err != nil || len(w.seen) > 0 {
		t.Fatalf("got %v, and the folder held %v", err, w.seen)
	}
	archive, err := zip.NewReader(bytes.NewReader(w.Bytes()), int64(w.Len()))
	if err != nil {
		t.Fatal(err)
	}
	if got, err := fs.ReadFile(archive, "001-a-csv.csv"); string(got) != records.GuardMark+"\nid,total\n1,-5\n3,'=cmd|x\n" {
		t.Errorf("got %q and %v", got, err)
	}
}
