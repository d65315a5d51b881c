package postgres

import (
	"fmt"
	"maps"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

func TestTheStartOfAConnectionHoldsOnlyWhatAPoolerTakes(t *testing.T) {
	t.Setenv("PGOPTIONS", "")
	config, err := ParseURL("postgres://u@127.0.0.1/d?work_mem=1MB&client_encoding=LATIN1&application_name=a&keepalives=1&gssencmode=prefer")
	must(t, err)
	if want := map[string]string{"application_name": "a", "client_encoding": "UTF8"}; !maps.Equal(config.RuntimeParams, want) {
		t.Errorf("a connection starts with %v", config.RuntimeParams)
	}
}

func TestKeepalivesMeanWhatTheyDoInLibpq(t *testing.T) {
	dialer, err := takeKeepalives(&pgconn.Config{RuntimeParams: map[string]string{"keepalives_idle": "30", "keepalives_count": "0"}})
	must(t, err)
	if want := (net.KeepAliveConfig{Enable: true, Idle: 30 * time.Second, Count: -1}); dialer.KeepAliveConfig != want {
		t.Errorf("got %+v, want %+v", dialer.KeepAliveConfig, want)
	}
	dialer, err = takeKeepalives(&pgconn.Config{RuntimeParams: map[string]string{"keepalives": "0", "keepalives_idle": "30"}})
	must(t, err)
	if dialer.KeepAlive >= 0 || dialer.KeepAliveConfig.Enable {
		t.Errorf("keepalives=0 leaves them on: %+v", dialer)
	}
}

func TestRefusesParametersThatItCannotHonour(t *testing.T) {
	t.Setenv("PGGSSENCMODE", "require")
	for query, want := range map[string]string{
		"":                                       "no GSSAPI encryption",
		"gssencmode=require":                     "no GSSAPI encryption",
		"gssencmode=yes":                         "must be disable or prefer",
		"gssencmode=disable&keepalives_idle=30s": "keepalives_idle must be a whole number",
	} {
		_, err := ParseURL("postgres://u:s3cret@127.0.0.1/d?" + query)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s: got %v, want %q", query, err, want)
		}
	}
}

func TestOnlyFailuresThatNeedAPersonArePermanent(t *testing.T) {
	for code, want := range map[string]bool{
		"28P01": true,  // a wrong password
		"42501": true,  // a missing right
		"42P01": false, // a dropped table
		"57P01": false, // a shutdown
		"53100": false, // a full disk
		"08P01": false, // a pooler that cannot reach the server
	} {
		if got := permanent(fmt.Errorf("table t: %w", &pgconn.PgError{Code: code})); got != want {
			t.Errorf("%s: permanent is %v", code, got)
		}
	}
}
