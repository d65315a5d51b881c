package postgres

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/ops/status"
)

const (
	statusName = "sink_status"
	// statusInterval is how often the sink asks Kafka how the pipeline stands, and statusLimit how long it waits.
	statusInterval = 2 * time.Second
	statusLimit    = 10 * time.Second
)

func (d *database) statusTable() string { return pgx.Identifier{d.schema, statusName}.Sanitize() }

func (d *database) prepareStatus(ctx context.Context) error {
	var exists bool
	err := d.conn.QueryRow(ctx, "SELECT to_regclass($1) IS NOT NULL", d.statusTable()).Scan(&exists)
	if err == nil && !exists {
		_, err = d.conn.Exec(ctx, "CREATE TABLE "+d.statusTable()+` (prefix text PRIMARY KEY, catching_up boolean NOT NULL,
			stopped boolean NOT NULL, whole_up_to timestamptz, open_dead_letters bigint, warnings text[] NOT NULL, updated_at timestamptz NOT NULL)`)
	}
	if err != nil {
		return fmt.Errorf("table %s: %w", d.statusTable(), err)
	}
	return nil
}

// writeStatus replaces the row of the status table. A standing with no time keeps the row's. The caller holds the mutex.
func (d *database) writeStatus(ctx context.Context, s status.Standing) error {
	var wholeUpTo *time.Time
	if !s.WholeUpTo.IsZero() {
		wholeUpTo = &s.WholeUpTo
	}
	warnings := []string{}
	for _, warning := range s.Warnings {
		warnings = append(warnings, strings.ReplaceAll(strings.ToValidUTF8(warning, "?"), "\x00", `\0`))
	}
	_, err := d.conn.Exec(ctx, "INSERT INTO "+d.statusTable()+` AS stored VALUES ($1, $2, $3, $4, $5, $6, now())
		ON CONFLICT (prefix) DO UPDATE SET catching_up = $2, stopped = $3, whole_up_to = coalesce($4, stored.whole_up_to),
		open_dead_letters = $5, warnings = $6, updated_at = now()`, d.prefix, s.CatchingUp, s.Stopped, wholeUpTo, s.OpenDeadLetters, warnings)
	if err != nil {
		return fmt.Errorf("table %s: %w", d.statusTable(), err)
	}
	d.standing, d.changed = s.After(d.standing), false
	return nil
}

// report writes a standing if it says something new. Otherwise it only keeps an idle connection, and so the lock.
func (d *database) report(ctx context.Context, s status.Standing) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if s.Outdates(d.standing) || d.changed && s.WholeUpTo.After(d.standing.WholeUpTo) {
		return d.writeStatus(ctx, s)
	}
	return d.conn.Ping(ctx)
}

// keepStatus keeps the status table until the context ends. It begins with a standing that has just been read.
func (s *Sink) keepStatus(ctx context.Context, db *database, watcher *status.Watcher, now status.Standing) error {
	// A standing's time is that of the result topics. It holds for the tables once they have all that those had then.
	var confirmed time.Time
	claimed, claimedAt := now.WholeUpTo, time.Now()
	for {
		if err := kafka.Sleep(ctx, statusInterval); err != nil {
			return err
		}
		asOf, loaded := s.asOf()
		if loaded && asOf.After(claimedAt) {
			confirmed, claimed = claimed, time.Time{}
		}
		bounded, cancel := context.WithTimeout(ctx, statusLimit)
		if next, err := watcher.Standing(bounded); err == nil { // the tables' readers report Kafka's absence
			now = next
		}
		if cancel(); claimed.IsZero() {
			claimed, claimedAt = now.WholeUpTo, time.Now()
		}
		row := now
		_, loaded = s.asOf()
		row.CatchingUp, row.WholeUpTo = now.CatchingUp || !loaded, confirmed
		if err := db.report(ctx, row); err != nil {
			return err
		}
	}
}
