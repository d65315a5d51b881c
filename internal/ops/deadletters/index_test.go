package deadletters

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/store"
	"github.com/ordertally/ordertally/internal/testkit/rig"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newFolder(t *testing.T) *store.Folder {
	t.Helper()
	folder, err := store.OpenFolder(t.TempDir(), slog.Default())
	must(t, err)
	t.Cleanup(func() { must(t, folder.Close()) })
	return folder
}

func newCatalog(t *testing.T) *catalog {
	t.Helper()
	s, err := newFolder(t).Open(storeName, "test")
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return &catalog{store: s, samples: true}
}

func valuesOf(page Page) (values []string) {
	for _, letter := range page.Letters {
		values = append(values, letter.Value)
	}
	return values
}

func TestTheCatalogAgreesWithAPlainList(t *testing.T) {
	c, random := newCatalog(t), rand.New(rand.NewPCG(1, 3))
	var list []pipeline.DeadLetter
	for at := range int64(4000) {
		d := pipeline.DeadLetter{Value: fmt.Append(nil, random.IntN(1500)), Reason: string(rune('a' + random.IntN(3))), At: at}
		list = slices.DeleteFunc(list, func(kept pipeline.DeadLetter) bool { return slices.Equal(kept.Value, d.Value) })
		if random.IntN(4) == 0 {
			must(t, c.close(pipeline.Closing{Letter: d.ID(), Outcome: pipeline.Mended}))
		} else {
			must(t, c.add(d))
			list = append(list, d)
		}
		if at%500 != 499 {
			continue
		}
		must(t, c.expire(at/3))
		list = slices.DeleteFunc(list, func(kept pipeline.DeadLetter) bool { return kept.At < at/3 })
		for _, cause := range []string{"", "b", "unknown"} {
			var want []string
			for _, kept := range slices.Backward(list) {
				if cause == "" || cause == kept.Reason {
					want = append(want, string(kept.Value))
				}
			}
			skip := max(0, len(want)-random.IntN(200))
			page, err := c.page(cause, skip, 100)
			must(t, err)
			if page.Total != len(list) || page.Matching != len(want) || !slices.Equal(valuesOf(page), want[skip:min(len(want), skip+100)]) ||
				!slices.IsSortedFunc(page.Causes, func(a, b Cause) int { return b.Count - a.Count }) {
				t.Fatalf("at %d, cause %q: %d of %d in %v, want %d of %d", at, cause, page.Matching, page.Total, page.Causes, len(want), len(list))
			}
		}
	}
}

func TestCausesGroupLikeFaultsAndAreFew(t *testing.T) {
	for _, pair := range [][2]string{
		{`total "12,5O" is not an amount`, `total "" is not an amount`},
		{`invalid character 'x' at 3`, `invalid character '\'' at 41`},
	} {
		if a, b := pipeline.CauseOf(pair[0]), pipeline.CauseOf(pair[1]); a != b {
			t.Errorf("%q is not %q", a, b)
		}
	}
	c := newCatalog(t)
	for i := range int64(mostCauses + 5) {
		must(t, c.add(pipeline.DeadLetter{Line: i, At: i, Reason: string(rune('一' + i))}))
	}
	if page, err := c.page(otherCauses, 0, 10); err != nil || len(page.Letters) != 5 || len(page.Causes) != mostCauses+1 {
		t.Errorf("got %+v and %v", page, err)
	}
}

func TestTheIndexFollowsItsTopic(t *testing.T) {
	r := rig.New(t, pipeline.Options{})
	client, partition := r.Pipeline.Client, r.Pipeline.DeadLetters.Partition(0)
	index := NewIndex(client, partition.Topic, newFolder(t))
	defer index.Close()
	row := func(value string) pipeline.DeadLetter {
		return pipeline.DeadLetter{File: "a.csv", Line: 3, Value: []byte(value)}
	}
	message := pipeline.DeadLetter{Partition: kafka.Partition{Topic: "shop"}, Value: []byte("m")}
	add := func(letters ...pipeline.DeadLetter) {
		var outbox kafka.Outbox
		for _, letter := range letters {
			letter.AddTo(outbox.To(partition))
		}
		producer, err := client.NewProducer(r.Context)
		must(t, err)
		_, err = producer.Send(r.Context, &outbox)
		must(t, err)
	}
	expect := func(want ...string) {
		t.Helper()
		var whole []string
		must(t, index.Each(r.Context, func(d pipeline.DeadLetter) error { whole = slices.Insert(whole, 0, string(d.Value)); return nil }))
		if page, err := index.Page(r.Context, "", 0, 10); err != nil || page.Total != len(want) || !slices.Equal(valuesOf(page), want) || !slices.Equal(whole, want) {
			t.Fatalf("got %q, %+v and %v, want %q", whole, page, err, want)
		}
	}
	add(row("x"), row("y"), row("x"), row("z"), message)
	expect("m", "z", "x", "y")
	must(t, client.DeleteRecords(r.Context, partition, 2))
	expect("m", "z", "x")

	if count, err := index.Dismiss(r.Context, Selection{IDs: []string{message.ID(), row("z").ID()}}); count != 2 || err != nil {
		t.Errorf("dismissed %d: %v", count, err)
	}
	expect("x")
	add(message, row("z")) // as a reset does, and a file that is sent again
	expect("z", "x")
	if _, err := index.Dismiss(r.Context, Selection{IDs: []string{"dl-0"}}); err == nil {
		t.Error("an unknown id was dismissed")
	}

	// The new topic is as long as the old, so only its id tells.
	must(t, client.DeleteTopics(r.Context, r.Pipeline.DeadLetters))
	topics, err := client.CreateTopics(r.Context, kafka.TopicSpec{Name: partition.Topic, Partitions: 1})
	must(t, err)
	add(slices.Repeat([]pipeline.DeadLetter{row("v")}, 9)...)
	expect("v")
	must(t, client.DeleteTopics(r.Context, topics[partition.Topic]))
	expect()
}
