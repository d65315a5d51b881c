// Package examples runs the programs in examples/ against a pipeline.
package examples

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ordertally/ordertally/internal/testkit/binaries"
	"github.com/ordertally/ordertally/internal/testkit/checkout"
	"github.com/ordertally/ordertally/internal/testkit/child"
	"github.com/ordertally/ordertally/internal/testkit/oracle"
	"github.com/ordertally/ordertally/internal/testkit/testbroker"
	"github.com/ordertally/ordertally/internal/testkit/witness"
)

func TestMain(m *testing.M) {
	status := m.Run()
	if err := errors.Join(testbroker.Close(), binaries.Remove()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		status = 1
	}
	os.Exit(status)
}

// How the consumers print an address with orders in two currencies.
const (
	osloLines = "Oslo\t5\t1\tEUR\nOslo\t700\t1\tJPY\n"
	osloValue = `{"address":"Oslo","orders":2,"currencies":[{"currency":"EUR","total":"5","orders":1,"paid":"0","refund":"0"},` +
		`{"currency":"JPY","total":"700","orders":1,"paid":"0","refund":"0"}]}` + "\n"
)

func TestGo(t *testing.T) {
	t.Parallel()
	try(t, []string{"go", "run", "./examples/go/producer"}, []string{"go", "run", "./examples/go/consumer"},
		osloLines+"上海\t248.6\t1\t\n", oracle.MaxCost{OrderID: "go-1", GoodsID: "kettle", Cost: "222.8"})
}

func TestPython(t *testing.T) {
	t.Parallel()
	python := checkout.Tool(t, checkout.Path(t, ".cache/venv/bin/python")) // make python-env
	try(t, []string{python, "examples/python/producer.py"}, []string{python, "examples/python/consumer.py"},
		osloLines+"上海\t99.9\t1\t\n", oracle.MaxCost{OrderID: "py-1", GoodsID: "teapot", Cost: "99.9"})
}

func TestKcat(t *testing.T) {
	t.Parallel()
	checkout.Tool(t, "kcat")
	try(t, []string{"examples/kcat/produce.sh"}, []string{"examples/kcat/consume.sh"},
		osloValue+`{"address":"浙江省","total":"36.5","orders":1,"paid":"0","refund":"0"}`+"\n", oracle.MaxCost{OrderID: "kcat-1", GoodsID: "tray", Cost: "36.5"})
}

// try runs a producer twice and then a consumer, whose topic also holds a tombstone, an aborted total and Oslo.
func try(t *testing.T, producer, consumer []string, want string, dearest oracle.MaxCost) {
	broker, prefix, shell := testbroker.Addr(t), testbroker.Prefix(), binaries.NewShell(t)
	run := func(command []string) string {
		cmd := exec.Command(command[0], command[1:]...)
		cmd.Dir, cmd.Env = checkout.Path(t, "."), append(child.Environ(), "ORDERTALLY_BROKERS="+broker, "ORDERTALLY_PREFIX="+prefix)
		process, err := child.Run(cmd)
		if err != nil {
			t.Fatal(err)
		}
		return process.Stdout()
	}
	catchUp := func() {
		shell.Start("aggregator", "--brokers", broker, "--prefix", prefix, "--partitions", "3", "--until-caught-up").Expect(0)
	}
	w := witness.New(t, broker)
	catchUp()
	for _, value := range [][]byte{[]byte(`{"orderId":"gone","total":1,"address":"gone"}`), nil} {
		w.Producer().Send(prefix+".orders", []witness.Message{{Key: []byte("gone"), Value: value}})
		catchUp()
	}
	w.Producer().Send(prefix+".orders", []witness.Message{
		{Key: []byte("euros"), Value: []byte(`{"orderId":"euros","total":5,"address":"Oslo","currency":"EUR"}`)},
		{Key: []byte("yen"), Value: []byte(`{"orderId":"yen","total":700,"address":"Oslo","currency":"JPY"}`)},
	})
	aborted := w.Producer(kgo.TransactionalID(prefix + ".aborted"))
	aborted.Begin()
	aborted.Send(prefix+".address-totals", []witness.Message{{Key: []byte("x"), Value: []byte(`{"address":"x","total":"1","orders":1,"paid":"0","refund":"0"}`)}})
	aborted.End(kgo.TryAbort)

	run(producer)
	run(producer)
	catchUp()
	if got := run(consumer); got != want {
		t.Errorf("the consumer printed %q, want %q", got, want)
	}
	if got := w.Results(prefix).MaxCosts; len(got) != 1 || got[dearest.OrderID] != dearest {
		t.Errorf("max costs are %v, want only %v", got, dearest)
	}
}
