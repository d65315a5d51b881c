package postgres

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/ordertally/ordertally/internal/follow"
	"github.com/ordertally/ordertally/internal/tally"
)

// Text is compared by its bytes, as the pipeline does. That is also fastest, and no update of a locale can change it.
var types = map[tally.Kind]string{tally.Text: `text COLLATE "C"`, tally.Money: "numeric", tally.Count: "bigint"}

// systemColumns are in every table of PostgreSQL's, so their names are refused even in quotes.
var systemColumns = []string{"tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"}

// table is a result's table. Changes gather in a temporary one, the stage, and move over in one transaction.
type table struct {
	result      *tally.Table
	columns     []tally.Column // the result's, under their names in the database
	name, stage string         // quoted
	schema      string

	// missing says that the table is yet to be created, by the transaction that loads it.
	missing bool
	// superseded says that it is the table of a dropped tally whose name has come back with other columns. The sink may
	// never have seen the name unused, so a load drops the table, unless a user's objects depend on it.
	superseded bool

	saved   string // the position that the database holds; empty until the table is loaded
	next    string // the position after the staged changes
	staged  int64  // how many changes the stage holds
	loading bool   // they start from nothing, and so will replace the table's rows

	// outdated says that the table is of an older format or another shape, so it must be loaded again.
	outdated bool
	// alterations give it the result's shape. They are made in the transaction that replaces its rows.
	alterations []string

	topic   *follow.Topic
	failure error // what ended its following
}

func newTable(schema string, result *tally.Table) *table {
	name := tableName(result.Name)
	columns := slices.Clone(result.Columns)
	for i, column := range columns {
		if slices.Contains(systemColumns, column.Name) {
			columns[i].Name = "_" + column.Name // no label begins so
		}
	}
	return &table{
		result:  result,
		columns: columns,
		schema:  schema,
		name:    pgx.Identifier{schema, name}.Sanitize(),
		stage:   pgx.Identifier{"pg_temp", "stage_" + name}.Sanitize(),
	}
}

func tableName(result string) string { return strings.ReplaceAll(result, "-", "_") }

// list joins a pattern for each column, with the column's name in place of NAME and its type in place of TYPE.
func list(columns []tally.Column, pattern, separator string) string {
	parts := make([]string, len(columns))
	for i, column := range columns {
		parts[i] = strings.NewReplacer("NAME", pgx.Identifier{column.Name}.Sanitize(), "TYPE", types[column.Kind]).Replace(pattern)
	}
	return strings.Join(parts, separator)
}

func names(columns []tally.Column) string { return list(columns, "NAME", ", ") }

// group returns the columns that a key of the result's topic is made of.
func (t *table) group() []tally.Column { return t.columns[:t.result.KeyColumns] }

// wide reports whether a group may be too long for a B-tree, which has room for one text of a user's and no more.
// Such a table has a hash index on its groups in place of a primary key.
func (t *table) wide() bool {
	texts := 0
	for i := range t.group() {
		if i != t.result.CurrencyColumn && i != t.result.PeriodColumn() {
			texts++
		}
	}
	return texts > 1
}

// groupArray returns what a wide table's index holds. It is sorted, so that it does not depend on the order of `by`.
func (t *table) groupArray() string {
	byName := func(a, b tally.Column) int { return strings.Compare(a.Name, b.Name) }
	return "ARRAY[" + names(slices.SortedFunc(slices.Values(t.group()), byName)) + "]"
}

// indexSQL gives the table the index of a wide one, or takes that away. Its name has a capital, as no table's has.
func (t *table) indexSQL() string {
	index := tableName(t.result.Name) + "_Groups"
	drop := "DROP INDEX IF EXISTS " + pgx.Identifier{t.schema, index}.Sanitize()
	if !t.wide() {
		return drop
	}
	// With no replica identity, a publication of all tables, such as Debezium's, would make every DELETE fail.
	return fmt.Sprintf("%s; CREATE INDEX %s ON %s USING hash ((%s)); ALTER TABLE %[3]s REPLICA IDENTITY FULL",
		drop, pgx.Identifier{index}.Sanitize(), t.name, t.groupArray())
}

// primaryKey returns the group's columns, and then the currency unless it is among them. A wide table has none.
func (t *table) primaryKey() []tally.Column {
	if t.wide() {
		return nil
	} else if t.result.CurrencyColumn < t.result.KeyColumns {
		return t.group()
	}
	return append(slices.Clone(t.group()), t.columns[t.result.CurrencyColumn])
}

// values returns the columns outside the primary key. There is always one.
func (t *table) values() []tally.Column {
	return slices.DeleteFunc(slices.Clone(t.columns), func(c tally.Column) bool { return slices.Contains(t.primaryKey(), c) })
}

func (t *table) createSQL() string {
	columns := list(t.columns, "NAME TYPE NOT NULL", ", ")
	if t.wide() {
		return fmt.Sprintf("CREATE TABLE %s (%s); %s", t.name, columns, t.indexSQL())
	}
	return fmt.Sprintf("CREATE TABLE %s (%s, PRIMARY KEY (%s))", t.name, columns, names(t.primaryKey()))
}

// createStageSQL gives the stage's own column a capital, which no result's column has.
func (t *table) createStageSQL() string {
	return fmt.Sprintf(`CREATE TEMPORARY TABLE %s ("Change" bigint, %s)`, t.stage, list(t.columns, "NAME TYPE", ", "))
}

// applySQL moves the rows of each group's last change from the stage to the table. They take the place of the group's
// rows, or of all rows if the table is loading.
func (t *table) applySQL() string {
	group, key, columns := names(t.group()), names(t.primaryKey()), names(t.columns)
	latest := fmt.Sprintf(`WITH latest AS (SELECT %s FROM
		(SELECT *, rank() OVER (PARTITION BY %s ORDER BY "Change" DESC) AS "Age" FROM %s) AS aged WHERE "Age" = 1)`,
		columns, group, t.stage)
	live := list(t.columns[len(t.columns)-1:], "latest WHERE NAME IS NOT NULL", "") // a deletion has only the group's columns
	insert := fmt.Sprintf("INSERT INTO %s (%s) SELECT * FROM %s", t.name, columns, live)
	if t.loading {
		// TRUNCATE would lock readers out, and show an empty table to those with an older snapshot.
		statements := []string{"DELETE FROM " + t.name}
		if len(t.alterations) > 0 {
			statements = append(statements, "ALTER TABLE "+t.name+" "+strings.Join(t.alterations, ", "), t.indexSQL())
		}
		return strings.Join(append(statements, latest+" "+insert, "TRUNCATE "+t.stage), "; ")
	}
	if t.wide() {
		remove := fmt.Sprintf("DELETE FROM %s WHERE %s IN (SELECT %[2]s FROM %s)", t.name, t.groupArray(), t.stage)
		return strings.Join([]string{remove, latest + " " + insert, "TRUNCATE " + t.stage}, "; ")
	}
	// The planner knows nothing of the stage. Unlike NOT EXISTS, EXCEPT has no plan that takes quadratic time.
	gone := fmt.Sprintf("SELECT %s FROM %s WHERE (%s) IN (SELECT %[3]s FROM latest) EXCEPT SELECT %[1]s FROM %[4]s", key, t.name, group, live)
	remove := fmt.Sprintf("DELETE FROM %s WHERE (%s) IN (%s)", t.name, key, gone)
	return fmt.Sprintf("%s, removed AS (%s) %s ON CONFLICT (%s) DO UPDATE SET %s; TRUNCATE %s",
		latest, remove, insert, key, list(t.values(), "NAME = excluded.NAME", ", "), t.stage)
}
