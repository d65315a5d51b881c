package postgres

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/ordertally/ordertally/internal/kafka"
)

// MaxSchemaBytes is where PostgreSQL would cut a name, so that two could become one.
const MaxSchemaBytes = 63

var (
	password = regexp.MustCompile(`(?i)://[^@/]*:.*@|password\s*=`)
	// With a bare @, / or ? in a password, a part of it would be taken for a host or a database, and errors name those.
	ambiguous = regexp.MustCompile(`://.*[@/?#].*@`)
	// PgBouncer gives all its errors one code, so only the text tells these from a server that is away.
	poolerRefusal = regexp.MustCompile(`authentication failed|^no such (database|user)|^unsupported startup parameter`)
)

// sessionDefaults hold unless the URL says otherwise. The timeouts free the lock of a sink that is frozen or cut off.
var sessionDefaults = map[string]string{
	"application_name": "ordertally-sink", "work_mem": "64MB", "jit": "off",
	"idle_session_timeout": "60s", "idle_in_transaction_session_timeout": "60s",
}

// HasPassword reports whether a connection string holds a password.
func HasPassword(address string) bool {
	plain, _ := url.PathUnescape(address) // a bad escape is refused by ParseURL
	return password.MatchString(address) || strings.Contains(plain, "password=")
}

// ParseURL reads a connection URL, with libpq's variables and password file. Its errors never hold a password.
func ParseURL(address string) (*pgx.ConnConfig, error) {
	if !strings.HasPrefix(address, "postgres://") && !strings.HasPrefix(address, "postgresql://") || ambiguous.MatchString(address) {
		return nil, errors.New("it is not a URL such as postgres://USER@HOST:5432/DATABASE, with any other @, / or ? percent-encoded")
	}
	config, err := pgx.ParseConfig(address)
	if err != nil && HasPassword(address) {
		return nil, errors.New("the URL cannot be read: to be told why, move its password to PGPASSWORD")
	} else if err != nil {
		return nil, err
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, 10*time.Second)
	for name, value := range sessionDefaults {
		config.RuntimeParams[name] = cmp.Or(config.RuntimeParams[name], value)
	}
	config.RuntimeParams["client_encoding"] = "UTF8"
	if err := takeEncryptionMode(&config.Config); err != nil {
		return nil, err
	}
	dialer, err := takeKeepalives(&config.Config)
	if err != nil {
		return nil, err
	}
	config.DialFunc = dialer.DialContext
	setAfterConnecting(&config.Config)
	return config, nil
}

// refusal is a failure that comes again until a person changes something.
type refusal struct{ error }

func refusef(format string, args ...any) error { return refusal{fmt.Errorf(format, args...)} }

func permanent(err error) bool {
	if answer, ok := errors.AsType[*pgconn.PgError](err); ok {
		switch answer.Code[:min(2, len(answer.Code))] {
		case "0A", "22", "23", "28", "3D", "42", "54": // unsupported, data, constraint, login, no such database, rights or syntax, limit
			return answer.Code != "42P01" // a dropped table is created again
		case "08":
			return poolerRefusal.MatchString(answer.Message)
		}
	}
	_, refused := errors.AsType[refusal](err)
	return refused || kafka.Denied(err)
}
