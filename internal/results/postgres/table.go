package postgres

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/ordertally/ordertally/internal/tally"
)

// Text is compared by its bytes, as the pipeline does. That is also fastest, and no update of a locale can change it.
var types = map[tally.Kind]string{tally.Text: `text COLLATE "C"`, tally.Money: "numeric", tally.Count: "bigint"}

// table is a result's table. Changes gather in a temporary one, the stage, and move over in one transaction.
type table struct {
	result      *tally.Table
	name, stage string // quoted

	saved   string // the position that the database holds; empty until the table is loaded
	staged  int64  // how many changes the stage holds
	loading bool   // they start from nothing, and so will replace the table's rows

	// outdated says that the table is of an older format or another shape, so it must be loaded again.
	outdated bool
	// alterations give it the result's shape. They are made in the transaction that replaces its rows.
	alterations []string
}

func newTable(schema string, result *tally.Table) *table {
	name := tableName(result.Name)
	return &table{
		result: result,
		name:   pgx.Identifier{schema, name}.Sanitize(),
		stage:  pgx.Identifier{"pg_temp", "stage_" + name}.Sanitize(),
	}
}

func tableName(result string) string { return strings.ReplaceAll(result, "-", "_") }

// checkNames fails if two results would share a table, or one would take the sink's own.
func checkNames(results []*tally.Table) error {
	owners := map[string]string{positionsName: "the sink's positions"}
	for _, result := range results {
		name := tableName(result.Name)
		if owner, taken := owners[name]; taken {
			return refusef("%s and %s would both be in the table %s: rename the tally", owner, result.Name, name)
		}
		owners[name] = result.Name
	}
	return nil
}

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
func (t *table) group() []tally.Column { return t.result.Columns[:t.result.KeyColumns] }

// primaryKey returns the group's columns, and then the currency unless it is among them.
func (t *table) primaryKey() []tally.Column {
	if t.result.CurrencyColumn < t.result.KeyColumns {
		return t.group()
	}
	return append(slices.Clone(t.group()), t.result.Columns[t.result.CurrencyColumn])
}

// values returns the columns outside the primary key. There is always one.
func (t *table) values() []tally.Column {
	return slices.DeleteFunc(slices.Clone(t.result.Columns), func(c tally.Column) bool { return slices.Contains(t.primaryKey(), c) })
}

func (t *table) createSQL() string {
	columns := list(t.result.Columns, "NAME TYPE NOT NULL", ", ")
	return fmt.Sprintf("CREATE TABLE %s (%s, PRIMARY KEY (%s))", t.name, columns, names(t.primaryKey()))
}

// createStageSQL gives the stage's own column a capital, which no result's column has.
func (t *table) createStageSQL() string {
	return fmt.Sprintf(`CREATE TEMPORARY TABLE %s ("Change" bigint, %s)`, t.stage, list(t.result.Columns, "NAME TYPE", ", "))
}

// applySQL moves the rows of each group's last change from the stage to the table. They take the place of the group's
// rows, or of all rows if the table is loading.
func (t *table) applySQL() string {
	group, key, columns := names(t.group()), names(t.primaryKey()), names(t.result.Columns)
	latest := fmt.Sprintf(`WITH latest AS (SELECT %s FROM
		(SELECT *, rank() OVER (PARTITION BY %s ORDER BY "Change" DESC) AS "Age" FROM %s) AS aged WHERE "Age" = 1)`,
		columns, group, t.stage)
	live := list(t.values()[:1], "latest WHERE NAME IS NOT NULL", "") // a deletion has only the group's columns
	insert := fmt.Sprintf("INSERT INTO %s (%s) SELECT * FROM %s", t.name, columns, live)
	if t.loading {
		// TRUNCATE would lock readers out, and show an empty table to those with an older snapshot.
		statements := []string{"DELETE FROM " + t.name}
		if len(t.alterations) > 0 {
			statements = append(statements, "ALTER TABLE "+t.name+" "+strings.Join(t.alterations, ", "))
		}
		return strings.Join(append(statements, latest+" "+insert, "TRUNCATE "+t.stage), "; ")
	}
	// The planner knows nothing of the stage. Unlike NOT EXISTS, EXCEPT has no plan that takes quadratic time.
	gone := fmt.Sprintf("SELECT %s FROM %s WHERE (%s) IN (SELECT %[3]s FROM latest) EXCEPT SELECT %[1]s FROM %[4]s", key, t.name, group, live)
	remove := fmt.Sprintf("DELETE FROM %s WHERE (%s) IN (%s)", t.name, key, gone)
	return fmt.Sprintf("%s, removed AS (%s) %s ON CONFLICT (%s) DO UPDATE SET %s; TRUNCATE %s",
		latest, remove, insert, key, list(t.values(), "NAME = excluded.NAME", ", "), t.stage)
}
