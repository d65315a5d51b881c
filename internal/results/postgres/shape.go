package postgres

import (
	"context"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/ordertally/ordertally/internal/tally"
)

// shape is the columns and the primary key that a table has in the database.
type shape struct {
	columns  []string
	required []string // the columns that an INSERT must give a value
	key      []string
	keyName  string   // of the primary key's constraint; blank if there is none
	texts    []string // the columns of type text
}

const shapeSQL = `WITH
	attributes AS (SELECT * FROM pg_attribute WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped),
	primary_key AS (SELECT * FROM pg_constraint WHERE conrelid = to_regclass($1) AND contype = 'p')
SELECT
	array(SELECT attname::text FROM attributes ORDER BY attnum),
	array(SELECT attname::text FROM attributes WHERE attnotnull AND NOT atthasdef AND attidentity = ''),
	array(SELECT attname::text FROM attributes JOIN primary_key ON attnum = ANY(conkey) ORDER BY array_position(conkey, attnum)),
	coalesce((SELECT conname::text FROM primary_key), ''),
	array(SELECT attname::text FROM attributes WHERE atttypid = 'pg_catalog.text'::regtype)`

func (d *database) shapeOf(ctx context.Context, t *table) (s shape, err error) {
	err = d.conn.QueryRow(ctx, shapeSQL, t.name).Scan(&s.columns, &s.required, &s.key, &s.keyName, &s.texts)
	return s, err
}

// alterationsFrom returns the clauses of an ALTER TABLE that gives an emptied table of that shape the result's.
// Altering keeps the views, grants and indexes that making a new table would lose.
func (t *table) alterationsFrom(found shape) (clauses []string) {
	sameKey := slices.EqualFunc(t.primaryKey(), found.key, func(c tally.Column, name string) bool { return c.Name == name })
	if !sameKey && found.keyName != "" {
		clauses = append(clauses, "DROP CONSTRAINT "+pgx.Identifier{found.keyName}.Sanitize())
	}
	// The sink could never have filled a required column that a user added, so this one was the result's before.
	for _, name := range found.required {
		if !slices.ContainsFunc(t.columns, func(c tally.Column) bool { return c.Name == name }) {
			clauses = append(clauses, "DROP COLUMN "+pgx.Identifier{name}.Sanitize())
		}
	}
	for _, column := range t.columns {
		there := slices.Contains(found.columns, column.Name)
		// A name that was a label's may now be an amount's, or the other way round.
		if there && t.result.ID >= tally.FirstOwnID && slices.Contains(found.texts, column.Name) != (column.Kind == tally.Text) {
			clauses, there = append(clauses, list([]tally.Column{column}, "DROP COLUMN NAME", "")), false
		}
		if !there {
			clauses = append(clauses, list([]tally.Column{column}, "ADD COLUMN NAME TYPE NOT NULL", ""))
		}
	}
	if !sameKey && !t.wide() {
		clauses = append(clauses, "ADD PRIMARY KEY ("+names(t.primaryKey())+")")
	}
	return clauses
}

// explainDependents names a user's objects that keep a table from being altered. They are never dropped for the user.
func explainDependents(err error) error {
	if detail, found := dependents(err); found {
		return refusef("its columns or primary key must change, but %s: drop what depends on them, and start the sink again", detail)
	}
	return err
}

// dependents returns PostgreSQL's account of the objects that a statement failed for, if it failed for any.
func dependents(err error) (detail string, found bool) {
	const dependentObjectsStillExist = "2BP01"
	if answer, ok := errors.AsType[*pgconn.PgError](err); ok && answer.Code == dependentObjectsStillExist {
		return answer.Detail, true
	}
	return "", false
}

// beginsWith reports whether the first columns are those, in their order. A user may have added others.
func (s shape) beginsWith(columns []tally.Column) bool {
	return slices.EqualFunc(columns, s.columns[:min(len(columns), len(s.columns))], func(c tally.Column, name string) bool { return c.Name == name })
}
