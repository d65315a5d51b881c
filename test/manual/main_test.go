// Package manual tests the manual: its guides run, its links resolve, and its page of flags is current. It imports
// nothing of the product.
package manual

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
