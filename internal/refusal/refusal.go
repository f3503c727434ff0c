// Package refusal keeps what is known about a refused call for a lock beside its
// error. A *dlock.Error has no room for that: programs compare it, and its Err, with ==.
package refusal

import (
	"errors"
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

var attached sync.Map // of Details, by a weak pointer to their error

// Attach keeps details for as long as err is in use. They must not refer to it.
func Attach[E any](err *E, details Details) {
	key := weak.Make(err)
	attached.Store(key, details)
	runtime.AddCleanup(err, func(key weak.Pointer[E]) { attached.Delete(key) }, key)
}

// Of returns the details of the outermost *E in err that has any.
func Of[E any, P interface {
	*E
	error
}](err error) Details {
	for found := P(nil); errors.As(err, &found); err = errors.Unwrap(found) {
		if details, ok := attached.Load(weak.Make((*E)(found))); ok {
			return details.(Details)
		}
	}
	return Details{}
}
