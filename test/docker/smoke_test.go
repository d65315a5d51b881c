// Package docker tests the compose file and the Dockerfile on a Docker engine.
package docker

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/ordertally/ordertally/internal/testkit/checkout"
	"github.com/ordertally/ordertally/internal/testkit/oracle"
	"github.com/ordertally/ordertally/internal/testkit/poll"
	"github.com/ordertally/ordertally/internal/testkit/workload"
)

// fileAddress has the orders of the loaded file, and no others.
const fileAddress = "西藏自治区"

// user feeds a stack and knows what it should hold.
type user struct {
	*stack
	oracle   *oracle.Oracle
	workload *workload.Generator
}

// TestStack is one story, since each step needs the data of those before it and a stack is slow to start.
func TestStack(t *testing.T) {
	u := user{newStack(t), oracle.New(), workload.New(workload.Config{Seed: workload.Seed(t, 91), IDs: 400, AnyOrder: true})}

	t.Log("it starts empty, on loopback, and not as root")
	u.compose("up", "--wait")
	u.awaitMembers(3)
	if err := oracle.Diff(u.Results("ordertally"), oracle.NewResults()); err != nil {
		t.Fatalf("a new stack: %v", err)
	}
	u.expectConfined()

	t.Log("a file, and orders over HTTP")
	u.loadFile()
	u.post()
	u.mustRequest(http.MethodDelete, u.ingest, "/v1/orders/file-7", "")
	u.oracle.AddOrders(oracle.Order{ID: "file-7", Tombstone: true})
	u.awaitResults()
	u.expectFolderIsTheUsers()

	t.Log("scaling up")
	u.compose("up", "--wait", "--scale", "aggregator=3")
	u.post()
	u.awaitMembers(4)

	t.Log("an aggregator is killed between two loads")
	victim := u.containers("aggregator")[0]
	u.post()
	u.docker("", "kill", victim)
	u.post()
	u.awaitMembers(3)
	u.awaitResults()

	t.Log("down and up, with input that no aggregator has seen")
	u.stop(60, "aggregator", "page")
	u.post()
	u.compose("down")
	if err := os.RemoveAll(u.results); err != nil {
		t.Fatal(err)
	}
	u.compose("--profile", "demo", "up", "--wait")
	u.awaitResults()

	t.Log("the demo is live, and stays apart")
	u.awaitDemo()
	u.awaitResults()
}

func (u user) loadFile() {
	file := "订单编号,总金额,买家实际支付金额,收货地址,订单创建时间,订单付款时间,退款金额\n"
	for i := range 2000 {
		o := oracle.Order{ID: fmt.Sprint("file-", i), Address: fileAddress, Total: fmt.Sprintf("%d.%02d", i, i%100), Paid: "0.1", Refund: "0"}
		file += fmt.Sprintf("%s,%s,%s,%s,2024-03-01 09:12:40,,%s\n", o.ID, o.Total, o.Paid, o.Address, o.Refund)
		u.oracle.AddOrders(o)
	}
	u.docker(file, "compose", "exec", "-T", "ingest", "ingest", "-")
}

// post sends the next orders and items as JSON Lines.
func (u user) post() {
	u.t.Helper()
	var orders, items [][]byte
	for _, o := range u.workload.Orders(1000) {
		orders = append(orders, workload.OrderJSON(o))
		u.oracle.AddOrders(o)
	}
	for _, item := range u.workload.Items(300) {
		items = append(items, workload.ItemJSON(item))
		u.oracle.AddItems(item)
	}
	u.mustRequest(http.MethodPost, u.ingest, "/v1/orders", string(bytes.Join(orders, []byte("\n"))))
	u.mustRequest(http.MethodPost, u.ingest, "/v1/items", string(bytes.Join(items, []byte("\n"))))
}

