package integration

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"github.com/creack/pty"

	"github.com/ordertally/ordertally/internal/testkit/binaries"
	"github.com/ordertally/ordertally/internal/testkit/poll"
)

// terminal is a command that runs in a pseudo-terminal.
type terminal struct {
	t       *testing.T
	command *exec.Cmd
	keys    *os.File

	mu     sync.Mutex
	output []byte // since the last key
}

func startInTerminal(t *testing.T, dir string, args ...string) *terminal {
	t.Helper()
	term := &terminal{t: t, command: exec.CommandContext(t.Context(), filepath.Join(binaries.Dir(t), args[0]), args[1:]...)}
	term.command.Dir, term.command.Env = dir, append(binaries.Env(dir), "TERM=xterm-256color")
	var err error
	if term.keys, err = pty.StartWithSize(term.command, &pty.Winsize{Rows: 40, Cols: 140}); err != nil {
		t.Fatal(err)
	}
	var copying sync.WaitGroup
	copying.Go(func() { _, _ = io.Copy(term, term.keys) }) // it ends with an error when the command does
	t.Cleanup(func() {
		_ = term.keys.Close()
		copying.Wait()
	})
	return term
}

func (term *terminal) Write(p []byte) (int, error) {
	term.mu.Lock()
	defer term.mu.Unlock()
	term.output = append(term.output, p...)
	return len(p), nil
}

// answer waits for some text, and types keys.
func (term *terminal) answer(text, keys string) {
	term.t.Helper()
	poll.Until(term.t, "the terminal shows "+text, func() error {
		term.mu.Lock()
		defer term.mu.Unlock()
		if shown := ansi.Strip(string(term.output)); !strings.Contains(shown, text) {
			return fmt.Errorf("it shows:\n%s", shown)
		} else if keys != "" {
			term.output = nil
		}
		return nil
	})
	if _, err := term.keys.WriteString(keys); err != nil {
		term.t.Fatal(err)
	}
}

const unknownExport = "Nr;Ort;Gewicht;Wert;Wert\n1;Ulm;0,5;99;10,50\n2;Bonn;1,5;99;20\n3;Ulm;2;99;4\n"

func TestATerminalIsAskedAndAnythingElseIsTold(t *testing.T) {
	t.Parallel()
	sh := binaries.NewShell(t)
	if err := os.WriteFile(filepath.Join(sh.Dir, "export.csv"), []byte(unknownExport), 0o600); err != nil {
		t.Fatal(err)
	}
	expectContains(t, "the refusal", sh.Start("ordertally", "run", "export.csv").Expect(exitFailed).Stderr(),
		"Gewicht", "Ulm | Bonn", "34.5", "--column order-id=HEADER", "--column address=HEADER", "--column total=HEADER")

	const enter, down = "\r", "j"
	term := startInTerminal(t, sh.Dir, "ordertally", "run", "export.csv")
	term.answer("Which column holds the order's id?", enter)
	term.answer("Which column holds the address", "/Ort"+enter)
	term.answer("Which column holds the money?", "/34.5"+enter)
	term.answer("What is that amount?", enter)
	term.answer("34.5", "")
	term.answer("Is that right?", down+enter)
	term.answer("Save the mapping as", enter)
	term.answer("3 published", "")
	term.answer("14.50", "")
	if err := term.command.Wait(); err != nil {
		t.Error(err)
	}
	expectContains(t, "the mapping", readFile(t, filepath.Join(sh.Dir, "mapping.yaml")), "total=5", "address=Ort")
	expectContains(t, "the next run", sh.Start("ordertally", "run", "--mapping", "mapping.yaml", "export.csv").Expect(exitDone).Stdout(), "14.50")

	term = startInTerminal(t, sh.Dir, "ingest", "--dry-run", "export.csv")
	term.answer("Which column holds the order's id?", "\x03")
	term.answer("nothing was published", "")
	if err := term.command.Wait(); term.command.ProcessState.ExitCode() != exitFailed {
		t.Errorf("after Ctrl-C: %v", err)
	}
}
