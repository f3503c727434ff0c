package sqlcall

import (
	"errors"
	"regexp"
	"strings"

	"github.com/go-dlock/dlock/driver"
)

// A kind says what to do about an error.
type kind uint8

const (
	broken   kind = iota // the connection has failed, so the statement's fate is unknown
	conflict             // it was rolled back, and may well succeed again
	readOnly
	missing // the table is
	refused // and will be again
	other   // the database has answered with an error that may pass
)

// An unfit is the finding that a database cannot serve as it is set up.
type unfit struct{ error }

// Unreadable returns the error for what this release cannot read.
func Unreadable(what string) error {
	return &failure{refused, errors.New(what + " was written by a later release, or by hand")}
}

// No driver is imported, so errors are known by their codes: a SQLSTATE or its
// class, MySQL's number, or the words of SQLite or of a client.
var (
	bySQLState = map[string]kind{
		"40001": conflict, "40P01": conflict, "55P03": conflict, "57014": conflict,
		"23505": conflict, "42P07": conflict, "42710": conflict, // of instances that create the table at once
		"25006": readOnly, "42P01": missing,
		"08": broken, "57": broken, "28": refused, "3D": refused, "3F": refused, "42": refused, "0A": refused,
	}
	byMySQLNumber = map[string]kind{
		"1205": conflict, "1213": conflict, "1020": conflict, "1180": conflict, "3101": conflict,
		"1290": readOnly, "1792": readOnly, "1836": readOnly, "1146": missing,
		"1053": broken, "1927": broken, "4031": broken, "1317": broken,
		"1044": refused, "1045": refused, "1046": refused, "1049": refused, "1064": refused, "1142": refused, "1143": refused, "1698": refused,
	}
	byWords = map[string]kind{
		"is locked": conflict, "readonly database": readOnly, "no such table": missing,
		"unable to open database": refused, "not a database": refused, "syntax error": refused, "disk is full": other,
		"cannot parse": refused, "x509:": refused, "sql: database is closed": refused,
	}
	mySQLNumber = regexp.MustCompile(`\bError (\d{4})\b`)
)

func kindOf(err error) kind {
	var coded interface{ SQLState() string }
	switch {
	case err == nil:
		return other
	case errors.As(err, new(unfit)):
		return refused
	case errors.As(err, &coded):
		state := coded.SQLState() + "     "
		return lookUp(bySQLState, state[:5], state[:2])
	}
	if number := mySQLNumber.FindStringSubmatch(err.Error()); number != nil {
		return lookUp(byMySQLNumber, number[1])
	}
	for words, k := range byWords {
		if strings.Contains(err.Error(), words) {
			return k
		}
	}
	return broken
}

func lookUp(kinds map[string]kind, codes ...string) kind {
	for _, code := range codes {
		if k, known := kinds[code]; known {
			return k
		}
	}
	return other
}

const createYourself = `is missing; run the statements that "dlock schema" or dlocksql.Schema gives`

// A failure is the database's own error, with what it means.
type failure struct {
	kind  kind
	cause error
}

func (f *failure) Error() string {
	meaning := map[kind]string{
		conflict: "other sessions kept its rows locked: ",
		readOnly: "the database is read-only, as a replica is; connect to the primary: ",
		missing:  "a table " + createYourself + ": ",
	}[f.kind]
	return driver.ErrUnavailable.Error() + ": " + meaning + f.cause.Error()
}

func (f *failure) Unwrap() []error { return []error{driver.ErrUnavailable, f.cause} }

// IsPermanent reports whether an error of [DB.Call] will last until somebody changes a setting.
func IsPermanent(err error) bool {
	var f *failure
	return errors.As(err, &f) && (f.kind == refused || f.kind == missing)
}