// awaitResults waits until the files, the topics and the page's port all agree with the oracle.
func (u user) awaitResults() {
	u.t.Helper()
	want := u.oracle.Results()
	poll.Until(u.t, "the result files", func() error {
		got, err := readResults(u.results)
		return errors.Join(err, oracle.Diff(got, want.InRows()))
	})
	poll.Until(u.t, "the result topics", func() error { return oracle.Diff(u.Results("ordertally"), want) })
	poll.Until(u.t, "the page's port", func() error {
		got, err := u.total(u.page, fileAddress)
		if err == nil && got != want.Totals[fileAddress] {
			err = fmt.Errorf("got %+v, want %+v", got, want.Totals[fileAddress])
		}
		return err
	})
	if page := u.mustRequest(http.MethodGet, u.page, "/", ""); !strings.HasPrefix(strings.ToLower(page), "<!doctype html>") {
		u.t.Errorf("/ is not a page: %.200s", page)
	}
}

func (u user) total(addr, address string) (total oracle.Total, err error) {
	answer, err := u.request(http.MethodGet, addr, "/v1/addresses/"+url.PathEscape(address), "")
	if err != nil {
		return total, err
	}
	return total, json.Unmarshal([]byte(answer), &total)
}

func (u user) awaitDemo() {
	u.t.Helper()
	var first int
	poll.Until(u.t, "the demo's files to fill and then grow", func() error {
		got, err := readResults(u.demoResults)
		if first == 0 {
			first = len(got.MaxCosts)
		}
		if err == nil && (len(got.MaxCosts) <= max(first, 700) || len(got.Totals) == 0) {
			err = fmt.Errorf("%d orders with items, at first %d", len(got.MaxCosts), first)
		}
		return err
	})
	for file, column := range map[string]int{"by-payment.csv": 1, "best-sellers.csv": 0} {
		poll.Until(u.t, file, func() error {
			rows, err := readRows(filepath.Join(u.demoResults, file))
			if err == nil && (len(rows) == 0 || rows[0][column] == "(none)") {
				return fmt.Errorf("it has %v", rows)
			}
			return err
		})
	}
	if total, err := u.total(u.demo, "Lisboa"); err != nil || total.Orders == 0 {
		u.t.Errorf("the demo's port gives %+v, %v", total, err)
	}
	if total, mixed := u.Results("demo").Totals[fileAddress]; mixed {
		u.t.Errorf("the demo holds the user's %+v", total)
	}
}

func (u user) expectConfined() {
	u.t.Helper()
	const format = "{{.Config.User}} {{.State.Health.Status}}{{range .NetworkSettings.Ports}}{{range .}} {{.HostIp}}{{end}}{{end}}"
	for service, want := range map[string]string{
		"kafka": "healthy 127.0.0.1", "ingest": "healthy 127.0.0.1", "page": "healthy 127.0.0.1", "aggregator": "healthy",
	} {
		account, got, _ := strings.Cut(strings.TrimRight(u.docker("", "inspect", "--format", format, u.containers(service)[0]), "\n"), " ")
		if name, _, _ := strings.Cut(account, ":"); name == "" || name == "0" || name == "root" || got != want {
			u.t.Errorf("%s runs as %q and is %q, want no root and %q", service, account, got, want)
		}
	}
}

// expectFolderIsTheUsers looks at owners and modes, since a test that runs as root could read and remove anything.
func (u user) expectFolderIsTheUsers() {
	u.t.Helper()
	stat := func(path string) (uint32, os.FileMode) {
		info, err := os.Stat(path)
		if err != nil {
			u.t.Fatal(err)
		}
		return info.Sys().(*syscall.Stat_t).Uid, info.Mode().Perm()
	}
	want, _ := stat(checkout.Path(u.t, "docker-compose.yml"))
	if owner, mode := stat(u.results); owner != want || mode&0o702 != 0o700 {
		u.t.Errorf("the results folder has owner %d and mode %v, want owner %d and no writing by others", owner, mode, want)
	}
	if owner, mode := stat(filepath.Join(u.results, "address-totals.csv")); owner != want && mode&0o004 == 0 {
		u.t.Errorf("a result file has owner %d and mode %v", owner, mode)
	}
}
