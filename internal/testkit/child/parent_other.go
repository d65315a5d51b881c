//go:build !linux

package child

import "os/exec"

// dieWithParent has no counterpart outside Linux: there, a test process that
// crashes before its cleanups leaves its children behind.
func dieWithParent(*exec.Cmd) {}
