package postgres

import (
	"fmt"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

func TestTheURLOverrulesTheDefaultsButNotTheEncoding(t *testing.T) {
	config, err := ParseURL("postgres://u@127.0.0.1/d?work_mem=1MB&client_encoding=LATIN1")
	must(t, err)
	if got := config.RuntimeParams; got["work_mem"] != "1MB" || got["jit"] != "off" || got["client_encoding"] != "UTF8" {
		t.Errorf("the session has %v", got)
	}
}

func TestOnlyFailuresThatNeedAPersonArePermanent(t *testing.T) {
	for code, want := range map[string]bool{
		"28P01": true,  // a wrong password
		"42501": true,  // a missing right
		"42P01": false, // a dropped table
		"57P01": false, // a shutdown
		"53100": false, // a full disk
	} {
		if got := permanent(fmt.Errorf("table t: %w", &pgconn.PgError{Code: code})); got != want {
			t.Errorf("%s: permanent is %v", code, got)
		}
	}
}
