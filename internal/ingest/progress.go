package ingest

import (
	"fmt"
	"io"
	"os"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// progress shows how much of a file has been read, if there is a terminal, and keeps messages clear of the bar.
type progress struct {
	out io.Writer
	bar *progressbar.ProgressBar // nil without a terminal
}

func newProgress(out io.Writer, name string, size int64) progress {
	if file, ok := out.(*os.File); !ok || !term.IsTerminal(int(file.Fd())) {
		return progress{out: out}
	}
	return progress{out, progressbar.NewOptions64(size,
		progressbar.OptionSetWriter(out), progressbar.OptionSetDescription(name), progressbar.OptionSetWidth(20),
		progressbar.OptionShowBytes(true), progressbar.OptionShowCount(), progressbar.OptionClearOnFinish(),
		progressbar.OptionSetSpinnerChangeInterval(0), // or the bar redraws itself from a goroutine
	)}
}

func (p progress) show(position int64) {
	if p.bar != nil {
		_ = p.bar.Set64(position) // fails only if the file has grown, or the terminal is gone
	}
}

func (p progress) clear() {
	if p.bar != nil {
		_ = p.bar.Clear()
	}
}

func (p progress) printf(format string, args ...any) {
	p.clear()
	fmt.Fprintf(p.out, format, args...)
}
