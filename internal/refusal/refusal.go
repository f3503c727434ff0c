// Package refusal keeps what is known about a refused call for a lock beside its
// error. A *dlock.Error has no room for that: programs compare it, and its Err, with ==.
package refusal

import (
	"errors"
	"reflect"
	"runtime"
	"sync"
	"weak"

	"github.com/go-dlock/dlock/driver"
)

// Details go with one error. Either may be nil.
type Details struct {
	Holder func() driver.ClaimInfo
	Note   *Note // of the request that asked
}

// attached has each *entry by its error's address. A weak pointer cannot be the
// key: Go 1.24 dies on making one to a package's variable, which Of may be given.
var attached sync.Map

type entry[E any] struct {
	Details
	err weak.Pointer[E] // its address may have gone to another error
}

// Attach keeps details for as long as err, a new error, is in use. They must not refer to it.
func Attach[E any](err *E, details Details) {
	address, e := reflect.ValueOf(err).Pointer(), &entry[E]{details, weak.Make(err)}
	attached.Store(address, e)
	runtime.AddCleanup(err, func(e *entry[E]) { attached.CompareAndDelete(address, e) }, e)
}

// Of returns the details of the outermost *E in err that has any.
func Of[E any, P interface {
	*E
	error
}](err error) Details {
	for found := P(nil); errors.As(err, &found); err = errors.Unwrap(found) {
		stored, _ := attached.Load(reflect.ValueOf(found).Pointer())
		if e, ok := stored.(*entry[E]); ok && e.err.Value() == (*E)(found) {
			return e.Details
		}
	}
	return Details{}
}
