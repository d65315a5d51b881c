package postgres

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/ordertally/ordertally/internal/testkit/checkout"
	"github.com/ordertally/ordertally/internal/testkit/child"
	"github.com/ordertally/ordertally/internal/testkit/loopback"
	"github.com/ordertally/ordertally/internal/testkit/poll"
)

const pgBouncerConfig = `[databases]
%s = host=%s port=%s
[pgbouncer]
listen_addr = %s
listen_port = %s
unix_socket_dir =
pool_mode = session
auth_type = scram-sha-256
auth_file = pgbouncer.users
`

// PgBouncer starts the installed PgBouncer in front of the server, in session mode. It asks the superuser for that
// password, and ends with the test. The connection string that is returned has no password.
func (s *Server) PgBouncer(password string) string {
	s.t.Helper()
	program := "/usr/sbin/pgbouncer" // where Debian keeps it, off most users' PATH
	if _, err := os.Stat(program); err != nil {
		program = checkout.Tool(s.t, "pgbouncer")
	}
	addr, err := loopback.Free()
	s.must(err)
	host, port, err := net.SplitHostPort(addr)
	s.must(err)
	for name, content := range map[string]string{
		"pgbouncer.ini":   fmt.Sprintf(pgBouncerConfig, Name, s.Host, s.Port, host, port),
		"pgbouncer.users": fmt.Sprintf("%q %q\n", Name, password),
	} {
		s.must(os.WriteFile(filepath.Join(s.dir, name), []byte(content), 0o644)) //nolint:gosec // it may run as another user
	}
	line := slices.Concat(s.as, []string{program, "pgbouncer.ini"})
	cmd := exec.Command(line[0], line[1:]...)
	cmd.Dir = s.dir
	process, err := child.Start(cmd)
	s.must(err)
	s.t.Cleanup(process.Kill)
	poll.Until(s.t, "PgBouncer", func() error {
		if process.Exited() {
			s.must(errors.New(process.Report()))
		}
		conn, err := net.Dial("tcp", addr)
		if err != nil {
			return err
		}
		return conn.Close()
	})
	return "postgres://" + Name + "@" + addr + "/" + Name + "?sslmode=disable"
}
