package store

import (
	"context"
	"fmt"
	"time"

	"github.com/go-dlock/dlock/driver/dlockredis/internal/transport"
)

// MinWait is how long a server always gets to answer, when others' answers would do.
const MinWait = 100 * time.Millisecond

// FanOut asks all of servers at once, and returns the answers that it gets, in
// any order. It fails unless they are enough. Once they are, the other servers
// get only as long again as those took, or MinWait.
//
// It returns when ctx ends, which go-redis does not while it reads.
func FanOut[S, T any](ctx context.Context, servers []S, enough int, ask func(S) (T, error)) (answers []T, _ error) {
	type result struct {
		answer T
		err    error
	}
	n, began := len(servers), time.Now()
	results := make(chan result, n)
	for _, server := range servers {
		go func() {
			answer, err := ask(server)
			results <- result{answer, err}
		}()
	}
	var timeout <-chan time.Time
	for failed := 0; len(answers)+failed < n; {
		select {
		case r := <-results:
			switch {
			case r.err == nil:
				answers = append(answers, r.answer)
				if len(answers) == enough {
					timeout = time.After(max(MinWait, time.Since(began)))
				}
			case n == enough:
				return nil, r.err
			case failed == n-enough:
				return nil, fmt.Errorf("%d of %d servers failed, and %d must answer: %w", failed+1, n, enough, r.err)
			default:
				failed++
			}
		case <-timeout:
			return answers, nil
		case <-ctx.Done():
			return nil, transport.ErrNoAnswer
		}
	}
	return answers, nil
}
