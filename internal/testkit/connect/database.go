package connect

import (
	"errors"
	"fmt"
	"testing"

	"github.com/ordertally/ordertally/internal/testkit/mariadb"
	"github.com/ordertally/ordertally/internal/testkit/poll"
	"github.com/ordertally/ordertally/internal/testkit/postgres"
)

// Database is a running server, and what Debezium needs to follow its tables.
type Database struct {
	// SQL runs statements and returns their rows as CSV.
	SQL func(statements string) string

	plugin     string // the connector's folder under .cache/debezium
	properties string
	schema     string // what comes before a table's name in its topic's
	streaming  string // Debezium logs this once its snapshot is over and it follows the database's log
	forget     func() // drops what the server remembers of a stopped connector
}

// Topic returns the topic of a table, for a worker with that prefix.
func (db Database) Topic(prefix, table string) string { return prefix + "." + db.schema + "." + table }

const postgresProperties = `connector.class=io.debezium.connector.postgresql.PostgresConnector
plugin.name=pgoutput
database.hostname=%s
database.port=%s
database.user=%s
database.dbname=%[3]s
`

// Postgres starts an empty PostgreSQL.
func Postgres(t testing.TB) Database {
	t.Helper()
	server := postgres.New(t)
	return Database{
		SQL: server.SQL, plugin: "postgres", schema: "public", streaming: "Processing messages",
		properties: fmt.Sprintf(postgresProperties, server.Host, server.Port, postgres.Name),
		forget: func() {
			poll.Until(t, "the connector to leave its slot", func() error {
				if server.SQL("select 1 from pg_replication_slots where active") != "" {
					return errors.New("the slot is active")
				}
				return nil
			})
			server.SQL("select pg_drop_replication_slot(slot_name) from pg_replication_slots")
		},
	}
}

// historyFile is where the MariaDB connector keeps the tables' definitions, in the worker's folder.
const historyFile = "history"

const mariaDBProperties = `connector.class=io.debezium.connector.mariadb.MariaDbConnector
database.hostname=%s
database.port=%s
database.user=debezium
database.password=debezium
database.server.id=2
database.include.list=%s
schema.history.internal=io.debezium.storage.file.history.FileSchemaHistory
schema.history.internal.file.filename=./` + historyFile + "\n"

// MariaDB starts an empty MariaDB.
func MariaDB(t testing.TB) Database {
	t.Helper()
	server := mariadb.New(t)
	server.SQL(`create user debezium identified by 'debezium';
		grant select, reload, show databases, replication slave, replication client, lock tables on *.* to debezium`)
	return Database{
		SQL: server.SQL, plugin: "mariadb", schema: mariadb.Name, streaming: "Keepalive thread is running",
		properties: fmt.Sprintf(mariaDBProperties, server.Host, server.Port, mariadb.Name),
		forget:     func() {}, // the server keeps no position for a connector
	}
}
