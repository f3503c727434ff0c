package dlock_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"sync"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/driver/dlockmem"
	"github.com/go-dlock/dlock/internal/parallel"
)

// newClient stands for a service's set-up. With several instances, the backend
// would come from dlockredis.New or dlockurl.Open.
func newClient() *dlock.Client {
	client, err := dlock.New(dlockmem.New(), nil)
	if err != nil {
		log.Fatal(err)
	}
	return client
}

// A hundred buyers compete for ten items.
func Example() {
	client := newClient()
	defer client.Close()

	stock, sold := 10, 0
	var buyers parallel.Group
	for range 100 {
		buyers.Go(func() {
			err := client.Mutex("stock:42").Do(context.Background(), func(context.Context) error {
				if stock > 0 {
					stock--
					sold++
				}
				return nil
			})
			if err != nil {
				log.Print(err)
			}
		})
	}
	buyers.Wait()
	fmt.Println("sold", sold, "and", stock, "left")
	// Output: sold 10 and 0 left
}

// Many requests miss the cache at once, and one of them rebuilds the entry.
func Example_rebuildCacheOnce() {
	client := newClient()
	defer client.Close()

	var cache sync.Map
	price := func(ctx context.Context, sku string) (int, error) {
		if cached, ok := cache.Load(sku); ok {
			return cached.(int), nil
		}
		var price int
		err := client.Mutex("cache:"+sku).Do(ctx, func(context.Context) error {
			if cached, ok := cache.Load(sku); ok { // rebuilt while we waited
				price = cached.(int)
				return nil
			}
			fmt.Println("asking the database")
			price = 250
			cache.Store(sku, price)
			return nil
		})
		return price, err
	}

	var requests parallel.Group
	for range 50 {
		requests.Go(func() {
			if _, err := price(context.Background(), "tea"); err != nil {
				log.Print(err)
			}
		})
	}
	requests.Wait()
	// Output: asking the database
}

// A function that takes a lock can call another that takes the same one, as
// long as it passes on its context.
func Example_reentry() {
	client := newClient()
	defer client.Close()

	account := client.Mutex("account:7")
	charge := func(ctx context.Context) error {
		return account.Do(ctx, func(context.Context) error {
			fmt.Println("charged")
			return nil
		})
	}
	fmt.Println(account.Do(context.Background(), charge))
	// Output:
	// charged
	// <nil>
}

func ExampleLocker_Lock() {
	client := newClient()
	defer client.Close()

	ctx := context.Background()
	lease, err := client.Mutex("report").Lock(ctx)
	if err != nil {
		log.Print(err)
		return
	}
	defer lease.Unlock()

	ctx = lease.Context(ctx) // ends if the lease is lost
	fmt.Println("holding", lease.Keys(), "with error", ctx.Err())
	// Output: holding [report] with error <nil>
}

// A job is skipped while another instance runs it, but an outage is an error.
func ExampleLocker_TryDo() {
	client := newClient()
	defer client.Close()
	elsewhere, _ := client.Mutex("nightly").Lock(context.Background())
	defer elsewhere.Unlock()

	started := false
	err := client.Mutex("nightly").TryDo(context.Background(), func(context.Context) error {
		started = true
		return nil
	})
	switch {
	case !started && errors.Is(err, dlock.ErrBusy):
		fmt.Println("already running")
	case err != nil:
		log.Print(err)
	}
	// Output: already running
}

func ExampleWithWaitTimeout() {
	client := newClient()
	defer client.Close()
	elsewhere, _ := client.Mutex("export").Lock(context.Background())
	defer elsewhere.Unlock()

	_, err := client.Mutex("export", dlock.WithWaitTimeout(10*time.Millisecond)).Lock(context.Background())
	fmt.Println(err)
	// Output: dlock: lock "export": lock is busy: context deadline exceeded
}

// Work learns of a lost lease through its context, whatever the cause.
func ExampleWithMaxHold() {
	client := newClient()
	defer client.Close()

	err := client.Mutex("import", dlock.WithMaxHold(10*time.Millisecond)).Do(context.Background(), func(ctx context.Context) error {
		<-ctx.Done() // a call that hangs
		return context.Cause(ctx)
	})
	fmt.Println(errors.Is(err, dlock.ErrLost))
	// Output: true
}

