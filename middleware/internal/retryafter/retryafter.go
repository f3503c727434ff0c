// Package retryafter writes the Retry-After header.
package retryafter

import (
	"net/http"
	"strconv"
	"time"
)

// Set sets the header if d is positive. It rounds up, so that a caller who
// obeys it does not come back early.
func Set(header http.Header, d time.Duration) {
	if d > 0 {
		header.Set("Retry-After", strconv.FormatInt(int64((d-1)/time.Second)+1, 10))
	}
}
