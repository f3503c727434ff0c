// Package webapi is what the lock console's routes share with the admin service's:
// reading a query strictly, times, and the answers to errors.
package webapi

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

const (
	defaultPageSize = 100
	maxPageSize     = 1000
)

// ReadQuery refuses what net/http would pass over: a parameter that is malformed,
// misspelt or repeated.
func ReadQuery(r *http.Request, known ...string) (url.Values, error) {
	params, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return nil, BadField("query", fmt.Sprintf("must be percent-encoded: %.100s", err))
	}
	for name, values := range params {
		if !slices.Contains(known, name) {
			return nil, BadField(fmt.Sprintf("%.40q", name), "is none of "+strings.Join(known, ", "))
		} else if len(values) > 1 {
			return nil, BadField(name, "is given more than once")
		}
	}
	return params, nil
}

// ReadLimit returns the size of the page that params ask for.
func ReadLimit(params url.Values) (int, error) {
	return ReadNumber(params, "limit", defaultPageSize, 1, maxPageSize)
}

// ReadNumber returns a parameter that must be from least to most, or fallback if it is not given.
func ReadNumber(params url.Values, name string, fallback, least, most int) (int, error) {
	if !params.Has(name) {
		return fallback, nil
	}
	n, err := strconv.Atoi(params.Get(name))
	if err != nil || n < least || n > most {
		return 0, BadField(name, fmt.Sprintf("must be a whole number from %d to %d", least, most))
	}
	return n, nil
}
