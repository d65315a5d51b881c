package manual

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/ordertally/ordertally/internal/testkit/binaries"
	"github.com/ordertally/ordertally/internal/testkit/checkout"
	"github.com/ordertally/ordertally/internal/testkit/loopback"
	"github.com/ordertally/ordertally/internal/testkit/poll"
	"github.com/ordertally/ordertally/internal/testkit/testbroker"
)

var (
	localAddress = regexp.MustCompile(`127\.0\.0\.1:\d+`)
	exportLine   = regexp.MustCompile(`(?m)^export .*\n`)
	serverLine   = regexp.MustCompile(`(?m)^(.*) &\n`)
	exitComment  = regexp.MustCompile(`# exits with (\d+)`)
	toolLine     = regexp.MustCompile(`(?m)^(curl|kcat|openssl) `)
)

// step is a block of commands, and the part of their output that the guide shows.
type step struct {
	block
	output string
}

// reader follows a guide in a folder of its own, with a broker of its own.
type reader struct {
	t         *testing.T
	shell     *binaries.Shell
	broker    string
	addresses map[string]string // ours, by the guide's
	exports   string            // the export lines of the steps so far
	servers   []*binaries.Command
}

func newReader(t *testing.T) *reader {
	r := &reader{t: t, shell: binaries.NewShell(t), broker: testbroker.Private(t, "")}
	r.addresses = map[string]string{"127.0.0.1:9092": r.broker}
	// A guide that forgets to name its broker fails, and does not reach the default one.
	r.shell.Vars = []string{"PATH=" + binaries.Dir(t) + ":" + os.Getenv("PATH"), "ORDERTALLY_BROKERS=" + loopback.Refusing(t), "no_proxy=*"}
	r.link("samples")
	r.link("examples")
	return r
}

// link makes a file of the checkout appear in the reader's folder.
func (r *reader) link(name string) {
	r.must(os.Symlink(checkout.Path(r.t, name), filepath.Join(r.shell.Dir, filepath.Base(name))))
}

// address returns the one that stands for an address of the guide.
func (r *reader) address(written string) string {
	if r.addresses[written] == "" {
		free, err := loopback.Free()
		r.must(err)
		r.addresses[written] = free
	}
	return r.addresses[written]
}

// follow runs a step. Its lines that end with & start last, and run until the test ends. Once there are such servers, a
// step is repeated until it works, since a person would not be as quick as a test.
func (r *reader) follow(s step) {
	for _, tool := range toolLine.FindAllStringSubmatch(s.text, -1) {
		checkout.Tool(r.t, tool[1])
	}
	script := localAddress.ReplaceAllStringFunc(s.text, r.address)
	attempt := func() error { return r.run(serverLine.ReplaceAllString(script, ""), s.output) }
	err := attempt()
	if err != nil && len(r.servers) > 0 {
		err = poll.Wait(attempt)
	}
	if err != nil {
		r.t.Fatalf("the block at line %d: %v", s.line, err)
	}
	r.exports += strings.Join(exportLine.FindAllString(script, -1), "")
	for _, server := range serverLine.FindAllStringSubmatch(script, -1) {
		r.servers = append(r.servers, r.start("exec "+server[1]))
	}
}

func (r *reader) start(script string) *binaries.Command {
	// Without this function, curl would take an HTTP error for success.
	const strictCurl = "curl() { command curl --fail \"$@\"; }\n"
	return r.shell.StartFrom("/bin", "sh", "-ec", strictCurl+r.exports+script)
}

// run expects status 0, or the one that a comment names, and each shown line in the output. An ellipsis stands for
// what the guide leaves out.
func (r *reader) run(script, shown string) error {
	want := 0
	if match := exitComment.FindStringSubmatch(script); match != nil {
		want, _ = strconv.Atoi(match[1]) // it is all digits
	}
	command := r.start(script)
	status, err := command.Wait()
	r.must(err)
	for _, server := range r.servers {
		server.MustBeRunning()
	}
	if status != want {
		return fmt.Errorf("exit status %d, want %d", status, want)
	}
	output := squeeze(command.Stdout() + "\n" + command.Stderr())
	for _, part := range strings.FieldsFunc(shown, func(c rune) bool { return c == '\n' || c == '…' }) {
		if !strings.Contains(output, squeeze(part)) {
			return fmt.Errorf("the output lacks %q", part)
		}
	}
	return nil
}

func squeeze(text string) string { return strings.Join(strings.Fields(text), " ") }

func (r *reader) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}
