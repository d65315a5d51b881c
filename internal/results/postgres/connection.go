package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// startupParameters go in the first message of a connection. PgBouncer refuses a connection that sends most others.
var startupParameters = []string{"application_name", "client_encoding", "options"}

// takeEncryptionMode removes libpq's gssencmode, which pgx would send to the server as a setting.
// As in a libpq built without GSSAPI, prefer means disable, and require is an error.
func takeEncryptionMode(config *pgconn.Config) error {
	mode := cmp.Or(config.RuntimeParams["gssencmode"], os.Getenv("PGGSSENCMODE"), "prefer")
	delete(config.RuntimeParams, "gssencmode")
	switch mode {
	case "disable", "prefer":
		return nil
	case "require":
		return errors.New("gssencmode (or PGGSSENCMODE) is require, but the sink has no GSSAPI encryption: " +
			"encrypt with sslmode=verify-full, and set gssencmode=disable")
	}
	return errors.New("gssencmode (or PGGSSENCMODE) must be disable or prefer")
}

// takeKeepalives removes libpq's keepalive parameters, which pgx would send to the server, and returns a dialer
// that applies them. One that is left out keeps Go's default.
func takeKeepalives(config *pgconn.Config) (*net.Dialer, error) {
	values := map[string]int{}
	for _, name := range []string{"keepalives", "keepalives_idle", "keepalives_interval", "keepalives_count"} {
		text, given := config.RuntimeParams[name]
		if !given {
			continue
		}
		delete(config.RuntimeParams, name)
		n, err := strconv.ParseUint(text, 10, 15)
		if err != nil {
			return nil, fmt.Errorf("%s must be a whole number from 0 to 32767", name)
		}
		values[name] = cmp.Or(int(n), -1) // libpq's zero is Go's negative: off, or the system's default
	}
	dialer := &net.Dialer{Timeout: config.ConnectTimeout}
	if values["keepalives"] < 0 {
		dialer.KeepAlive = -1
		return dialer, nil
	}
	dialer.KeepAliveConfig = net.KeepAliveConfig{
		Enable:   true,
		Idle:     time.Duration(values["keepalives_idle"]) * time.Second,
		Interval: time.Duration(values["keepalives_interval"]) * time.Second,
		Count:    values["keepalives_count"],
	}
	return dialer, nil
}

// setAfterConnecting moves the server's settings from the start of a connection to statements that follow it.
func setAfterConnecting(config *pgconn.Config) {
	settings := map[string]string{}
	for name, value := range config.RuntimeParams {
		if !slices.Contains(startupParameters, name) {
			settings[name] = value
			delete(config.RuntimeParams, name)
		}
	}
	config.AfterConnect = func(ctx context.Context, conn *pgconn.PgConn) error {
		// A pooler with no free connection to the server accepts the login, and holds the first statement back.
		ctx, cancel := context.WithTimeout(ctx, config.ConnectTimeout)
		defer cancel()
		for _, name := range slices.Sorted(maps.Keys(settings)) {
			arguments := [][]byte{[]byte(name), []byte(settings[name])}
			_, err := conn.ExecParams(ctx, "SELECT pg_catalog.set_config($1, $2, false)", arguments, nil, nil, nil).Close()
			if err != nil {
				return fmt.Errorf("set %s: %w", name, err)
			}
		}
		return nil
	}
}
