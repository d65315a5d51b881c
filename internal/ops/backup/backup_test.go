package backup_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/ordertally/ordertally/internal/aggregator"
	"github.com/ordertally/ordertally/internal/ops/backup"
	"github.com/ordertally/ordertally/internal/ops/reset"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/tally"
	"github.com/ordertally/ordertally/internal/testkit/oracle"
	"github.com/ordertally/ordertally/internal/testkit/poll"
	"github.com/ordertally/ordertally/internal/testkit/rig"
	"github.com/ordertally/ordertally/internal/testkit/witness"
	"github.com/ordertally/ordertally/internal/testkit/workload"
)

// shop is a pipeline of two shards with daily totals, and an oracle that has seen all of its input.
type shop struct {
	*rig.Rig
	t        *testing.T
	workload *workload.Generator
	oracle   *oracle.Oracle
	lsn      int // of the last change to a row
}

func newShop(t *testing.T, source *pipeline.Source) *shop {
	options := pipeline.Options{TopicOptions: pipeline.TopicOptions{Partitions: 2}, Source: source, Daily: new(workload.DayZone)}
	s := &shop{Rig: rig.New(t, options), t: t, oracle: oracle.New()}
	s.workload = workload.New(workload.Config{Seed: workload.Seed(t, 1), IDs: 300, Lines: true, Days: true})
	var err error
	s.oracle.Zone, err = time.LoadLocation(workload.DayZone)
	must(t, err)
	return s
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// tallyMore sends orders, and items or rows, and compares the results with the oracle.
func (s *shop) tallyMore(n int) {
	s.t.Helper()
	var orders, items []witness.Message
	for _, r := range s.workload.Orders(n) {
		orders = append(orders, witness.Message{Key: []byte(r.ID), Value: workload.OrderJSON(r)})
		s.oracle.AddOrders(r)
	}
	if s.Pipeline.Source.Rows {
		items = s.nextRows(n)
	} else {
		for _, r := range s.workload.Items(n) {
			items = append(items, witness.Message{Key: []byte(r.OrderID), Value: workload.ItemJSON(r)})
			s.oracle.AddItems(r)
		}
	}
	producer := s.Producer()
	producer.Send(s.Pipeline.Orders.Name, orders)
	producer.Send(s.Pipeline.Items.Name, items)

	a, err := aggregator.New(s.Pipeline, aggregator.Options{State: s.t.TempDir(), SessionTimeout: 10 * time.Second, StuckAfter: poll.Patience, Log: rig.Log})
	must(s.t, err)
	_, err = a.RunBatch(s.Context, nil)
	must(s.t, errors.Join(err, a.Close()))
	must(s.t, oracle.Diff(s.DailyResults(s.Pipeline.Names.Prefix), s.oracle.Results()))
}

// nextRows gives a few orders far more rows than a record holds itself. A row's keys differ in their bytes, and so in
// their partitions.
func (s *shop) nextRows(n int) (messages []witness.Message) {
	for i, r := range s.workload.Rows(n) {
		if i%3 == 0 {
			r.OrderID = fmt.Sprint(i % 2)
		}
		s.lsn++
		key, value := workload.LoggedRowJSON(r, s.lsn)
		messages = append(messages, witness.Message{Key: key, Value: value})
		s.oracle.AddRows(r)
	}
	return messages
}

func (s *shop) save() (path string) {
	s.t.Helper()
	path = filepath.Join(s.t.TempDir(), "shop.backup")
	_, err := backup.Write(s.Context, s.Pipeline, path, backup.Options{}, rig.Log)
	must(s.t, err)
	return path
}

func TestAPipelineGoesOnFromItsBackupWithAnotherShardCount(t *testing.T) {
	t.Parallel()
	rows := &pipeline.Source{Text: workload.RowsSource, Items: true, Rows: true}
	for name, source := range map[string]*pipeline.Source{"items": nil, "rows": rows} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newShop(t, source)
			s.tallyMore(600)
			checkpoints, err := s.Pipeline.Checkpoints(s.Context)
			if must(t, err); source != nil && pipeline.Sum(checkpoints).Keys[tally.Parts.Counted] == 0 {
				t.Error("no order has so many rows that they are stored apart")
			}
			file, err := backup.Open(s.Context, s.save(), nil)
			must(t, err)
			defer file.Close()
			if got := slices.Sorted(slices.Values(file.Currencies)); !slices.Equal(got, []string{"EUR", "JPY"}) {
				t.Errorf("the backup names the currencies %q", got)
			}

			client, names := s.Pipeline.Client, pipeline.Names{Prefix: s.Pipeline.Names.Prefix}
			options := pipeline.Options{TopicOptions: pipeline.TopicOptions{Partitions: 3}}
			must(t, reset.Run(s.Context, client, names, reset.Options{Options: options, From: file}))
			s.Pipeline, err = pipeline.Open(s.Context, client, names)
			must(t, err)
			s.tallyMore(300)
			checkpoints, err = s.Pipeline.Checkpoints(s.Context)
			if must(t, err); len(checkpoints) != 3 || pipeline.Sum(checkpoints).Counts.Orders != 300 {
				t.Errorf("%d shards have counted %+v, want 3 that read only the later orders", len(checkpoints), pipeline.Sum(checkpoints).Counts)
			}
		})
	}
}

