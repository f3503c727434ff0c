package driverkit

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-dlock/dlock/internal/parallel"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/fakeclock"
)

// drive has callers each make a hundred ops in turn, of a server that is 1 ms away.
func drive(t *testing.T, callers int) (took time.Duration, opsPerCall int) {
	var calls atomic.Int64
	fakeclock.Test(t, func(t *testing.T) {
		send := func(ops []chan struct{}) []chan struct{} {
			calls.Add(1)
			time.Sleep(time.Millisecond)
			return ops
		}
		batcher := NewBatcher(t.Context(), BatchConfig[chan struct{}]{
			MaxSize: 128, MaxCalls: 8, KeepSender: true, Send: send, Report: func(done chan struct{}) { close(done) },
		})
		began := time.Now()
		var calling parallel.Group
		for caller := range callers {
			calling.Go(func() {
				time.Sleep(time.Duration(caller) * time.Microsecond)
				for range 100 {
					done := make(chan struct{})
					batcher.Submit(done)
					<-done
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
