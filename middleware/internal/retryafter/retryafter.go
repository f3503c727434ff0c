// Package retryafter writes the Retry-After header.
package retryafter

import (
	"net/http"
	"strconv"
	"time"
)

// Set sets the header if d is positive.
func Set(header http.Header, d time.Duration) {
	if d > 0 {
		header.Set("Retry-After", strconv.FormatInt(Seconds(d), 10))
	}
}

// Seconds rounds d up, so that a caller who obeys it does not come back early.
func Seconds(d time.Duration) int64 {
	if d <= 0 {
		return 0
	}
	return int64((d-1)/time.Second) + 1
}
