package idempotency_test

import (
	"context"
	"fmt"

	"github.com/go-dlock/dlock/guard/idempotency"
)

// A message that is delivered twice is acted on once. With NewRedis in place of
// NewMemory, that holds across instances.
func Example() {
	store, _ := idempotency.NewMemory(nil)

	for range 2 {
		message := idempotency.Request{Key: "refunds/81", Payload: []byte(`{"cents":500}`)}
		receipt, replayed, err := store.Do(context.Background(), message, func(context.Context) ([]byte, error) {
			fmt.Println("refunding")
			return []byte("receipt 1"), nil
		})
		fmt.Println(string(receipt), replayed, err)
	}
	// Output:
	// refunding
	// receipt 1 false <nil>
	// receipt 1 true <nil>
}
