package route

import (
	"context"
	"net/http"
	"reflect"
)

// CopyBack gives r what a handler did to inner, its copy with another context.
// The server removes the temporary files of a form that it finds on r, and
// earlier middleware reads r's form and pattern.
func CopyBack(r, inner *http.Request) {
	if changed := inner.WithContext(r.Context()); !reflect.DeepEqual(changed, r) { // a write could race with r's other readers
		*r = *changed
	}
}

// WithAddedValues returns outer, with the values that a handler added to given
// when it made derived. given has ended, and its leases must not get out.
func WithAddedValues(outer, given, derived context.Context) context.Context {
	return addedValues{outer, given, derived}
}

type addedValues struct {
	context.Context
	given, derived context.Context
}

func (c addedValues) Value(key any) any {
	if value := c.derived.Value(key); value != nil && (!reflect.ValueOf(value).Comparable() || value != c.given.Value(key)) {
		return value
	}
	return c.Context.Value(key)
}
