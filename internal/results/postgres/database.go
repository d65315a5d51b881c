package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"

	"github.com/cespare/xxhash/v2"
	"github.com/jackc/pgx/v5"

	"github.com/ordertally/ordertally/internal/ops/status"
	"github.com/ordertally/ordertally/internal/tally"
)

// format is the version of the tables, sink_positions among them. A table of an older format is loaded again.
const format = 2

const positionsName = "sink_positions"

var errMoved = errors.New("someone else has dropped it, or changed its row of sink_positions")

// database is one connection, which the tables take turns to use.
type database struct {
	mu                        sync.Mutex
	conn                      *pgx.Conn
	schema, prefix, positions string
	log                       *slog.Logger

	standing *status.Standing // as it was last written; nil before that
	changed  bool             // some table has changed since
}

func newDatabase(conn *pgx.Conn, schema, prefix string, log *slog.Logger) *database {
	return &database{conn: conn, log: log, schema: schema, prefix: prefix, positions: pgx.Identifier{schema, positionsName}.Sanitize()}
}

// lock tries to become the schema's only writer. The lock ends with the connection, so whoever has lost it cannot write.
func (d *database) lock(ctx context.Context) (held bool, err error) {
	err = d.conn.QueryRow(ctx, "SELECT pg_try_advisory_lock($1)", int64(xxhash.Sum64String("ordertally sink "+d.schema))).Scan(&held)
	return held, err
}

// prepare returns the tables of those results. It changes nothing that a reader of results sees.
func (d *database) prepare(ctx context.Context, results []*tally.Table) (tables []*table, err error) {
	if encoding := d.conn.PgConn().ParameterStatus("server_encoding"); encoding != "UTF8" && encoding != "SQL_ASCII" {
		return nil, refusef("the database's encoding is %s, which cannot hold every address: use a database in UTF8", encoding)
	}
	err = pgx.BeginFunc(ctx, d.conn, func(pgx.Tx) error {
		if err := d.preparePositions(ctx); err != nil {
			return err
		}
		if err := d.prepareStatus(ctx); err != nil {
			return err
		}
		for _, result := range results {
			t := newTable(d.schema, result)
			if err := d.prepareTable(ctx, t); err != nil {
				return fmt.Errorf("table %s: %w", t.name, err)
			}
			tables = append(tables, t)
		}
		return nil
	})
	return tables, err
}

func (d *database) preparePositions(ctx context.Context) error {
	// IF NOT EXISTS would need the right to create even what is there.
	schema := pgx.Identifier{d.schema}.Sanitize()
	var hasSchema, hasPositions bool
	err := d.conn.QueryRow(ctx, "SELECT to_regnamespace($1) IS NOT NULL, to_regclass($2) IS NOT NULL", schema, d.positions).Scan(&hasSchema, &hasPositions)
	if err == nil && !hasSchema {
		_, err = d.conn.Exec(ctx, "CREATE SCHEMA "+schema)
	}
	if err == nil && !hasPositions {
		_, err = d.conn.Exec(ctx, "CREATE TABLE "+d.positions+
			" (result text PRIMARY KEY, format integer NOT NULL, prefix text NOT NULL, position text NOT NULL, updated_at timestamptz NOT NULL)")
	}
	var newest int
	if err == nil {
		err = d.conn.QueryRow(ctx, "SELECT coalesce(max(format), 0) FROM "+d.positions).Scan(&newest)
	}
	if err != nil {
		return fmt.Errorf("table %s: %w", d.positions, err)
	}
	if newest > format {
		return refusef("%s was written by a newer ordertally (format %d; this one reads up to %d): upgrade this one", d.positions, newest, format)
	}
	var other string
	if err = d.conn.QueryRow(ctx, "SELECT coalesce(max(prefix), '') FROM "+d.positions+" WHERE prefix <> $1", d.prefix).Scan(&other); other != "" {
		return refusef("schema %s holds the results of pipeline %s, not %s: choose another with --postgres-schema", schema, other, d.prefix)
	}
	return err
}

// retireOthers takes away the tables of results that the pipeline no longer has.
func (d *database) retireOthers(ctx context.Context, tx pgx.Tx, results []string) error {
	found, _ := d.conn.Query(ctx, "SELECT result FROM "+d.positions+" WHERE result <> ALL($1)", results)
	others, err := pgx.CollectRows(found, pgx.RowTo[string]) // it returns the query's error too
	if err != nil {
		return fmt.Errorf("table %s: %w", d.positions, err)
	}
	for _, name := range others {
		t := newTable(d.schema, &tally.Table{Name: name})
		if err := d.retire(ctx, tx, t); err != nil {
			return fmt.Errorf("table %s: %w", t.name, err)
		}
	}
	return nil
}

// retire drops a table. It only empties that of the daily totals, and one that a user's objects depend on.
func (d *database) retire(ctx context.Context, tx pgx.Tx, t *table) error {
	var exists bool
	if err := tx.QueryRow(ctx, "SELECT to_regclass($1) IS NOT NULL", t.name).Scan(&exists); err != nil {
		return err
	} else if exists && t.result.Name == tally.DailyTotals.Name {
		return d.restart(ctx, t, "DELETE FROM "+t.name)
	}
	err := drop(ctx, tx, t)
	if detail, found := dependents(err); found {
		d.log.Warn("the table of a dropped tally is emptied and not dropped, since other objects depend on it", "table", t.name, "objects", detail)
		return d.restart(ctx, t, "DELETE FROM "+t.name)
	} else if err == nil {
		_, err = tx.Exec(ctx, "DELETE FROM "+d.positions+" WHERE result = $1", t.result.Name)
	}
	return err
}

