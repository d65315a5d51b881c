// Package connect runs a database and a standalone Kafka Connect worker with Debezium, from the jars that
// `make kafka-libs` and `make connect-libs` fetch.
package connect

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ordertally/ordertally/internal/testkit/checkout"
	"github.com/ordertally/ordertally/internal/testkit/child"
	"github.com/ordertally/ordertally/internal/testkit/loopback"
	"github.com/ordertally/ordertally/internal/testkit/poll"
)

// Offsets are saved only when the connector stops, so that a test knows what a kill makes it send again.
// The producer learns of new partitions within a second, where by default it takes five minutes.
const workerProperties = `bootstrap.servers=%s
listeners=http://%s
plugin.path=%s
plugin.discovery=service_load
key.converter=org.apache.kafka.connect.json.JsonConverter
value.converter=org.apache.kafka.connect.json.JsonConverter
offset.storage.file.filename=offsets
offset.flush.interval.ms=3600000
offset.flush.timeout.ms=60000
task.shutdown.graceful.timeout.ms=60000
producer.metadata.max.age.ms=1000
`

const connectorName = "shop"

// Worker runs one connector. It fails its test on any error, and its methods are not for concurrent use.
type Worker struct {
	t         testing.TB
	db        Database
	dir, addr string
	process   *child.Process
}

// New starts a worker that sends all the tables of a database to topics with that prefix. The settings are further
// properties of the connector, and cannot change its database. The worker ends with the test.
func New(t testing.TB, broker, prefix string, db Database, settings string) *Worker {
	t.Helper()
	w := &Worker{t: t, db: db, dir: t.TempDir()}
	plugins := checkout.Path(t, ".cache/debezium/"+db.plugin)
	_, err := os.Stat(plugins)
	if err != nil {
		t.Fatalf("no Debezium jars; run `make connect-libs`: %v", err)
	}
	w.addr, err = loopback.Free()
	w.must(err)
	connector := fmt.Appendf(nil, "%s\n%sname=%s\ntopic.prefix=%s\n", settings, db.properties, connectorName, prefix)
	w.must(os.WriteFile(filepath.Join(w.dir, "connector.properties"), connector, 0o600))
	w.must(os.WriteFile(filepath.Join(w.dir, "worker.properties"), fmt.Appendf(nil, workerProperties, broker, w.addr, plugins), 0o600))
	t.Cleanup(func() {
		if w.Kill(); t.Failed() && w.process != nil {
			t.Log(w.process.Report())
		}
	})
	w.Start()
	return w
}

// Start starts a killed worker from the offsets that it had saved, and waits until it streams.
func (w *Worker) Start() {
	w.t.Helper()
	cmd := exec.Command("java", "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData", "-Djava.io.tmpdir="+w.dir,
		"-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-Dorg.slf4j.simpleLogger.log.io.debezium=info",
		"-cp", checkout.Path(w.t, ".cache/kafka/libs/*"),
		"org.apache.kafka.connect.cli.ConnectStandalone", "worker.properties", "connector.properties")
	cmd.Dir = w.dir
	var err error
	w.process, err = child.Start(cmd)
	w.must(err)
	w.awaitStreaming(0)
}

// Kill ends the worker with SIGKILL.
func (w *Worker) Kill() {
	if w.process != nil {
		w.process.Kill()
	}
}

// Stop stops the connector in good order, which saves its offsets.
func (w *Worker) Stop() {
	w.t.Helper()
	w.request(http.MethodPut, "stop", "")
	w.request(http.MethodGet, "status", `"tasks":[]`)
}

// Forget makes a stopped connector lose its place, so that it takes a new snapshot when it resumes.
func (w *Worker) Forget() {
	w.t.Helper()
	w.request(http.MethodDelete, "offsets", "")
	w.must(os.RemoveAll(filepath.Join(w.dir, historyFile)))
	w.db.forget()
}

// Resume starts a stopped connector, and waits until it streams.
func (w *Worker) Resume() {
	w.t.Helper()
	logged := len(w.process.Stderr())
	w.request(http.MethodPut, "resume", "")
	w.awaitStreaming(logged)
}

// awaitStreaming looks only at what the worker has logged from a byte on. A JVM can take minutes to start on a busy
// machine, so only a log that stands still counts as a hang.
func (w *Worker) awaitStreaming(from int) {
	w.t.Helper()
	for log := ""; !strings.Contains(log, w.db.streaming); {
		poll.Until(w.t, "Debezium to stream", func() error {
			before := log
			if log = w.process.Stderr()[from:]; w.process.Exited() || strings.Contains(log, "Task threw an uncaught") {
				w.must(errors.New("the connector has failed"))
			}
			if log == before {
				return errors.New("it logs nothing more")
			}
			return nil
		})
	}
}

// request calls one of the connector's REST routes, until that succeeds with an answer that contains want.
func (w *Worker) request(method, route, want string) {
	w.t.Helper()
	request, err := http.NewRequestWithContext(w.t.Context(), method, "http://"+w.addr+"/connectors/"+connectorName+"/"+route, nil)
	w.must(err)
	poll.Until(w.t, method+" "+route, func() error {
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return err
		}
		body, err := io.ReadAll(response.Body)
		if response.StatusCode >= http.StatusMultipleChoices || !strings.Contains(string(body), want) {
			err = fmt.Errorf("%s: %s", response.Status, body)
		}
		return errors.Join(err, response.Body.Close())
	})
}

func (w *Worker) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatalf("Kafka Connect: %v", err)
	}
}
