package dlock

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/go-dlock/dlock/driver"
)

// A Client makes locks on one backend and keeps their leases alive. It is safe
// for concurrent use; a process usually has one.
type Client struct {
	backend   driver.Backend
	identity  string
	ttl       time.Duration
	log       *slog.Logger
	observers []Observer
	onRecheck func(key string) // c.recheck, bound once

	closeOnce sync.Once
	closeErr  error

	// mu guards the fields below and the state of every Lease, share and hold,
	// so that a loss or an unlock reaches a whole family of nested leases in
	// one step. It is never held over a call to the backend, the logger or an observer.
	mu        sync.Mutex
	phase     phase
	leases    []*Lease  // being acquired, or held; in no order
	live      countdown // of leases
	pending   countdown // claims being acquired or released, which Close waits for
	scheduler scheduler
	detector  detector
	resumed   map[driver.Ticket]*resumedClaim
	lines     map[string]*line             // by key
	unwatched map[string][]<-chan struct{} // the releases that no Unlock waits for, by key

	reports    []func() // calls to make once mu is free
	lastLogged *Error   // a loss that ends several leases is logged once
}

type phase uint8

const (
	open     phase = iota
	draining       // no new claims
	closing        // every lease has ended
	closed         // the backend is closed
)

// Config holds a Client's settings. A zero field takes its default.
type Config struct {
	// Identity names this process to operators, in at most 1 KiB. The default
	// is the host name and process id.
	Identity string

	// TTL is the longest that a dead holder blocks others. It does not limit
	// how long a live one may hold. The default is 10 s, the least 100 ms.
	TTL time.Duration

	// Logger takes lost leases and warnings about the store. The default is
	// [slog.Default].
	Logger *slog.Logger

	// Observers are told of every wait and every hold.
	Observers []Observer
}

// New returns a Client that owns b and closes it when it is itself closed. A
// nil cfg means the defaults.
func New(b driver.Backend, cfg *Config) (*Client, error) {
	if cfg == nil {
		cfg = &Config{}
	}
	c := &Client{
		backend:   b,
		identity:  cmp.Or(cfg.Identity, defaultIdentity()),
		ttl:       cmp.Or(cfg.TTL, defaultTTL),
		log:       cmp.Or(cfg.Logger, slog.Default()),
		observers: slices.Clone(cfg.Observers),
		detector:  newDetector(b),
		resumed:   make(map[driver.Ticket]*resumedClaim),
		lines:     make(map[string]*line),
		unwatched: make(map[string][]<-chan struct{}),
	}
	c.onRecheck = c.recheck
	err := cmp.Or(checkTTL(c.ttl), checkIdentity(c.identity))
	if b == nil {
		err = fmt.Errorf("%w: the backend is nil", ErrInvalid)
	} else if slices.Contains(c.observers, nil) {
		err = fmt.Errorf("%w: an observer is nil", ErrInvalid)
	}
	if err != nil {
		return nil, &Error{Op: "new", Err: err}
	}
	return c, nil
}

func defaultIdentity() string {
	host, _ := os.Hostname() // the process id alone will do
	return fmt.Sprintf("%s:%d", host, os.Getpid())
}

// Shutdown refuses new holds, fails waiting calls with [ErrClosed], and keeps
// renewing until every lease is unlocked or lost. Then it closes the client.
// Holders can still re-enter their own locks meanwhile.
//
// If ctx ends first, Shutdown returns its error and the leases stay alive. Call
// Shutdown again, or Close.
func (c *Client) Shutdown(ctx context.Context) error {
	c.mu.Lock()
	c.phase = max(c.phase, draining)
	for _, lease := range c.leases {
		if lease.interrupt != nil {
			lease.interrupt()
		}
	}
	finished := c.live.done()
	c.mu.Unlock()

	select {
	case <-finished:
	case <-ctx.Done():
		if !isClosed(finished) {
			return &Error{Op: "shutdown", Err: fmt.Errorf("leases are still held: %w", ctx.Err())}
		}
	}
	return c.Close()
}

// Close ends every live lease as lost and closes the backend. Their locks are
// left to expire, because the work under them may not have stopped yet. Waiting
// calls fail with [ErrClosed]. Close takes at most about a second, and every
// call returns the first call's result.
func (c *Client) Close() error {
	c.closeOnce.Do(func() {
		c.endLeases()
		c.awaitPending()
		if err := c.backend.Close(); err != nil {
			c.closeErr = &Error{Op: "close", Err: err}
		}
	})
	return c.closeErr
}

func (c *Client) addLease(l *Lease) {
	l.place, c.leases = len(c.leases), append(c.leases, l)
	c.live.add(1)
}

func (c *Client) removeLease(l *Lease) {
	last := len(c.leases) - 1
	c.leases[l.place], c.leases[last].place = c.leases[last], l.place
	c.leases = slices.Delete(c.leases, last, last+1)
	c.live.add(-1)
}

func (c *Client) endLeases() {
	c.mu.Lock()
	defer c.unlockAndReport()
	c.phase = closing
	c.detector.stop()
	cause := fmt.Errorf("%w: %w", ErrLost, ErrClosed)
	for _, lease := range slices.Clone(c.leases) {
		lease.lose(&Error{Op: "hold", Key: lease.locker.soleKey(), Err: cause})
	}
}

// awaitPending gives interrupted calls and pending releases a moment to take their
// claims out of the store.
func (c *Client) awaitPending() {
	c.mu.Lock()
	done := c.pending.done()
	c.mu.Unlock()

	select {
	case <-done:
	case <-time.After(unlockTimeout):
	}

	c.mu.Lock()
	c.phase = closed
	if c.scheduler.timer != nil && len(c.scheduler.holds) == 0 {
		c.scheduler.timer.Stop()
	}
	c.mu.Unlock()
}

// unlockAndReport frees c.mu after a step that may have ended leases.
func (c *Client) unlockAndReport() {
	reports := c.takeReports()
	c.mu.Unlock()
	for _, report := range reports {
		report()
	}
}

// later needs c.mu, and has unlockAndReport make the call.
func (c *Client) later(call func()) { c.reports = append(c.reports, call) }

func (c *Client) takeReports() (reports []func()) {
	reports, c.reports, c.lastLogged = c.reports, nil, nil
	return reports
}

// logLoss needs c.mu, and logs once that is free.
func (c *Client) logLoss(loss *Error) {
	if loss != c.lastLogged {
		c.lastLogged = loss
		c.later(func() { c.log.Warn("dlock: lease lost", "key", loss.Key, "cause", loss.Err) })
	}
}
