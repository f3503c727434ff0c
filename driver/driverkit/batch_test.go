package driverkit

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-dlock/dlock/internal/parallel"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/fakeclock"
)

const roundTrip = time.Millisecond

func newFarBatcher(t *testing.T, calls *atomic.Int64) *Batcher[chan struct{}] {
	send := func(ops []chan struct{}) []chan struct{} {
		calls.Add(1)
		time.Sleep(roundTrip)
		return ops
	}
	return NewBatcher(t.Context(), BatchConfig[chan struct{}]{
		MaxSize: 128, MaxCalls: 8, KeepSender: true, Send: send, Report: func(done chan struct{}) { close(done) },
	})
}

func call(batcher *Batcher[chan struct{}]) {
	done := make(chan struct{})
	batcher.Submit(done)
	<-done
}

// drive has callers each make a hundred ops in turn.
func drive(t *testing.T, callers int) (took time.Duration, opsPerCall int) {
	var calls atomic.Int64
	fakeclock.Test(t, func(t *testing.T) {
		batcher, began := newFarBatcher(t, &calls), time.Now()
		var calling parallel.Group
		for caller := range callers {
			calling.Go(func() {
				time.Sleep(time.Duration(caller) * time.Microsecond)
				for range 100 {
					call(batcher)
				}
			})
		}
		calling.Wait()
		took = time.Since(began)
	})
	return took, 100 * callers / int(calls.Load())
}

func TestFewCallersDoNotWaitForEachOtherAndManyShareCalls(t *testing.T) {
	took, _ := drive(t, 3)
	testenv.Equal(t, "a hundred round trips of each of three", took.Round(10*time.Millisecond), 100*time.Millisecond)
	_, opsPerCall := drive(t, 100)
	testenv.Equal(t, "a hundred callers share calls", opsPerCall >= fullEnough/2, true)
}

func TestOpForAFarServerDoesNotWaitForTheCallThatIsOut(t *testing.T) {
	fakeclock.Test(t, func(t *testing.T) {
		batcher := newFarBatcher(t, new(atomic.Int64))
		var calling parallel.Group
		for range 30 { // which raises the size of a batch that is worth waiting for
			calling.Go(func() { call(batcher) })
		}
		calling.Wait()
		for caller := range 3 {
			calling.Go(func() {
				time.Sleep(time.Duration(caller) * roundTrip / 4)
				began := time.Now()
				call(batcher)
				if took := time.Since(began); took != roundTrip {
					t.Errorf("caller %d took %v", caller, took)
				}
			})
		}
		calling.Wait()
	})
}
