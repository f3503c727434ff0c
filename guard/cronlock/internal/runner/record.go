package runner

import (
	"context"
	"crypto/rand"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-dlock/dlock/guard/internal/state"
)

// A Tick names one scheduled run alike on every instance.
type Tick struct {
	Start  time.Time
	Period time.Duration // 0 if the run is due at Start

	// Former, unless it is zero, is the later time by which the adapters of earlier
	// releases name this run. It is marked for them, and the run is theirs if they have it.
	Former time.Time

	// Guessed means that Start may differ between instances. Any mark on Former then counts.
	Guessed bool
}

// A record's value is "dlock1 <id>" and one of these. Earlier releases write
// none, and skip a time that has any value.
const (
	reserved = " reserved" // an instance is asking for the lock
	taken    = " taken"    // the job has started
	marked   = " former"   // it only keeps earlier releases from running a Tick again
)

func isOfEarlierRelease(value string) bool { return strings.Count(value, " ") == 1 }

const (
	// reservationTTL bounds how long an instance that is stuck holds the others back.
	reservationTTL = time.Second

	firstPoll, lastPoll = 2 * time.Millisecond, 100 * time.Millisecond
)

// A record is one call's view of a tick's record.
type record struct {
	*Runner
	name string
	tick Tick
	id   string
	ours string // the value that this call may have written last
}

func (r *Runner) recordOf(name string, tick Tick) *record {
	return &record{Runner: r, name: name, tick: tick, id: "dlock1 " + rand.Text()}
}

// change sets the record of a time to value, if it has none.
func (r *record) change(start time.Time, period time.Duration, value string) state.Change {
	return state.Change{
		Key:  state.Key("cron", r.namespace, r.name, strconv.FormatInt(start.UnixMilli(), 10), strconv.FormatInt(period.Milliseconds(), 10)),
		Ours: value, OrAbsent: true, Value: value, TTL: max(time.Until(start.Add(period)), 0) + r.retention,
	}
}

// write sets the tick's record to the given state, in place of none or of one in
// a state that it replaces. It returns the value that stood in the way, or "".
// It is seen through even if ctx ends, so that giveBack cannot overtake it.
func (r *record) write(ctx context.Context, to string, replaces ...string) (obstacle string, err error) {
	change := r.change(r.tick.Start, r.tick.Period, r.id+to)
	if to == reserved {
		change.TTL, change.Left = reservationTTL, new(time.Duration)
	} else {
		change.Ours = r.ours
	}
	r.ours = change.Value
	for {
		applied, found, err := r.records.Apply(context.WithoutCancel(ctx), change)
		if applied || found == change.Value || err != nil {
			return "", err
		}
		if to == reserved && strings.HasSuffix(found, reserved) {
			_ = state.Cut(ctx, r.records, change, found, reservationTTL) // the next poll tries again
		}
		if !slices.ContainsFunc(replaces, func(state string) bool { return strings.HasSuffix(found, state) }) {
			return found, nil
		}
		change.Ours = found
	}
}

// reserve reports false if the tick is taken. While another instance has
// reserved it, it waits to see whether that one starts the job.
func (r *record) reserve(ctx context.Context) (bool, error) {
	if !r.tick.Former.IsZero() {
		applied, found, err := r.records.Apply(ctx, r.change(r.tick.Former, 0, r.id+marked))
		if err != nil || isOfEarlierRelease(found) || (!applied && r.tick.Guessed) {
			return false, err
		}
	}
	for pause := firstPoll; ctx.Err() == nil; pause = min(2*pause, lastPoll) {
		obstacle, err := r.write(ctx, reserved, marked)
		if !strings.HasSuffix(obstacle, reserved) {
			return obstacle == "" && err == nil, err
		}
		time.Sleep(pause)
	}
	return false, ctx.Err()
}

// take needs the job's lock, which outranks any reservation.
func (r *record) take(ctx context.Context) (bool, error) {
	if err := context.Cause(ctx); err != nil {
		return false, err
	}
	obstacle, err := r.write(ctx, taken, reserved, marked)
	return obstacle == "" && err == nil, err
}

// giveBack leaves the tick to others, and reports whether one of them has taken it.
func (r *record) giveBack(ctx context.Context) (takenElsewhere bool) {
	if r.ours == "" {
		return false
	}
	change := r.change(r.tick.Start, r.tick.Period, r.ours)
	change.Value = ""
	_, found, _ := r.records.Apply(context.WithoutCancel(ctx), change) // if it fails, the caller reports the missed run
	return strings.HasSuffix(found, taken) || isOfEarlierRelease(found)
}
