package cronlock_test

import (
	"context"
	"fmt"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/driver/dlockmem"
	"github.com/go-dlock/dlock/guard/cronlock"
)

// The second call is too late, though the lock is free by then. With NewRedis
// in place of NewMemory, it may come from another instance.
func Example() {
	client, _ := dlock.New(dlockmem.New(), nil)
	defer client.Close()
	guard, _ := cronlock.NewMemory(client, nil)

	scheduled := time.Now().Truncate(time.Hour)
	for range 2 {
		fmt.Println(guard.Run(context.Background(), "report", scheduled, func(context.Context) error {
			fmt.Println("reporting")
			return nil
		}))
	}
	// Output:
	// reporting
	// true <nil>
	// false <nil>
}

// Every instance calls Lead, and one at a time relays the outbox.
func ExampleLead() {
	client, _ := dlock.New(dlockmem.New(), nil)
	defer client.Close()
	ctx, shutDown := context.WithCancel(context.Background())
	defer shutDown()

	err := cronlock.Lead(ctx, client.Mutex("outbox"), func(ctx context.Context) error {
		fmt.Println("leading")
		shutDown()
		<-ctx.Done() // also if another instance is about to take over
		return nil
	})
	fmt.Println(err)
	// Output:
	// leading
	// <nil>
}
