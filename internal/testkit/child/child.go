// Package child runs processes whose output is captured and which do not outlive the test process.
package child

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/ordertally/ordertally/internal/testkit/poll"
)

// Process is a started command.
type Process struct {
	cmd            *exec.Cmd
	stdout, stderr buffer
	done           chan struct{}
	elapsed        time.Duration // set before done is closed
}

// Environ returns the environment without the developer's own ORDERTALLY_* settings.
func Environ() []string {
	return slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "ORDERTALLY_") })
}

// Start starts cmd, taking over its output. The caller must end with Wait or Kill.
func Start(cmd *exec.Cmd) (*Process, error) {
	p := &Process{cmd: cmd, done: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = &p.stdout, &p.stderr
	if cmd.Env == nil {
		cmd.Env = Environ()
	}
	dieWithParent(cmd)

	started := make(chan error)
	go func() {
		defer close(p.done)
		// Linux signals the child when the thread that started it ends, so that thread is kept.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		began := time.Now()
		err := cmd.Start()
		started <- err
		if err == nil {
			_ = cmd.Wait() // the outcome is in cmd.ProcessState
			p.elapsed = time.Since(began)
		}
	}()
	if err := <-started; err != nil {
		return nil, fmt.Errorf("start %s: %w", cmd.Path, err)
	}
	return p, nil
}

// Run runs cmd to its end. Any exit status but 0 is an error that carries the output.
func Run(cmd *exec.Cmd) (*Process, error) {
	p, err := Start(cmd)
	if err != nil {
		return nil, err
	}
	status, err := p.Wait()
	if err != nil {
		return nil, fmt.Errorf("%w\n%s", err, p.Report())
	}
	if status != 0 {
		return nil, errors.New(p.Report())
	}
	return p, nil
}

// Wait returns the exit status, which is -1 after a fatal signal. A process
// that outlasts poll.Patience is killed.
func (p *Process) Wait() (int, error) {
	select {
	case <-p.done:
		return p.cmd.ProcessState.ExitCode(), nil
	case <-time.After(poll.Patience):
		p.Abort()
		return -1, fmt.Errorf("%s was still running after %v", p.cmd.Path, poll.Patience)
	}
}

// Signal sends sig and returns at once.
func (p *Process) Signal(sig os.Signal) error {
	if err := p.cmd.Process.Signal(sig); err != nil {
		return fmt.Errorf("send %q to %s: %w", sig, p.cmd.Path, err)
	}
	return nil
}

// Kill sends SIGKILL, unless the process has ended, and waits for its end.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill()
	<-p.done
}

// Abort is Kill after a SIGQUIT, on which Go and Java programs print where they are stuck.
func (p *Process) Abort() {
	_ = p.cmd.Process.Signal(syscall.SIGQUIT)
	select {
	case <-p.done:
	case <-time.After(2 * time.Second):
		p.Kill()
	}
}

// Exited reports whether the process has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// Elapsed waits for the process to end and returns how long it ran.
func (p *Process) Elapsed() time.Duration {
	<-p.done
	return p.elapsed
}

// Stdout returns the standard output so far.
func (p *Process) Stdout() string { return p.stdout.String() }

// Stderr returns the standard error so far.
func (p *Process) Stderr() string { return p.stderr.String() }

// Report describes the command, its state and its output, for a failed test.
func (p *Process) Report() string {
	state := "running"
	if p.Exited() {
		state = p.cmd.ProcessState.String()
	}
	return fmt.Sprintf("$ %s (%s)\n[stdout]\n%s[stderr]\n%s", p.cmd, state, shorten(p.Stdout()), shorten(p.Stderr()))
}

func shorten(s string) string {
	const keep = 16 << 10
	if len(s) <= 2*keep {
		return s
	}
	return fmt.Sprintf("%s\n[%d bytes left out]\n%s", s[:keep], len(s)-2*keep, s[len(s)-keep:])
}

// buffer can be read while the process writes to it.
type buffer struct {
	mu  sync.Mutex
	buf bytes.Buffer
}

func (b *buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.Write(p)
}

func (b *buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.String()
}

// Pid returns the process id.
func (p *Process) Pid() int { return p.cmd.Process.Pid }
