package backup_test

import (
	"testing"

	"github.com/ordertally/ordertally/internal/lifecycle"
)

// A backup may go on from the checkpoint of the very step that read a truncate, before any shard has received its report.
func TestATruncateIsSavedAsSoonAsItIsRead(t *testing.T) {
	var reader lifecycle.State
	_, err := reader.Read(&lifecycle.Message{Topic: "orders", Event: lifecycle.Truncate, Position: lifecycle.Position{Log: []byte{2}}})
	must(t, err)
	restored := lifecycle.Merge([]lifecycle.State{{}, reader}).For(0, 2)
	if !restored.Removed("orders", &lifecycle.Position{Log: []byte{1}}) {
		t.Error("a row from before the truncate counts after the restore")
	}
}
