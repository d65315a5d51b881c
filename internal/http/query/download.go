package query

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/ordertally/ordertally/internal/http/server"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/results/files"
	"github.com/ordertally/ordertally/internal/results/view"
	"github.com/ordertally/ordertally/internal/tally"
)

var downloadTypes = map[string]string{
	"csv": "text/csv; charset=utf-8", "jsonl": "application/jsonl", "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}

func (s *handler) download(w http.ResponseWriter, r *http.Request) error {
	if err := refusePeriod(r); err != nil {
		return err
	}
	file := r.PathValue("file")
	name, format, _ := strings.Cut(file, ".")
	if _, err := s.downloadable(s.aggregator.View.Pipeline().Results, name, format); err != nil && file != files.WorkbookName {
		return err // also while the view is loading
	}
	return s.send(w, r, file, downloadTypes[format], func(out io.Writer) error {
		return s.aggregator.View.Read(func(snapshot view.Snapshot) error {
			if snapshot.Rebuilding() { // a file could not say that it is partial
				return problem{http.StatusServiceUnavailable, fmt.Errorf("%w: try again once they are whole", pipeline.ErrRebuilding)}
			}
			if file == files.WorkbookName {
				whole := slices.DeleteFunc(snapshot.Results(), func(result view.Result) bool { return filling(result.Table) })
				return files.ExportWorkbook(r.Context(), out, whole)
			}
			table, err := s.downloadable(snapshot.Tables(), name, format)
			if err != nil {
				return err
			}
			return files.Export(r.Context(), out, files.Format(format), snapshot.Result(table))
		})
	})
}

// downloadable returns the result with a name. It refuses one that is filling, since a file could not say so.
func (s *handler) downloadable(tables []*tally.Table, name, format string) (*tally.Table, error) {
	var names []string
	for _, table := range tables {
		names = append(names, table.Name)
	}
	switch at := slices.Index(names, name); {
	case at < 0 && name == tally.DailyTotals.Name:
		return nil, problem{http.StatusNotFound, s.noDays().error}
	case at < 0 || downloadTypes[format] == "":
		return nil, problem{http.StatusNotFound, fmt.Errorf(
			"the downloads are %s, as .csv, .jsonl or .xlsx, and %s", strings.Join(names, ", "), files.WorkbookName)}
	case filling(tables[at]):
		return nil, problem{http.StatusServiceUnavailable, fmt.Errorf("%s is still being filled from the stored orders: try again once it is whole", name)}
	default:
		return tables[at], nil
	}
}

// send answers with the file that write makes, if there is a place for another download.
func (s *handler) send(w http.ResponseWriter, r *http.Request, file, mediaType string, write func(io.Writer) error) error {
	leave, err := s.downloads.take(r.RemoteAddr)
	if err != nil {
		return err
	}
	defer leave()
	w.Header().Set("Content-Type", mediaType)
	w.Header().Set("Content-Disposition", `attachment; filename="`+file+`"`)
	out := &impatient{w: w, stall: s.DownloadStall, end: time.Now().Add(server.AnswerTimeout)}
	err = write(out)
	if err != nil && out.begun {
		s.log.Info("a download was cut short", "file", file, "error", err)
		panic(http.ErrAbortHandler) // breaks the connection, so that half a file does not look whole
	} else if err != nil {
		w.Header().Del("Content-Disposition")
	}
	return err
}

// impatient fails a write that the client does not take.
type impatient struct {
	w     http.ResponseWriter
	stall time.Duration
	end   time.Time // of the whole answer, since a new deadline replaces the server's
	begun bool
}

func (i *impatient) Write(p []byte) (written int, err error) {
	i.begun = true
	for piece := range slices.Chunk(p, 64<<10) {
		deadline := time.Now().Add(min(i.stall, time.Until(i.end)))
		_ = http.NewResponseController(i.w).SetWriteDeadline(deadline) // a closed connection fails the write too
		n, err := i.w.Write(piece)
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}
