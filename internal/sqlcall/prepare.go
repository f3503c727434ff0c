package sqlcall

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
)

// prepare finds out what the database is and, if it lacks the table, creates that.
func (db *DB) prepare(s *Session) (Dialect, error) {
	if db.ready.Load() {
		return *db.dialect.Load(), nil
	}
	select {
	case db.preparing <- struct{}{}:
		defer func() { <-db.preparing }()
	case <-s.ctx.Done():
		return "", s.ctx.Err()
	}
	if db.ready.Load() {
		return *db.dialect.Load(), nil
	}
	d, err := detect(s)
	if err != nil {
		return "", err
	}
	// It looks first, since a user without the right to create may not even ask to.
	_, err = s.Exec("SELECT name FROM " + db.table.Name + " WHERE 1 = 0")
	if err != nil && kindOf(err) == missing && !db.noCreate {
		for _, statement := range db.table.Schema(d) {
			_, err = s.Exec(statement)
			if err != nil {
				break
			}
		}
		if err != nil && kindOf(err) == refused {
			err = fmt.Errorf("%s %s: %w", db.table.Name, createYourself, err)
		}
	}
	if err == nil {
		db.dialect.Store(&d)
		db.ready.Store(true)
	}
	return d, err
}

// detect refuses a database whose statements would not be seen by other processes.
func detect(s *Session) (Dialect, error) {
	version, err := s.Text("SELECT version()")
	switch {
	case err != nil && strings.Contains(err.Error(), "no such function"):
		file, err := s.Text("SELECT file FROM pragma_database_list WHERE name = 'main'")
		if err == nil && file == "" {
			err = unfit{errors.New("a SQLite database in memory is private to a connection or a process; use a file, or dlockmem")}
		}
		return SQLite, err
	case err != nil || strings.HasPrefix(version, "PostgreSQL"):
		return PostgreSQL, err
	case version == "" || version[0] < '0' || version[0] > '9':
		return "", unfit{fmt.Errorf("%.60q is not PostgreSQL, MySQL, MariaDB or SQLite", version)}
	}
	var name, value string
	var problem error
	err = s.Query("SHOW VARIABLES WHERE Variable_name IN ('autocommit', 'tx_isolation', 'transaction_isolation')", func() {
		switch value {
		case "OFF":
			problem = unfit{errors.New("autocommit is off, so nothing would be committed; add autocommit=1 to the DSN")}
		case "READ-UNCOMMITTED":
			problem = unfit{errors.New("the isolation level is READ UNCOMMITTED, which shows what may never commit; choose any other")}
		}
	}, &name, &value)
	return MySQL, cmp.Or(err, problem)
}
