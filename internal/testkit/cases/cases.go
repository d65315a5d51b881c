// Package cases loads the reference folders that hold some topics, a source file, and the results that they must give.
package cases

import (
	"bufio"
	"compress/gzip"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ordertally/ordertally/internal/testkit/checkout"
)

// Partitions is how many partitions each topic of a case has.
const Partitions = 3

// groups lists the folders whose cases Each runs.
var groups = []string{"lifecycle", "misread", "shops"}

// stops gives, for each case whose source.yaml must stop the pipeline, what the error must contain.
var stops = map[string]string{
	"lifecycle/composite-key":      "parts: [store_id, id]",
	"lifecycle/rename":             "no longer have the column refund",
	"lifecycle/expired":            "--accept-expired",
	"misread/lines-keyed-by-order": "have one key",
	"misread/sharded-tables":       "parts: [id, __dbz__physicalTableIdentifier]",
	"misread/decimal-mode-changed": "decimal.handling.mode",
}

// Case is one folder.
type Case struct {
	Dir    string
	Topics map[string][]Message // by name, each partition's messages in log order
	// Starts gives the first offset of each partition, if the messages before it have expired.
	Starts map[int32]int64
	// Stop is a part of the error with which source.yaml must stop the pipeline, or blank.
	Stop string

	t testing.TB
}

// Message is a message of a topic. A nil Value is a tombstone.
type Message struct {
	Partition  int32
	Key, Value []byte
}

// Each runs a parallel subtest for each case.
func Each(t *testing.T, test func(*testing.T, *Case)) {
	for _, group := range groups {
		folders, err := os.ReadDir(checkout.Data(t, group))
		if err != nil || len(folders) == 0 {
			t.Fatalf("%s has no cases: %v", group, err)
		}
		for _, folder := range folders {
			name := group + "/" + folder.Name()
			t.Run(name, func(t *testing.T) { t.Parallel(); test(t, Load(t, name)) })
		}
	}
}

// Load reads a case, such as "lifecycle/truncate".
func Load(t testing.TB, name string) *Case {
	t.Helper()
	c := &Case{Dir: checkout.Data(t, name), Topics: map[string][]Message{}, Stop: stops[name], t: t}
	files, err := os.ReadDir(filepath.Join(c.Dir, "topics"))
	c.must(err)
	for _, file := range files {
		topic, _, _ := strings.Cut(file.Name(), ".jsonl")
		c.Topics[topic] = c.readTopic(filepath.Join(c.Dir, "topics", file.Name()))
	}
	if c.Has("expired") {
		c.must(json.Unmarshal([]byte(c.Text("expired")), &c.Starts))
	}
	return c
}

func (c *Case) readTopic(path string) (messages []Message) {
	file, err := os.Open(path)
	c.must(err)
	defer func() { c.must(file.Close()) }()
	var text io.Reader = bufio.NewReader(file)
	if strings.HasSuffix(path, ".gz") {
		text, err = gzip.NewReader(text)
		c.must(err)
	}
	for lines := json.NewDecoder(text); lines.More(); {
		var line struct {
			Partition  int32
			Key, Value *string
		}
		c.must(lines.Decode(&line))
		messages = append(messages, Message{line.Partition, bytesOf(line.Key), bytesOf(line.Value)})
	}
	return messages
}

func bytesOf(text *string) []byte {
	if text == nil {
		return nil
	}
	return []byte(*text)
}

// Has reports whether the folder has a file.
func (c *Case) Has(name string) bool {
	_, err := os.Stat(filepath.Join(c.Dir, name))
	return err == nil
}

// Text returns the content of one of the folder's files.
func (c *Case) Text(name string) string {
	c.t.Helper()
	text, err := os.ReadFile(filepath.Join(c.Dir, name))
	c.must(err)
	return string(text)
}

// Zone returns the zone that the pipeline needs for the expected results, or "".
func (c *Case) Zone() string {
	if c.Has("expected/daily-totals.csv") {
		return "UTC"
	}
	return ""
}

func (c *Case) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatalf("%s: %v", c.Dir, err)
	}
}
