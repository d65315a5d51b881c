package aggregating

import (
	"fmt"
	"io"

	"github.com/ordertally/ordertally/internal/aggregator"
	"github.com/ordertally/ordertally/internal/cli"
)

// Report prints what a batch did, and returns cli.ErrRejected if there are new dead letters.
func Report(o aggregator.Outcome, stdout, stderr io.Writer) error {
	fmt.Fprintf(stdout, "%d orders and %d items read: %d replaced, %d deleted, %d stale, %d dead letters\n",
		o.Orders, o.Items, o.Replaced, o.Deleted, o.Stale, o.Dead)
	if o.Joined > 0 {
		fmt.Fprintln(stdout, "Messages read from joined topics:", o.Joined)
	}
	if o.Unmatched > 0 {
		fmt.Fprintln(stdout, "Deletes that matched no order:", o.Unmatched)
	}
	if o.Warning != "" {
		fmt.Fprintln(stderr, "warning:", o.Warning)
	}
	if o.Dead > 0 {
		return cli.ErrRejected
	}
	return nil
}
