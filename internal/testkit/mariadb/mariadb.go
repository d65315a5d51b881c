// Package mariadb runs the installed MariaDB for one test, on loopback and with a binary log of whole rows.
package mariadb

import (
	"encoding/csv"
	"errors"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ordertally/ordertally/internal/testkit/checkout"
	"github.com/ordertally/ordertally/internal/testkit/child"
	"github.com/ordertally/ordertally/internal/testkit/loopback"
	"github.com/ordertally/ordertally/internal/testkit/poll"
)

// Name is that of the database. Its text is compared byte by byte.
const Name = "shop"

// Server is one server. It fails its test on any error.
type Server struct {
	Host, Port string

	t      testing.TB
	client string
}

// New creates a server and starts it. It ends with the test, which is skipped if MariaDB is not installed.
func New(t testing.TB) *Server {
	t.Helper()
	s := &Server{t: t, client: checkout.Tool(t, "mariadb")}
	addr, err := loopback.Free()
	s.must(err)
	s.Host, s.Port, err = net.SplitHostPort(addr)
	s.must(err)
	owner, err := user.Current()
	s.must(err)
	dir, err := os.MkdirTemp("", "ordertally-mariadb-") // t.TempDir is too long for a socket's path
	s.must(err)
	t.Cleanup(func() { s.must(os.RemoveAll(dir)) })

	common := []string{"--no-defaults", "--user=" + owner.Username, "--datadir=" + dir, "--skip-name-resolve",
		"--innodb-log-file-size=8M", "--innodb-flush-log-at-trx-commit=0"}
	_, err = child.Run(exec.Command(checkout.Tool(t, "mariadb-install-db"),
		slices.Concat(common, []string{"--auth-root-authentication-method=normal", "--skip-test-db"})...))
	s.must(err)
	process, err := child.Start(exec.Command(serverProgram(t), slices.Concat(common, []string{
		"--bind-address=" + s.Host, "--port=" + s.Port, "--socket=" + filepath.Join(dir, "socket"),
		"--server-id=1", "--log-bin=binlog", "--binlog-format=ROW", "--binlog-row-image=FULL",
	})...))
	s.must(err)
	t.Cleanup(process.Kill)
	poll.Until(t, "MariaDB", func() error {
		if process.Exited() {
			s.must(errors.New(process.Report()))
		}
		_, err := s.run("create database " + Name + " character set utf8mb4 collate utf8mb4_bin")
		return err
	})
	return s
}

// serverProgram also looks where Debian keeps the server, off most users' PATH.
func serverProgram(t testing.TB) string {
	t.Helper()
	if path, err := exec.LookPath("/usr/sbin/mariadbd"); err == nil {
		return path
	}
	return checkout.Tool(t, "mariadbd")
}

// SQL runs statements, each in a transaction of its own unless they say otherwise, and returns their rows as CSV.
// No value may hold a tab or a line break.
func (s *Server) SQL(statements string) string {
	s.t.Helper()
	lines, err := s.run("use " + Name + ";\n" + statements)
	s.must(err)
	var rows [][]string
	for line := range strings.Lines(lines) {
		rows = append(rows, strings.Split(strings.TrimSuffix(line, "\n"), "\t"))
	}
	var text strings.Builder
	s.must(csv.NewWriter(&text).WriteAll(rows))
	return text.String()
}

func (s *Server) run(statements string) (string, error) {
	cmd := exec.Command(s.client, "--no-defaults", "--protocol=tcp", "--host="+s.Host, "--port="+s.Port, "--user=root",
		"--default-character-set=utf8mb4", "--batch", "--raw", "--skip-column-names")
	cmd.Stdin = strings.NewReader(statements)
	p, err := child.Run(cmd)
	if err != nil {
		return "", err
	}
	return p.Stdout(), nil
}

func (s *Server) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatalf("MariaDB: %v", err)
	}
}
