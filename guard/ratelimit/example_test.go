package ratelimit_test

import (
	"context"
	"fmt"
	"time"

	"github.com/go-dlock/dlock/guard/ratelimit"
)

// Five text messages an hour to each number, two at once. With NewRedis in
// place of NewMemory, all instances share the limit.
func Example() {
	limiter, _ := ratelimit.NewMemory(ratelimit.Limit{Name: "sms", Rate: 5, Per: time.Hour, Burst: 2})

	for range 3 {
		decision, err := limiter.Allow(context.Background(), "+1 555 0100", 1)
		fmt.Println(decision.Allowed, decision.RetryAfter.Round(time.Minute), err)
	}
	// Output:
	// true 0s <nil>
	// true 0s <nil>
	// false 12m0s <nil>
}
