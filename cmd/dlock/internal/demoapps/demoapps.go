// Package demoapps simulates applications that contend for a few locks, so that
// the console of "dlock serve --demo" has something to show.
package demoapps

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/go-dlock/dlock"
)

// A NewClient connects to the service's lock store under another identity.
type NewClient func(identity string) (*dlock.Client, error)

// Apps are the running applications. They use only keys that start with "demo:".
type Apps struct {
	clients []*dlock.Client
	stop    context.CancelFunc
	running sync.WaitGroup
}

// A task is what one goroutine of an application does, over and over.
type task func(context.Context, *dlock.Client)

var applications = map[string][]task{
	"demo-checkout-1": {buy, buy, browse, browse},
	"demo-checkout-2": {buy, buy, browse, export},
	"demo-backoffice": {export, export, reprice, report, transfer("a", "b")},
	"demo-billing":    {export, report, transfer("b", "a")},
}

// Start runs the applications until [Apps.Stop].
func Start(connect NewClient) (*Apps, error) {
	ctx, stop := context.WithCancel(context.Background())
	a := &Apps{stop: stop}
	for identity, tasks := range applications {
		client, err := connect(identity)
		if err != nil {
			return nil, errors.Join(err, a.Stop())
		}
		a.clients = append(a.clients, client)
		for _, task := range tasks {
			a.running.Go(func() {
				for ctx.Err() == nil {
					task(ctx, client)
					pause(ctx, 100*time.Millisecond, 500*time.Millisecond)
				}
			})
		}
	}
	return a, nil
}

// Stop releases their locks.
func (a *Apps) Stop() (err error) {
	a.stop()
	a.running.Wait()
	for _, client := range a.clients {
		err = errors.Join(err, client.Close())
	}
	return err
}

func pause(ctx context.Context, least, most time.Duration) {
	select {
	case <-time.After(least + rand.N(most-least+1)):
	case <-ctx.Done():
	}
}

// hold ignores errors, since users are invited to revoke these locks and to stop the store.
func hold(ctx context.Context, locker *dlock.Locker, least, most time.Duration) {
	_ = locker.Do(ctx, func(ctx context.Context) error {
		pause(ctx, least, most)
		return nil
	})
}

func taskLabel(task string) dlock.Option { return dlock.WithLabels(map[string]string{"task": task}) }

func buy(ctx context.Context, c *dlock.Client) {
	hold(ctx, c.Mutex("demo:stock:oolong", taskLabel("checkout")), 100*time.Millisecond, 400*time.Millisecond)
}

func browse(ctx context.Context, c *dlock.Client) {
	hold(ctx, c.RWMutex("demo:price-list", taskLabel("browse")).Reader(), 300*time.Millisecond, 1200*time.Millisecond)
}

func reprice(ctx context.Context, c *dlock.Client) {
	hold(ctx, c.Mutex("demo:price-list", taskLabel("reprice")), 500*time.Millisecond, time.Second)
	pause(ctx, 3*time.Second, 6*time.Second)
}

func export(ctx context.Context, c *dlock.Client) {
	hold(ctx, c.Semaphore("demo:export-slots", 2, taskLabel("export")), 2*time.Second, 6*time.Second)
}

// report seems to hang, which gives an operator something to revoke.
func report(ctx context.Context, c *dlock.Client) {
	hold(ctx, c.Mutex("demo:nightly-report", taskLabel("report")), time.Hour, time.Hour)
}

// transferEvery is when two transfers start, in opposite orders. They deadlock until dlock breaks that,
// or on Redlock, until their wait runs out.
const transferEvery = 5 * time.Second

func transfer(from, to string) task {
	return func(ctx context.Context, c *dlock.Client) {
		wait := time.Until(time.Now().Truncate(transferEvery).Add(transferEvery))
		pause(ctx, wait, wait)
		_ = c.Mutex("demo:account:"+from, taskLabel("transfer")).Do(ctx, func(ctx context.Context) error {
			pause(ctx, 100*time.Millisecond, 100*time.Millisecond)
			hold(ctx, c.Mutex("demo:account:"+to, taskLabel("transfer"), dlock.WithWaitTimeout(4*time.Second)), 100*time.Millisecond, 200*time.Millisecond)
			return nil
		})
	}
}