// Most of these hundred sales get the lock from the one before, without the store.
func ExampleWithLocalHandoff() {
	client := newClient()
	defer client.Close()

	stock := client.Mutex("stock:42", dlock.WithLocalHandoff(10*time.Millisecond), dlock.WithMaxWaiters(500))
	sold := 0
	var buyers parallel.Group
	for range 100 {
		buyers.Go(func() {
			err := stock.Do(context.Background(), func(context.Context) error {
				sold++
				return nil
			})
			if err != nil {
				fmt.Println(err) // ErrBusy, had 500 been waiting
			}
		})
	}
	buyers.Wait()
	fmt.Println(sold)
	// Output: 100
}

func ExampleClient_RWMutex() {
	client := newClient()
	defer client.Close()

	ctx := context.Background()
	settings := client.RWMutex("settings")
	first, _ := settings.Reader().Lock(ctx)
	defer first.Unlock()
	second, _ := settings.Reader().Lock(ctx)
	defer second.Unlock()

	_, err := settings.Writer().TryLock(ctx)
	fmt.Println(err)
	// Output: dlock: lock "settings": lock is busy
}

func ExampleClient_Semaphore() {
	client := newClient()
	defer client.Close()

	exports := client.Semaphore("exports", 2)
	for range 3 {
		_, err := exports.TryLock(context.Background())
		fmt.Println(err)
	}
	// Output:
	// <nil>
	// <nil>
	// dlock: lock "exports": lock is busy
}

// Transfers in opposite directions cannot deadlock.
func ExampleClient_Multi() {
	client := newClient()
	defer client.Close()

	balance := map[string]int{"a": 100, "b": 100}
	transfer := func(from, to string, amount int) {
		err := client.Multi([]string{"account:" + from, "account:" + to}).Do(context.Background(), func(context.Context) error {
			balance[from] -= amount
			balance[to] += amount
			return nil
		})
		if err != nil {
			log.Print(err)
		}
	}
	var transfers parallel.Group
	transfers.Go(func() { transfer("a", "b", 30) })
	transfers.Go(func() { transfer("b", "a", 5) })
	transfers.Wait()
	fmt.Println(balance)
	// Output: map[a:75 b:125]
}

// The resource refuses a holder that wakes from a pause after its successor has written.
func ExampleLease_Token() {
	client := newClient()
	defer client.Close()

	var highest int64 // stored with the resource, and checked in its transaction
	write := func(token int64) string {
		if token < highest {
			return "refused"
		}
		highest = token
		return "written"
	}

	paused, _ := client.Mutex("ledger").Lock(context.Background())
	_ = paused.Unlock() // as its expiry would
	successor, _ := client.Mutex("ledger").Lock(context.Background())
	defer successor.Unlock()

	fmt.Println(write(successor.Token()), write(paused.Token()))
	// Output: written refused
}

func ExampleFromContext() {
	client := newClient()
	defer client.Close()

	_ = client.Mutex("ledger").Do(context.Background(), func(ctx context.Context) error {
		lease, held := dlock.FromContext(ctx, "ledger")
		fmt.Println(held, lease.Token() > 0)
		return nil
	})
	// Output: true true
}

// Background work waits its turn, rather than pass as the holder that started it.
func ExampleWithoutLeases() {
	client := newClient()
	defer client.Close()

	order := client.Mutex("order:9")
	var background parallel.Group
	_ = order.Do(context.Background(), func(ctx context.Context) error {
		detached := context.WithoutCancel(dlock.WithoutLeases(ctx))
		background.Go(func() {
			_ = order.Do(detached, func(context.Context) error {
				fmt.Println("receipt sent")
				return nil
			})
		})
		fmt.Println("order saved")
		return nil
	})
	background.Wait()
	// Output:
	// order saved
	// receipt sent
}

func ExampleClient_Shutdown() {
	client := newClient()
	defer client.Close() // ends whatever outlasts the shutdown

	lease, _ := client.Mutex("batch").Lock(context.Background())
	go func() {
		defer lease.Unlock()
		fmt.Println("batch finished")
	}()

	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	fmt.Println(client.Shutdown(ctx))
	// Output:
	// batch finished
	// <nil>
}
