package gocronlock

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-co-op/gocron/v2"

	"github.com/go-dlock/dlock/guard/cronlock/internal/backlog"
	"github.com/go-dlock/dlock/guard/cronlock/internal/runner"
)

const (
	// early is how far ahead of our reckoning gocron may start a run.
	early = 100 * time.Millisecond

	// idlePoll is how often a job without a next run is asked for one, since
	// nothing says when the scheduler starts.
	idlePoll = 400 * time.Millisecond

	// calendar is the Period of a calendar job's ticks. It keeps their records apart from their Former times.
	calendar = time.Millisecond
)

// A timetable is a job that follows its own schedule. Gocron tells only when a
// job is due next, so that has to be read before each time comes.
type timetable struct {
	gocron.Job
	period  time.Duration // 0 unless it runs at an interval
	oneTime bool

	mu       sync.Mutex
	upcoming []time.Time // in order
	readAt   time.Time   // when they were read
	due      backlog.Backlog
	unseen   time.Time // the latest time in due that was never upcoming
	idleAt   time.Time // when no time was last upcoming, unless a call has come since
	byHand   int       // calls of RunNow that have not arrived
	byHandAt time.Time // of the latest of those
	calledAt time.Time // when the latest call came
	closed   bool
	timer    *time.Timer
}

// newTimetable returns nil if instances could not agree on job's times.
func newTimetable(job gocron.Job) *timetable {
	t := &timetable{Job: job, readAt: time.Now()}
	every := uint(1)
	switch schedule := job.Schedule().(type) {
	case gocron.DurationJobSchedule:
		t.period = schedule.Duration
	case gocron.OneTimeJobSchedule:
		t.oneTime, t.upcoming = true, slices.SortedFunc(slices.Values(schedule.StartAt), time.Time.Compare)
		every = uint(min(len(t.upcoming), 1))
	case gocron.CronJobSchedule:
		if _, text, isInterval := strings.Cut(schedule.Crontab, "@every "); isInterval {
			period, _ := time.ParseDuration(text) // gocron has parsed it
			t.period = max(period.Truncate(time.Second), time.Second)
		}
	case gocron.DailyJobSchedule:
		every = schedule.Interval
	case gocron.WeeklyJobSchedule:
		every = schedule.Interval
	case gocron.MonthlyJobSchedule:
		every = schedule.Interval
	default:
		every = 0
	}
	if every != 1 {
		return nil
	}
	t.follow()
	return t
}

// RunNow counts the call, so that it is not taken for one that gocron has queued.
func (t *timetable) RunNow() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	err := t.Job.RunNow()
	if err == nil {
		t.byHand, t.byHandAt = t.byHand+1, time.Now()
	}
	return err
}

// identify returns the tick that a call is for, or nil for a run by hand.
func (t *timetable) identify() (_ *runner.Tick, wanted bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed {
		return nil, t.byHand > 0
	}
	t.refresh()
	if t.byHand > 0 && !t.due.HasAfter(t.byHandAt) { // a later time comes first, since gocron may have dropped that call
		t.byHand--
		return nil, true
	}
	isFirst, justStarted := t.calledAt.IsZero(), time.Since(t.idleAt) < 2*idlePoll
	t.calledAt, t.idleAt = time.Now(), time.Time{}

	due, next, found := t.due.Take()
	switch {
	case found:
		return t.tickAt(due, next, due.Equal(t.unseen)), true
	case time.Since(t.due.Latest) < early: // gocron calls twice for a time that it reschedules before it has passed
		return t.tickAt(t.due.Latest, next, false), true

	// What follows is for a job that is set to start at once, or whose time came before we could read it.
	case t.oneTime && isFirst && len(t.upcoming) > 0:
		return t.tickAt(t.upcoming[0], next, true), true
	case t.oneTime || !justStarted:
		return nil, true
	case t.period > 0 && len(t.upcoming) > 0:
		return t.tickAt(t.upcoming[0].Add(-t.period), next, true), true
	default:
		return t.tickAt(t.calledAt, next, true), true
	}
}

// tickAt takes a zero next for the first upcoming time.
func (t *timetable) tickAt(due, next time.Time, guessed bool) *runner.Tick {
	if next.IsZero() && len(t.upcoming) > 0 {
		next = t.upcoming[0]
	}
	switch start := due.Truncate(cmp.Or(t.period, time.Second)); {
	case t.oneTime:
		return &runner.Tick{Start: due}
	case t.period > 0:
		return &runner.Tick{Start: start, Period: t.period, Former: start.Add(2 * t.period)}
	default: // a time between seconds is an instance's own start
		return &runner.Tick{Start: start, Period: calendar, Former: next, Guessed: guessed || !start.Equal(due)}
	}
}

// close is for a job that has been removed. Of the times since the latest call,
// it returns one that has just come, if any, and counts the others.
func (t *timetable) close() (fresh *runner.Tick, missed int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.closed = true
	t.advance(time.Now(), 0)
	for t.due.HasAfter(t.calledAt) {
		if due, next, _ := t.due.Take(); fresh == nil && time.Since(due) < time.Second {
			fresh = t.tickAt(due, next, false)
		} else {
			missed++
		}
	}
	return fresh, missed
}

// advance moves to the backlog the times that are within margin of having come.
func (t *timetable) advance(now time.Time, margin time.Duration) {
	horizon := t.readAt.Add(now.Sub(t.readAt) + margin) // gocron's timers ignore a step of the clock, and so does this
	for len(t.upcoming) > 0 && !t.upcoming[0].After(horizon) {
		t.due.Add(t.upcoming[0])
		t.upcoming = t.upcoming[1:]
	}
}

func (t *timetable) follow() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.refresh()
}

// refresh advances, reads the next times, and sets the timer for the first of
// those. It sets none once the job has gone.
func (t *timetable) refresh() {
	now, margin := time.Now(), early
	if t.period > 0 {
		margin = min(early, t.period/10)
	}
	if len(t.upcoming) == 0 {
		t.idleAt = now
	}
	t.advance(now, margin)
	if t.oneTime { // all its times are known
		return
	}

	runs, err := t.runsPast(now.Add(margin))
	if len(runs) > 0 || err != nil {
		t.upcoming, t.readAt = nil, now
	}
	for _, run := range runs {
		switch {
		case !run.After(t.due.Latest):
		case run.After(now.Add(margin)):
			t.upcoming = append(t.upcoming, run)
		default:
			t.due.Add(run)
			t.unseen = run
		}
	}

	if t.timer != nil {
		t.timer.Stop()
	}
	if err == nil && len(runs) > 0 && len(t.upcoming) > 0 {
		t.timer = time.AfterFunc(t.upcoming[0].Sub(now)+margin/3, t.follow) // unless the job's call comes first
	} else if err == nil {
		t.timer = time.AfterFunc(idlePoll, t.follow)
	}
}

// runsPast returns gocron's list of runs, which begins with those that are queued, far enough to pass until.
func (t *timetable) runsPast(until time.Time) (runs []time.Time, err error) {
	for count := 4; ; count *= 4 {
		runs, err = t.NextRuns(count)
		if len(runs) < count || runs[count-2].After(until) || count >= backlog.Limit {
			return runs, err
		}
	}
}
