package schedtest

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/fakeclock"
)

// Jobs is one instance's scheduler, which is running. Its specs have seconds.
type Jobs struct {
	Replace func(name, spec string, job func(context.Context) error) error
	Remove  func(name string) bool
	ByHand  func(name string) // in the scheduler's own way
}

// Overlap is what a scheduler does with a call while the job is running.
type Overlap int

// The values of Overlap.
const (
	Allow Overlap = iota
	Queue
	Drop
)

// A log has the moments at which a job has started, in seconds.
type log struct {
	*testing.T
	began time.Time
	first time.Duration // how long the first run takes

	mu     sync.Mutex
	starts []float64
}

func (l *log) job(ctx context.Context) error {
	l.mu.Lock()
	l.starts = append(l.starts, time.Since(l.began).Round(100*time.Millisecond).Seconds())
	isFirst := len(l.starts) == 1
	l.mu.Unlock()
	if isFirst {
		time.Sleep(l.first)
	}
	return context.Cause(ctx)
}

func (l *log) at(second float64) {
	time.Sleep(time.Until(l.began.Add(time.Duration(second * float64(time.Second)))))
}

func (l *log) want(until float64, starts ...float64) {
	l.Helper()
	l.at(until)
	l.mu.Lock()
	defer l.mu.Unlock()
	testenv.Equal(l, "the starts", fmt.Sprint(l.starts), fmt.Sprint(starts))
}

const everySecond = "* * * * * *"

// RunEdits tests jobs that are changed, queued and run by hand. Each test begins
// half a second before a whole minute, which is its second 0.
func RunEdits(t *testing.T, start func(*testing.T, Instance, Overlap) Jobs) {
	for name, test := range map[string]func(*log, func(Overlap) Jobs){
		"a changed schedule loses no run": func(l *log, start func(Overlap) Jobs) {
			jobs := start(Allow)
			testenv.OK(l, jobs.Replace("job", "0,4 * * * * *", l.job))
			l.at(0.4)
			testenv.OK(l, jobs.Replace("job", everySecond, l.job))
			l.want(4.5, 0, 1, 2, 3, 4)
		},
		"a changed interval loses no run": func(l *log, start func(Overlap) Jobs) {
			jobs := start(Allow)
			l.at(0)
			testenv.OK(l, jobs.Replace("job", "@every 4s", l.job))
			l.at(4.4)
			testenv.OK(l, jobs.Replace("job", "@every 1s", l.job))
			l.at(8.4)
			testenv.OK(l, jobs.Replace("job", everySecond, l.job))
			l.want(12.5, 4, 5, 6, 7, 8, 9, 10, 11, 12)
		},
		"instances that differ on the schedule run a time once": func(l *log, start func(Overlap) Jobs) {
			testenv.OK(l, errors.Join(start(Allow).Replace("job", "*/2 * * * * *", l.job), start(Allow).Replace("job", "*/3 * * * * *", l.job)))
			l.want(6.5, 0, 2, 3, 4, 6)
		},
		"a replacement spares the run under way, and a bad one the job": func(l *log, start func(Overlap) Jobs) {
			jobs := start(Allow)
			l.first = time.Second
			testenv.OK(l, jobs.Replace("job", everySecond, l.job))
			l.at(0.4)
			testenv.OK(l, jobs.Replace("job", "*/2 * * * * *", l.job))
			testenv.Equal(l, "a bad spec is refused", jobs.Replace("job", "bad", l.job) != nil, true)
			testenv.Is(l, jobs.Replace("job", everySecond, nil), dlock.ErrInvalid)
			testenv.Is(l, jobs.Replace("", everySecond, l.job), dlock.ErrInvalid)
			l.want(2.5, 0, 2)
			testenv.Equal(l, "the removals", [2]bool{jobs.Remove("job"), jobs.Remove("job")}, [2]bool{true, false})
			l.want(9, 0, 2)
		},
		"a replacement at the very time loses no run": func(l *log, start func(Overlap) Jobs) {
			jobs, want := start(Allow), []float64{}
			for second := range 200 {
				testenv.OK(l, jobs.Replace("job", []string{everySecond, "*/1 * * * * *"}[second%2], l.job))
				l.at(float64(second))
				want = append(want, float64(second))
			}
			l.want(199.5, want...)
		},
		"an interval that is unchanged does not start again": func(l *log, start func(Overlap) Jobs) {
			jobs := start(Allow)
			for second := range 10 {
				l.at(float64(second))
				testenv.OK(l, jobs.Replace("job", "@every 4s", l.job))
			}
			l.want(9.5, 4, 8)
		},
		"queued calls all run": func(l *log, start func(Overlap) Jobs) {
			l.first = 12400 * time.Millisecond
			testenv.OK(l, start(Queue).Replace("job", "*/2 * * * * *", l.job))
			l.want(14.5, 0, 12.4, 12.4, 12.4, 12.4, 12.4, 12.4, 14)
		},
		"dropped calls repeat no time": func(l *log, start func(Overlap) Jobs) {
			first := start(Drop)
			l.first = 2400 * time.Millisecond
			testenv.OK(l, first.Replace("job", everySecond, l.job))
			l.at(2.5)
			testenv.OK(l, start(Drop).Replace("job", everySecond, l.job))
			l.want(5.5, 0, 3, 4, 5)
		},
		"a run by hand always runs": func(l *log, start func(Overlap) Jobs) {
			for i, jobs := range []Jobs{start(Allow), start(Allow)} {
				testenv.OK(l, jobs.Replace("job", "0,4 * * * * *", l.job))
				go func() {
					for _, second := range []float64{-0.4, 1, 2} {
						l.at(second + 0.2*float64(i))
						jobs.ByHand("job")
					}
				}()
			}
			l.want(4.5, -0.4, -0.2, 0, 1, 1.2, 2, 2.2, 4)
		},
	} {
		t.Run(name, func(t *testing.T) {
			fakeclock.Test(t, func(t *testing.T) {
				l := &log{T: t, began: time.Now().Add(time.Minute)}
				l.at(-0.5)
				in := Instance{Guard: NewGuard(t), OnError: func(_ string, err error) { t.Error(err) }}
				test(l, func(overlap Overlap) Jobs { return start(t, in, overlap) })
			})
		})
	}
}
