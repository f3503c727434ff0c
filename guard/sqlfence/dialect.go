package sqlfence

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/go-dlock/dlock"
)

// A Dialect is a kind of database. The names that GORM and the drivers use will
// do too: "postgres", "pgx", "mariadb" and "sqlite3".
type Dialect string

// The dialects. MySQL covers MariaDB.
const (
	PostgreSQL Dialect = "postgresql"
	MySQL      Dialect = "mysql"
	SQLite     Dialect = "sqlite"
)

// A grammar is where the dialects differ.
type grammar struct {
	bytes       string // a type that compares as bytes
	engine      string
	insertOnce  string // takes the rest of an INSERT
	orUpdate    string // follows an INSERT of a name, and goes on with assignments
	forUpdate   string
	forShare    string
	takeTurns   string // at installing
	numberedArg bool

	hidesConflicts bool // a transaction may write a row that has changed since its snapshot
}

var dialects = map[Dialect]*queries{
	PostgreSQL: grammar{
		bytes: "BYTEA", insertOnce: "INSERT %s ON CONFLICT DO NOTHING", orUpdate: "ON CONFLICT (name) DO UPDATE SET",
		forUpdate: " FOR UPDATE", forShare: " FOR SHARE",
		takeTurns: "SELECT pg_advisory_xact_lock(431349457771)", numberedArg: true, // the number spells "dlock"
	}.queries(),
	MySQL: grammar{
		bytes: "VARBINARY(1024)", engine: " ENGINE = InnoDB ROW_FORMAT = DYNAMIC",
		insertOnce: "INSERT IGNORE %s", orUpdate: "ON DUPLICATE KEY UPDATE", forUpdate: " FOR UPDATE", forShare: " LOCK IN SHARE MODE",
		hidesConflicts: true,
	}.queries(),
	SQLite: grammar{ // it has one writer at a time
		bytes: "BLOB", insertOnce: "INSERT %s ON CONFLICT DO NOTHING", orUpdate: "ON CONFLICT (name) DO UPDATE SET",
	}.queries(),
}

var otherNames = map[Dialect]Dialect{"postgres": PostgreSQL, "pgx": PostgreSQL, "mariadb": MySQL, "sqlite3": SQLite}

func (d Dialect) queries() (*queries, error) {
	if q := dialects[cmp.Or(otherNames[d], d)]; q != nil {
		return q, nil
	}
	return nil, fmt.Errorf("%w: there is no dialect %q, only postgresql, mysql and sqlite", dlock.ErrInvalid, string(d))
}

type queries struct {
	grammar
	schema []string

	raise, read, adoptDomain, readFloor, set string
	lockRow, version                         string
	findOld, raiseFloor                      string
}

// The tables are the stored format. A row's token is 0 only inside the
// transaction that has just made it.
//
// A second transaction under one token adds at least 1 to used_at, so that every
// check changes its row, which checkSnapshot relies on.
//
// Tokens are compared by locking reads. Any other could miss a floor that was
// raised since the transaction began.
func (g grammar) queries() *queries {
	upsert := "INSERT INTO dlock_fences (name, token, token_domain, used_at) VALUES (?, 0, '', 0) " + g.orUpdate
	return &queries{
		grammar: g,
		schema: []string{
			"CREATE TABLE IF NOT EXISTS dlock_fences (name " + g.bytes + " NOT NULL PRIMARY KEY, token BIGINT NOT NULL, " +
				"token_domain VARCHAR(255) NOT NULL, used_at BIGINT NOT NULL)" + g.engine,
			"CREATE TABLE IF NOT EXISTS dlock_fence_state (id INTEGER NOT NULL PRIMARY KEY, token_domain VARCHAR(255) NOT NULL, token_floor BIGINT NOT NULL)" + g.engine,
		},
		raise: g.bind(upsert +
			" used_at = CASE WHEN dlock_fences.token = ? AND dlock_fences.used_at >= ? THEN dlock_fences.used_at + 1 ELSE ? END," +
			" token = CASE WHEN dlock_fences.token BETWEEN 1 AND ? THEN ? ELSE dlock_fences.token END"),
		read:        g.bind("SELECT token, token_domain FROM dlock_fences WHERE name = ?" + g.forUpdate),
		adoptDomain: g.bind(fmt.Sprintf(g.insertOnce, "INTO dlock_fence_state (id, token_domain, token_floor) VALUES (1, ?, 0)")),
		readFloor:   "SELECT token_floor, token_domain FROM dlock_fence_state" + g.forShare,
		set:         g.bind("UPDATE dlock_fences SET token = ?, token_domain = ?, used_at = ? WHERE name = ?"),

		lockRow: g.bind(upsert + " used_at = dlock_fences.used_at"),
		version: g.bind("SELECT token, used_at FROM dlock_fences WHERE name = ?"),

		findOld:    g.bind("SELECT name, token FROM dlock_fences WHERE name > ? AND used_at < ? AND token < ? ORDER BY name LIMIT " + strconv.Itoa(pruneBatch)),
		raiseFloor: g.bind("UPDATE dlock_fence_state SET token_floor = ? WHERE token_floor < ?"),
	}
}

// bind turns each "?" into the dialect's placeholder.
func (g grammar) bind(query string) string {
	for n := 1; g.numberedArg && strings.Contains(query, "?"); n++ {
		query = strings.Replace(query, "?", "$"+strconv.Itoa(n), 1)
	}
	return query
}
