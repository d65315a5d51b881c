// Package upgrade gives what the released commands have stored to today's, on the broker that TEST_BROKER names. It
// imports nothing of the product.
package upgrade

import (
	"errors"
	"fmt"
	"os"
	"testing"

	"github.com/ordertally/ordertally/internal/testkit/binaries"
	"github.com/ordertally/ordertally/internal/testkit/testbroker"
)

func TestMain(m *testing.M) {
	status := m.Run()
	if err := errors.Join(testbroker.Close(), binaries.Remove()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		status = 1
	}
	os.Exit(status)
}
