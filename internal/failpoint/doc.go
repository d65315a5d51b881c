// Package failpoint names the steps at which the fault suite stops a process. Without the failpoints build tag it
// does nothing.
package failpoint
