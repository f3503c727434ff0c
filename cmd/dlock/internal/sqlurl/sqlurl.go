// Package sqlurl opens the database that --db names.
package sqlurl

import (
	"cmp"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	_ "modernc.org/sqlite" // the driver

	"github.com/go-dlock/dlock/guard/sqlfence"
	"github.com/go-dlock/dlock/internal/sqlcall"
)

var errMalformed = errors.New("the URL is malformed; use postgres://user:password@host/name or mysql://…, and percent-encode the password")

// Open returns the database at source: the path of a SQLite file that exists,
// or a postgres:// or mysql:// URL. It connects on first use. No error shows a password.
func Open(source string) (*sql.DB, sqlfence.Dialect, error) { return OpenWithin(source, 0) }

// IsFile reports whether source is not a URL.
func IsFile(source string) bool { return !strings.Contains(source, "://") }

// Source returns the path of a sqlite:/// URL, and anything else as it is.
func Source(given string) string {
	if u, err := url.Parse(strings.TrimSpace(given)); err == nil && !IsFile(given) && sqlcall.DialectNamed(u.Scheme) == sqlcall.SQLite && u.Host == "" {
		return u.Path
	}
	return given
}

// OfBackend returns the database that a backend's URL names, or "" if it names none.
func OfBackend(backend string) string {
	address, query, _ := strings.Cut(strings.TrimSpace(backend), "?")
	if scheme, _, _ := strings.Cut(address, "://"); sqlcall.DialectNamed(strings.ToLower(scheme)) == "" {
		return ""
	}
	options := slices.DeleteFunc(strings.Split(query, "&"), func(option string) bool {
		return strings.HasPrefix(option, "create_tables=") || strings.HasPrefix(option, "pool_size=")
	})
	return strings.TrimSuffix(address+"?"+strings.Join(options, "&"), "?")
}

// OpenWithin is like Open, for transactions that last no longer than timeout,
// unless that is 0. A server ends one that is left idle for much longer, or a
// client that froze or was cut off would keep its rows locked for hours.
func OpenWithin(source string, timeout time.Duration) (*sql.DB, sqlfence.Dialect, error) {
	if IsFile(source) {
		return openFile(source)
	}
	u, err := url.Parse(strings.TrimSpace(source))
	// An "@" after the host is the end of a password that has a "/", "?" or "#" in it.
	if err != nil || strings.Contains(u.Path+u.RawQuery, "@") || u.Fragment != "" {
		return nil, "", errMalformed
	}
	switch u.Scheme {
	case "postgres", "postgresql":
		cfg, err := pgx.ParseConfig(u.String())
		if err != nil {
			return nil, "", cmp.Or(errors.Unwrap(err), errMalformed) // without the URL
		}
		if !u.Query().Has("default_query_exec_mode") {
			// A pooler gives each transaction another session, which lacks our prepared statements or has others' under their names.
			cfg.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
		}
		return stdlib.OpenDB(*cfg), sqlfence.PostgreSQL, nil
	case "mysql", "mariadb":
		db, err := openMySQL(u, timeout)
		return db, sqlfence.MySQL, err
	default:
		return nil, "", fmt.Errorf("unknown scheme %q; use postgres://, mysql:// or the path of a SQLite file", u.Scheme)
	}
}

// MayBeDSN reports whether source looks like a driver's own form, which has a
// password in it, rather than a path.
func MayBeDSN(source string) bool { return strings.ContainsAny(source, "@=") }

func openFile(source string) (*sql.DB, sqlfence.Dialect, error) {
	path, err := filepath.Abs(source)
	if err == nil {
		_, err = os.Stat(path)
	}
	if err != nil && MayBeDSN(source) {
		return nil, "", errMalformed
	} else if err != nil {
		return nil, "", err
	}
	return SQLite(path), sqlfence.SQLite, nil
}

// idleSeconds is how long a server lets a transaction be idle.
func idleSeconds(timeout time.Duration) string { return strconv.Itoa(int(timeout.Seconds()) + 2) }

// LimitTransaction returns the statement with which each transaction at source
// must start to get [OpenWithin]'s limit, or "". A pooler refuses that setting in
// the handshake, and would pass a session's on to other clients.
func LimitTransaction(source string, timeout time.Duration) string {
	const setting = "idle_in_transaction_session_timeout"
	if u, err := url.Parse(strings.TrimSpace(source)); err != nil || !strings.HasPrefix(u.Scheme, "postgres") || u.Query().Has(setting) {
		return ""
	}
	return "SET LOCAL " + setting + " = '" + idleSeconds(timeout) + "s'"
}

func openMySQL(u *url.URL, timeout time.Duration) (*sql.DB, error) {
	addr := net.JoinHostPort(cmp.Or(u.Hostname(), "localhost"), cmp.Or(u.Port(), "3306"))
	options := url.Values{}
	if timeout > 0 {
		options = url.Values{
			"readTimeout": {timeout.String()}, "writeTimeout": {timeout.String()}, // the driver commits without a context
			"wait_timeout":             {idleSeconds(timeout)}, // for any idle connection: only MariaDB can tell them apart
			"innodb_lock_wait_timeout": {idleSeconds(timeout)}, // or a session would outlive a client that has given up
		}
	}
	maps.Copy(options, u.Query())
	cfg, err := mysql.ParseDSN("tcp(" + addr + ")/?" + options.Encode())
	if err != nil {
		return nil, err
	}
	cfg.User, cfg.DBName = u.User.Username(), strings.TrimPrefix(u.Path, "/")
	cfg.Passwd, _ = u.User.Password()
	cfg.Logger = &mysql.NopLogger{} // its errors are returned too
	connector, err := mysql.NewConnector(cfg)
	if err != nil {
		return nil, err
	}
	db := sql.OpenDB(connector)
	db.SetConnMaxIdleTime(timeout) // before the server hangs up
	return db, nil
}

// SQLite returns the database in the file at an absolute path. Its transactions
// take the write lock as they begin, and wait for other processes.
func SQLite(path string) *sql.DB {
	source := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: url.Values{
		"_pragma": {"busy_timeout(10000)", "foreign_keys(on)", "synchronous(full)"},
		"_txlock": {"immediate"},
	}.Encode()}
	db, _ := sql.Open("sqlite", source.String()) // it fails only without the driver
	return db
}
