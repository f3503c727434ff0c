package driverkit

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"sync"
	"time"
)

// While a call is out, the next one starts when any of three things happens.
const (
	// fullEnough operations are pending. The server then works on one batch while
	// we prepare the next. Smaller ones cost both ends more than they save.
	fullEnough = 32

	// This share of the recent callers is pending. Five callers could never reach
	// fullEnough, and each would wait out another's round trip before its own.
	shareOfCallers = 1.0 / 3

	// The latest call has been out for this long, so that a hung connection or a
	// distant server holds others up for no longer.
	stallAfter = 2 * time.Millisecond
)

// A server is far if even its fastest calls take this long. Waiting for a reply then costs
// more than a call does, so operations wait only for one that is about to come.
const farAway = 500 * time.Microsecond

// fastestGrowth lets the fastest call be forgotten, since a server can move.
const fastestGrowth = 1.01

// Callers that have just been answered are often back at once. A call to a far
// server waits this long for them, so that they stay together.
const (
	backWithin = 200 * time.Microsecond
	maxYields  = 2000 // for a fake clock, which stands still meanwhile
)

// callersDecay shrinks the count of recent callers at each call. Without it, the
// few callers that follow a burst would wait for a batch of the burst's size.
const callersDecay = 0.95

// A BatchConfig says how a [Batcher] makes its calls.
type BatchConfig[T any] struct {
	MaxSize  int // operations in one call
	MaxCalls int // at once, which bounds what a silent server ties up

	// KeepSender keeps one idle goroutine until the batcher's context ends. Its
	// stack has grown to fit the store's client, which saves a lone caller time.
	KeepSender bool

	// Send makes one call for batch, which it may change. It returns the
	// operations to pass to Report.
	Send func(batch []T) []T

	// Report hands an operation's result to its caller, and must not block. It
	// runs once the call no longer counts as out, so that the caller's next
	// operation does not wait for it.
	Report func(T)
}

// A Batcher gathers concurrent operations into shared calls. A lone operation
// goes straight out. Those that arrive while calls are out go together in the next.
type Batcher[T any] struct {
	life context.Context
	cfg  BatchConfig[T]
	wake chan struct{} // for the idle sender

	mu             sync.Mutex
	pending        []T
	calls          []time.Time   // when each call that is out began, oldest first
	inCalls        int           // operations
	fastest        time.Duration // of the recent calls; 0 before the first
	answeredAt     time.Time     // of the latest call
	notBack        int           // of the callers that were answered about then
	recentCallers  float64       // the most operations that were lately out or pending at once
	senderStarting bool          // a sender is about to take pending
	senderIdle     bool          // a sender waits on wake
	timerSet       bool          // dispatch will be called again after stallAfter
}

// NewBatcher returns a Batcher that keeps no idle goroutine once life has ended.
func NewBatcher[T any](life context.Context, cfg BatchConfig[T]) *Batcher[T] {
	return &Batcher[T]{life: life, cfg: cfg, wake: make(chan struct{}, 1)}
}

// Submit queues op and returns at once.
func (b *Batcher[T]) Submit(op T) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.pending, b.notBack = append(b.pending, op), b.notBack-1
	b.dispatch()
}

// dispatch sees to it that what is pending will be sent. The caller holds b.mu.
func (b *Batcher[T]) dispatch() {
	switch {
	case len(b.pending) == 0 || b.senderStarting:
	case !b.mayCall():
		if !b.timerSet && len(b.calls) < b.cfg.MaxCalls {
			b.timerSet = true
			time.AfterFunc(stallAfter, b.checkStall)
		}
	case b.senderIdle && b.life.Err() == nil:
		b.senderStarting, b.senderIdle = true, false
		b.wake <- struct{}{}
	default:
		b.senderStarting = true
		go b.runSender()
	}
}

func (b *Batcher[T]) mayCall() bool {
	out := len(b.calls)
	if out == 0 || out >= b.cfg.MaxCalls {
		return out == 0
	}
	if b.fastest >= farAway && time.Since(b.calls[0]) < b.fastest*3/4 {
		return true
	}
	return float64(len(b.pending)) >= min(fullEnough, b.recentCallers*shareOfCallers) || time.Since(b.calls[out-1]) >= stallAfter
}

func (b *Batcher[T]) checkStall() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.timerSet = false
	b.dispatch()
}

// runSender holds b.mu except while it calls or idles.
func (b *Batcher[T]) runSender() {
	b.mu.Lock() // a deferred unlock would hide a panic of Send behind its own
	for {
		b.senderStarting = false
		for len(b.pending) > 0 && !b.senderStarting && b.mayCall() {
			b.gather()
			b.call()
		}
		b.dispatch()
		if !b.idle() {
			b.mu.Unlock()
			return
		}
	}
}

// idle waits for more work, unless another sender does. It reports whether any has come.
func (b *Batcher[T]) idle() bool {
	if b.senderIdle || b.senderStarting || !b.cfg.KeepSender {
		return false
	}
	b.senderIdle = true
	b.mu.Unlock()
	select {
	case <-b.wake:
		b.mu.Lock()
		return true
	case <-b.life.Done():
		b.mu.Lock()
		select {
		case <-b.wake: // dispatch chose this sender just before life ended, and starts no other
			return true
		default:
			return false
		}
	}
}

// gather yields, since a timer would wait for a millisecond.
func (b *Batcher[T]) gather() {
	b.senderStarting = true
	for range maxYields {
		if b.fastest < farAway || b.notBack <= 0 || len(b.pending) >= fullEnough || time.Since(b.answeredAt) >= backWithin {
			break
		}
		b.mu.Unlock()
		runtime.Gosched()
		b.mu.Lock()
	}
	b.senderStarting = false
}

func (b *Batcher[T]) noteAnswer(began time.Time, callers int) {
	if callers == 0 { // no call was made
		return
	}
	now := time.Now()
	if now.Sub(b.answeredAt) >= backWithin {
		b.notBack = 0
	}
	b.answeredAt, b.notBack = now, max(0, b.notBack)+callers
	b.fastest = min(now.Sub(began), cmp.Or(time.Duration(float64(b.fastest)*fastestGrowth), time.Hour))
}

// call sends the oldest pending operations and reports their results.
func (b *Batcher[T]) call() {
	batch, began := b.takeBatch(), time.Now()
	b.calls, b.inCalls = append(b.calls, began), b.inCalls+len(batch)
	b.recentCallers = max(b.recentCallers*callersDecay, float64(b.inCalls+len(b.pending)))
	b.dispatch()
	b.mu.Unlock()

	answered := b.cfg.Send(batch)

	b.mu.Lock()
	b.noteAnswer(began, len(answered))
	i := slices.IndexFunc(b.calls, began.Equal)
	b.calls, b.inCalls = slices.Delete(b.calls, i, i+1), b.inCalls-len(batch)
	b.mu.Unlock()
	for _, op := range answered {
		b.cfg.Report(op)
	}
	b.mu.Lock()
}

func (b *Batcher[T]) takeBatch() []T {
	n := min(len(b.pending), b.cfg.MaxSize)
	batch := slices.Clone(b.pending[:n])
	clear(b.pending[:n])
	if n == len(b.pending) {
		b.pending = b.pending[:0]
	} else {
		b.pending = b.pending[n:]
	}
	return batch
}
