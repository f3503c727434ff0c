package dlockurl

import (
	"cmp"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/driver/dlocksql"
	"github.com/go-dlock/dlock/internal/sqlcall"
)

const defaultPoolSize = 10

// sqlDrivers has the names that each dialect's drivers register, and the package to suggest.
var sqlDrivers = map[sqlcall.Dialect]struct {
	names    []string
	toImport string
}{
	sqlcall.PostgreSQL: {[]string{"pgx/v5", "pgx", "postgres"}, "github.com/jackc/pgx/v5/stdlib"},
	sqlcall.MySQL:      {[]string{"mysql"}, "github.com/go-sql-driver/mysql"},
	sqlcall.SQLite:     {[]string{"sqlite", "sqlite3"}, "modernc.org/sqlite"},
}

var errNotSQL = fmt.Errorf("dlockurl: %w: use postgres://, mysql:// or sqlite:///path", errors.ErrUnsupported)

// OpenSQL returns a pool on the database that rawURL names, for the guards. The
// caller closes it. Give them noCreate too: it says that the URL has create_tables=false.
//
// The URL of any other backend is [errors.ErrUnsupported].
func OpenSQL(rawURL string) (db *sql.DB, noCreate bool, err error) {
	db, err = open(rawURL, func(l *location) (db *sql.DB, err error) {
		db, noCreate, err = l.database()
		return db, err
	})
	return db, noCreate, err
}

func openSQL(l *location) (driver.Backend, error) {
	db, noCreate, err := l.database()
	if err != nil {
		return nil, err
	}
	backend, err := dlocksql.New(db, &dlocksql.Config{NoCreate: noCreate})
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return &ownedSQL{backend, db}, nil
}

// ownedSQL is a backend that closes its pool too.
type ownedSQL struct {
	*dlocksql.Backend
	db *sql.DB
}

func (o *ownedSQL) Close() error { return errors.Join(o.Backend.Close(), o.db.Close()) }

func (l *location) database() (_ *sql.DB, noCreate bool, _ error) {
	dialect := sqlcall.DialectNamed(l.Scheme)
	if dialect == "" {
		return nil, false, errNotSQL
	}
	create, poolSize := true, defaultPoolSize
	if err := cmp.Or(take(l, "create_tables", "false", &create, strconv.ParseBool), take(l, "pool_size", "10", &poolSize, strconv.Atoi)); err != nil {
		return nil, false, err
	}
	drivers := sqlDrivers[dialect]
	i := slices.IndexFunc(drivers.names, func(name string) bool { return slices.Contains(sql.Drivers(), name) })
	switch {
	case i < 0:
		return nil, false, fmt.Errorf("%s:// needs a SQL driver; add import _ %q to the program", l.Scheme, drivers.toImport)
	case poolSize < 1:
		return nil, false, errors.New("the pool_size is under 1")
	case l.mayQuotePassword && dialect != sqlcall.SQLite:
		return nil, false, errMalformed
	}
	l.mayQuotePassword = false // a file's name may have an "@"
	source, err := l.dataSource(dialect, drivers.names[i])
	if err != nil {
		return nil, false, err
	}
	db, err := sql.Open(drivers.names[i], source)
	if err != nil {
		return nil, false, err
	}
	db.SetMaxOpenConns(poolSize)
	db.SetMaxIdleConns(poolSize)
	return db, !create, nil
}

// dataSource returns the location as the named driver takes it.
func (l *location) dataSource(dialect sqlcall.Dialect, name string) (string, error) {
	setDefault := func(option, value string) {
		if !l.options.Has(option) {
			l.options.Set(option, value)
		}
	}
	switch dialect {
	case sqlcall.PostgreSQL:
		if strings.HasPrefix(name, "pgx") {
			setDefault("default_query_exec_mode", "cache_describe") // a pooler would mix up prepared statements
		}
		return (&url.URL{Scheme: "postgres", User: l.User, Host: strings.Join(l.hosts, ","), Path: cmp.Or(l.Path, "/"), RawQuery: strings.ReplaceAll(l.options.Encode(), "+", "%20")}).String(), nil
	case sqlcall.MySQL:
		password, _ := l.User.Password()
		if len(l.hosts) > 1 || strings.Contains(l.User.Username(), ":") {
			return "", errors.New(`mysql:// takes one host, and a user whose name has no ":"`)
		}
		return fmt.Sprintf("%s:%s@tcp(%s)/%s?%s", l.User.Username(), password, withPort(cmp.Or(l.hosts[0], "localhost"), "3306"),
			url.PathEscape(strings.TrimPrefix(l.Path, "/")), l.options.Encode()), nil
	}
	if l.hosts[0] != "" || l.User != nil || len(l.Path) < 2 {
		return "", errors.New("a file's URL is sqlite:///path/to/file, with three slashes")
	}
	if name == "sqlite3" {
		setDefault("_journal_mode", "wal")
	} else if !l.options.Has("_pragma") {
		l.options["_pragma"] = []string{"busy_timeout(1000)", "journal_mode(wal)"}
	}
	return (&url.URL{Scheme: "file", Path: l.Path, RawQuery: l.options.Encode()}).String(), nil
}