func open(t *testing.T, content []byte) error {
	t.Helper()
	path := filepath.Join(t.TempDir(), "other.backup")
	must(t, os.WriteFile(path, content, 0o600))
	file, err := backup.Open(t.Context(), path, nil)
	if err == nil {
		file.Close()
	}
	return err
}

func expectRefusal(t *testing.T, what string, content []byte, cause string) {
	t.Helper()
	if err := open(t, content); err == nil || !strings.Contains(err.Error(), cause) || !strings.Contains(err.Error(), "other.backup") {
		t.Errorf("%s: got %v, want the file's name and %q", what, err, cause)
	}
}

func TestAFileThatIsDamagedOrCutShortIsRefused(t *testing.T) {
	t.Parallel()
	s := newShop(t, nil)
	s.tallyMore(100)
	whole, err := os.ReadFile(s.save())
	must(t, err)
	must(t, open(t, whole))

	body := bytes.IndexByte(whole, '\n') + 1
	for at := len(whole) - 1; at >= body; at -= 97 {
		expectRefusal(t, fmt.Sprint("cut at ", at), whole[:at], "damaged or cut short")
	}
	for _, at := range []int{body, len(whole) / 2, len(whole) - 1} {
		flipped := bytes.Clone(whole)
		flipped[at] ^= 0x10
		expectRefusal(t, fmt.Sprint("changed at ", at), flipped, "damaged or cut short")
	}
	expectRefusal(t, "twice the body", slices.Concat(whole, whole[body:]), "goes on after its end")
	expectRefusal(t, "empty", nil, "not a backup")
	expectRefusal(t, "another kind of file", []byte("order,total\n"), "not a backup")
}

// fileOf returns a backup of some version whose fields are keys and messages in turn.
func fileOf(t *testing.T, version int, fields ...string) []byte {
	var body []byte
	for _, field := range fields {
		body = append(binary.AppendUvarint(body, uint64(len(field))), field...)
	}
	packer, err := zstd.NewWriter(nil)
	must(t, err)
	return packer.EncodeAll(body, fmt.Appendf(nil, "ordertally backup %d\n", version))
}

func TestANewerFileIsRefusedAsSuch(t *testing.T) {
	t.Parallel()
	newer := tally.Format + 1
	origin := fmt.Sprintf(`{"format":%d}`, newer)
	must(t, open(t, fileOf(t, 2, "", `{"format":3}`)))
	expectRefusal(t, "a newer version", fileOf(t, 3, "", `{"format":3}`), "has version 3")
	for what, content := range map[string][]byte{
		"a newer origin":  fileOf(t, 2, "", origin),
		"a newer message": fileOf(t, 2, "1", string([]byte{byte(newer), 'p'}), "", origin),
	} {
		if err := open(t, content); !errors.Is(err, tally.ErrNewerFormat) {
			t.Errorf("%s: %v", what, err)
		}
	}
}
