// Package demo is what "dlock serve --demo" adds: sample products, a crowd that
// contends for a few locks, and flash sales.
package demo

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

// A Crowd plays a few applications, which use only keys that start with "demo:".
type Crowd struct {
	clients []*dlock.Client
	stop    context.CancelFunc
	acting  sync.WaitGroup
}

// An act is what one goroutine of an application does, over and over.
type act func(context.Context, *dlock.Client)

var applications = map[string][]act{
	"demo-checkout-1": {buy, buy, browse, browse},
	"demo-checkout-2": {buy, buy, browse, export},
	"demo-backoffice": {export, export, reprice, report, transfer("a", "b")},
	"demo-billing":    {export, report, transfer("b", "a")},
}

// StartCrowd keeps the crowd busy until [Crowd.Stop].
func StartCrowd(connect NewClient) (*Crowd, error) {
	ctx, stop := context.WithCancel(context.Background())
	c := &Crowd{stop: stop}
	for identity, acts := range applications {
		client, err := connect(identity)
		if err != nil {
			return nil, errors.Join(err, c.Stop())
		}
		c.clients = append(c.clients, client)
		for _, act := range acts {
			c.acting.Go(func() {
				for ctx.Err() == nil {
					act(ctx, client)
					pause(ctx, 100*time.Millisecond, 500*time.Millisecond)
				}
			})
		}
	}
	return c, nil
}

// Stop releases the crowd's locks.
func (c *Crowd) Stop() (err error) {
	c.stop()
	c.acting.Wait()
	for _, client := range c.clients {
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

// hold passes over errors, since revocations and outages are there to be tried.
func hold(ctx context.Context, locker *dlock.Locker, least, most time.Duration) {
	_ = locker.Do(ctx, func(ctx context.Context) error {
		pause(ctx, least, most)
		return nil
	})
}

func doing(task string) dlock.Option { return dlock.WithLabels(map[string]string{"task": task}) }

func buy(ctx context.Context, c *dlock.Client) {
	hold(ctx, c.Mutex("demo:stock:oolong", doing("checkout")), 100*time.Millisecond, 400*time.Millisecond)
}

func browse(ctx context.Context, c *dlock.Client) {
	hold(ctx, c.RWMutex("demo:price-list", doing("browse")).Reader(), 300*time.Millisecond, 1200*time.Millisecond)
}

func reprice(ctx context.Context, c *dlock.Client) {
	hold(ctx, c.Mutex("demo:price-list", doing("reprice")), 500*time.Millisecond, time.Second)
	pause(ctx, 3*time.Second, 6*time.Second)
}

func export(ctx context.Context, c *dlock.Client) {
	hold(ctx, c.Semaphore("demo:export-slots", 2, doing("export")), 2*time.Second, 6*time.Second)
}

// report seems to hang, which gives an operator something to revoke.
func report(ctx context.Context, c *dlock.Client) {
	hold(ctx, c.Mutex("demo:nightly-report", doing("report")), time.Hour, time.Hour)
}

// transferEvery is when two transfers start, in opposite orders. They deadlock until dlock breaks that,
// or on Redlock, until their wait runs out.
const transferEvery = 5 * time.Second

func transfer(from, to string) act {
	return func(ctx context.Context, c *dlock.Client) {
		wait := time.Until(time.Now().Truncate(transferEvery).Add(transferEvery))
		pause(ctx, wait, wait)
		_ = c.Mutex("demo:account:"+from, doing("transfer")).Do(ctx, func(ctx context.Context) error {
			pause(ctx, 100*time.Millisecond, 100*time.Millisecond)
			hold(ctx, c.Mutex("demo:account:"+to, doing("transfer"), dlock.WithWaitTimeout(4*time.Second)), 100*time.Millisecond, 200*time.Millisecond)
			return nil
		})
	}
}
