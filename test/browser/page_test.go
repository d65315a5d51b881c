package browser

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/ordertally/ordertally/internal/testkit/binaries"
	"github.com/ordertally/ordertally/internal/testkit/poll"
	"github.com/ordertally/ordertally/internal/testkit/witness"
)

func TestMain(m *testing.M) {
	status := m.Run()
	if err := binaries.Remove(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		status = 1
	}
	os.Exit(status)
}

// TestPage shares one browser, and one server within each group. A group's steps build on each other's orders.
func TestPage(t *testing.T) {
	browser := launch(t)
	t.Run("plain", func(t *testing.T) {
		s := serve(t, browser, "--http-token-file", "token")
		t.Run("sign in and out", s.signInAndOut)
		t.Run("first steps", s.firstSteps)
		t.Run("first steps beside an aggregator", s.besideAnAggregator)
		t.Run("text and amounts", s.textAndAmounts)
		t.Run("a failing card", s.failingCard)
		t.Run("dead letters", s.deadLetters)
	})
	t.Run("currencies without daily totals", func(t *testing.T) { serve(t, browser).threeCurrencies(t) })
	t.Run("an export and its bad rows", func(t *testing.T) { serve(t, browser).loadAndMend(t) })
	t.Run("a source", func(t *testing.T) {
		serve(t, browser, "--source", "source.yaml", "--orders-topic", "shop").underASource(t)
	})
	t.Run("days for a stored folder", func(t *testing.T) { daysForAFolder(t, browser) })
	t.Run("tallies", func(t *testing.T) { ownTallies(t, browser) })
	t.Run("daily", func(t *testing.T) {
		s := serve(t, browser, "--daily", "Asia/Shanghai")
		s.stock()
		t.Run("search", s.search)
		t.Run("periods and currencies", s.periods)
		t.Run("phone", s.onAPhone)
		t.Run("pages", s.pages)
		t.Run("address and order", s.addressAndOrder)
		t.Run("focus", s.focus)
		t.Run("held up", s.heldUp)
		t.Run("frozen", s.frozen)
	})
}

const token = "sesame"

type server struct {
	*binaries.Command
	browser     context.Context
	shell       *binaries.Shell
	broker, url string
	producer    *witness.Producer
}

func serve(t *testing.T, browser context.Context, flags ...string) server {
	s := server{browser: browser, shell: binaries.NewShell(t)}
	s.write(t, "token", token+"\n")
	s.write(t, "tallies.yaml", tallies)
	s.write(t, "source.yaml", "orders:\n  fields: {order-id: id, total: sum, address: town}\n")
	s.Command = s.shell.Start("ordertally", append([]string{"serve", "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0", "--partitions", "2"}, flags...)...)
	s.broker, s.url = s.printed(t, `Kafka: (\S+)\n`), s.printed(t, `Page: (\S+)\n`)
	s.producer = witness.New(t, s.broker).Producer()
	return s
}

func (s server) printed(t *testing.T, pattern string) string {
	var found []string
	poll.Until(t, pattern, func() error {
		s.MustBeRunning()
		if found = regexp.MustCompile(pattern).FindStringSubmatch(s.Stdout()); found == nil {
			return errors.New("not printed")
		}
		return nil
	})
	return found[1]
}

func (s server) write(t *testing.T, name, content string) {
	if err := os.WriteFile(filepath.Join(s.shell.Dir, name), []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

func messages(values ...string) (all []witness.Message) {
	for _, value := range values {
		all = append(all, witness.Message{Value: []byte(value)})
	}
	return all
}

func (s server) send(input string, values ...string) {
	s.producer.Send("ordertally."+input, messages(values...))
}

func (s server) remove(id string) {
	s.producer.Send("ordertally.orders", []witness.Message{{Key: []byte(id)}})
}
