package sqlcall

import "strings"

// A Dialect is a kind of database. MySQL covers MariaDB.
type Dialect string

// The dialects.
const (
	PostgreSQL Dialect = "postgresql"
	MySQL      Dialect = "mysql"
	SQLite     Dialect = "sqlite"
)

// DialectNamed takes the names that URLs, GORM and the drivers use. It returns "" for any other.
func DialectNamed(name string) Dialect {
	return map[string]Dialect{
		"postgresql": PostgreSQL, "postgres": PostgreSQL, "pgx": PostgreSQL,
		"mysql": MySQL, "mariadb": MySQL, "sqlite": SQLite, "sqlite3": SQLite,
	}[name]
}

// A Table is part of the stored format.
type Table struct {
	Name    string
	columns string // with NAME, BYTES and WORDS for their types
	indexed bool   // by expires_at
}

// The tables.
var (
	Locks = Table{
		Name:    "dlock_locks",
		columns: "name NAME NOT NULL PRIMARY KEY, generation BIGINT NOT NULL, version BIGINT NOT NULL, expires_at BIGINT NOT NULL, log WORDS NOT NULL",
	}
	Records = Table{Name: "dlock_records", columns: "name NAME NOT NULL PRIMARY KEY, expires_at BIGINT NOT NULL, value BYTES NOT NULL", indexed: true}
)

var types = map[Dialect]*strings.Replacer{
	PostgreSQL: strings.NewReplacer("NAME", "BYTEA", "BYTES", "BYTEA", "WORDS", "TEXT"),
	MySQL:      strings.NewReplacer("NAME", "VARBINARY(1024)", "BYTES", "LONGBLOB", "WORDS", "LONGBLOB"),
	SQLite:     strings.NewReplacer("NAME", "BLOB", "BYTES", "BLOB", "WORDS", "TEXT"),
}

// Schema returns the statements that create the table, unless it exists.
func (t Table) Schema(d Dialect) []string {
	create, index := "CREATE TABLE IF NOT EXISTS "+t.Name+" ("+types[d].Replace(t.columns), t.Name+"_expires_at"
	switch {
	case d == MySQL && t.indexed:
		create += ", KEY " + index + " (expires_at)"
		fallthrough
	case d == MySQL:
		return []string{create + ") ENGINE = InnoDB ROW_FORMAT = DYNAMIC"}
	case t.indexed:
		return []string{create + ")", "CREATE INDEX IF NOT EXISTS " + index + " ON " + t.Name + " (expires_at)"}
	default:
		return []string{create + ")"}
	}
}
