//go:build failpoints

package failpoint

import (
	"os"
	"syscall"
	"time"
)

// Reach kills or freezes the process if the file "failpoint" in its working folder says "kill STEP" or "freeze STEP".
// Removing the file claims it, so only one process does.
func Reach(step string) {
	armed, _ := os.ReadFile("failpoint")
	signal := map[string]syscall.Signal{"kill " + step: syscall.SIGKILL, "freeze " + step: syscall.SIGSTOP}[string(armed)]
	if signal != 0 && os.Remove("failpoint") == nil {
		_ = syscall.Kill(os.Getpid(), signal)
		time.Sleep(50 * time.Millisecond) // the signal may reach another thread first
	}
}