// drop drops a table. If that fails, the transaction can go on.
func drop(ctx context.Context, tx pgx.Tx, t *table) error {
	return pgx.BeginFunc(ctx, tx, func(savepoint pgx.Tx) error {
		_, err := savepoint.Exec(ctx, "DROP TABLE IF EXISTS "+t.name)
		return err
	})
}

func namesOf(results []*tally.Table) (names []string) {
	for _, result := range results {
		names = append(names, result.Name)
	}
	return names
}

func (d *database) prepareTable(ctx context.Context, t *table) error {
	var exists bool
	var saved *string
	var older *bool
	err := d.conn.QueryRow(ctx, "SELECT to_regclass($1) IS NOT NULL, position, format < $3 FROM (SELECT) AS one LEFT JOIN "+
		d.positions+" ON result = $2", t.name, t.result.Name, format).Scan(&exists, &saved, &older)
	switch {
	case err != nil:
		return err
	case !exists:
		t.missing = true
	case saved == nil:
		return refusef("it is not the sink's own, and its rows would be lost: drop it, or choose another --postgres-schema")
	default:
		var found shape
		found, err = d.shapeOf(ctx, t)
		t.saved, t.alterations = *saved, t.alterationsFrom(found)
		t.outdated = *older || len(t.alterations) > 0
		t.superseded = t.result.ID >= tally.FirstOwnID && !found.beginsWith(t.columns)
	}
	if err == nil {
		_, err = d.conn.Exec(ctx, t.createStageSQL())
	}
	return err
}

// restart runs a statement that leaves a table empty, and notes that it has yet to be loaded.
func (d *database) restart(ctx context.Context, t *table, statement string) error {
	_, err := d.conn.Exec(ctx, statement)
	if err == nil {
		_, err = d.conn.Exec(ctx, "INSERT INTO "+d.positions+" VALUES ($1, $2, $3, '', now())"+
			" ON CONFLICT (result) DO UPDATE SET format = $2, position = '', updated_at = now()", t.result.Name, format, d.prefix)
	}
	return err
}

// stage adds changes to those that the next commit applies.
func (d *database) stage(ctx context.Context, t *table, changes []change) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	source := &rows{result: t.result, changes: changes, number: t.staged}
	_, err := d.conn.PgConn().CopyFrom(ctx, source, "COPY "+t.stage+" FROM STDIN")
	if refused := source.refused.Load(); refused != nil {
		return *refused
	}
	t.staged += int64(len(changes))
	return err
}

// commit applies the staged changes and saves the position after them, both or neither.
func (d *database) commit(ctx context.Context, t *table, position string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	t.next = position
	err := pgx.BeginFunc(ctx, d.conn, func(tx pgx.Tx) error { return d.apply(ctx, tx, t) })
	if err == nil {
		d.changed = d.changed || t.staged > 0
		t.applied()
	}
	return err
}

// load replaces the rows of the loaded tables, and retires those of results that the pipeline no longer has. It does so
// in one transaction, so a reader never sees one table from before a reset beside another from after it.
func (d *database) load(ctx context.Context, results []string, loaded []*table, standing *status.Standing) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	err := pgx.BeginFunc(ctx, d.conn, func(tx pgx.Tx) error {
		if err := d.retireOthers(ctx, tx, results); err != nil {
			return err
		}
		for _, t := range loaded {
			if err := d.apply(ctx, tx, t); err != nil {
				return fmt.Errorf("table %s: %w", t.name, err)
			}
		}
		if standing == nil {
			return nil
		}
		return d.writeStatus(ctx, *standing)
	})
	if err == nil {
		for _, t := range loaded {
			t.applied()
		}
	}
	return err
}

func (d *database) apply(ctx context.Context, tx pgx.Tx, t *table) error {
	if t.superseded && t.loading {
		err := drop(ctx, tx, t)
		if _, held := dependents(err); err != nil && !held {
			return err
		}
		t.missing = err == nil
	}
	if t.missing {
		t.saved, t.alterations = "", nil
		if err := d.restart(ctx, t, t.createSQL()); err != nil {
			return err
		}
	}
	moved, err := tx.Exec(ctx, "UPDATE "+d.positions+" SET position = $1, format = $4, updated_at = now() WHERE result = $2 AND position = $3",
		t.next, t.result.Name, t.saved, format)
	if err != nil || moved.RowsAffected() != 1 {
		return cmp.Or(err, errMoved)
	}
	if t.loading || t.staged > 0 {
		_, err = tx.Exec(ctx, t.applySQL())
	}
	return explainDependents(err)
}

// applied notes that the database now has the staged changes.
func (t *table) applied() {
	t.saved, t.staged, t.loading = t.next, 0, false
	t.missing, t.superseded, t.outdated, t.alterations = false, false, false, nil
}

// check fails if the table or its position is gone. It also keeps an idle connection, and so the lock.
func (d *database) check(ctx context.Context, t *table) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	var same bool
	err := d.conn.QueryRow(ctx, "SELECT EXISTS (SELECT FROM "+d.positions+" WHERE result = $1 AND position = $2) AND to_regclass($3) IS NOT NULL",
		t.result.Name, t.saved, t.name).Scan(&same)
	if err == nil && !same && !t.missing {
		return errMoved
	}
	return err
}
