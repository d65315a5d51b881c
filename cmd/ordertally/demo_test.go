package main

import (
	"strings"
	"testing"

	"github.com/ordertally/ordertally/internal/testkit/loopback"
)

func TestDemoRefusesBeforeItConnects(t *testing.T) {
	for _, c := range []struct {
		command demoCommand
		want    string
	}{
		{demoCommand{Prefix: "ordertally"}, "would mix invented orders with real ones"},
		{demoCommand{Prefix: ""}, "would mix invented orders with real ones"},
		{demoCommand{Prefix: "demo", Rate: -1}, "--rate must be"},
	} {
		c.command.Brokers = []string{loopback.Refusing(t)}
		if err := c.command.Run(t.Context()); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v, want %q", c.command, err, c.want)
		}
	}
}
