//go:build unix

package chaos

import (
	"time"

	"github.com/go-dlock/dlock/chaos/history"
	"github.com/go-dlock/dlock/internal/testenv"
)

const day = 24 * time.Hour

// withClocks adds the faults of the servers' clocks. leap is the effect of a step forward.
func (s *store) withClocks(leap history.Effect, hosts ...*testenv.Host) *store {
	s.clocks = hosts
	one := func(r *run) []*testenv.Host { return []*testenv.Host{pick(r, hosts)} }
	all := func(*run) []*testenv.Host { return hosts }
	s.clockFaults = append(s.clockFaults,
		wrongClock("a clock an hour back", -time.Hour, leap, one),
		wrongClock("every clock an hour back", -time.Hour, leap, all),
		wrongClock("a clock a day ahead", day, leap, one),
		drift("a fast clock", +3), drift("a slow clock", -3))
	return s
}

// wrongClock lasts beyond its episode, so that the workers must recover under it. Its sequel puts it right.
func wrongClock(name string, by time.Duration, leap history.Effect, choose func(*run) []*testenv.Host) fault {
	step := func(name string, by time.Duration, hosts func(*run) []*testenv.Host) fault {
		effect := history.Harmless
		if by > 0 {
			effect = leap
		}
		return ofStore(name, effect, func(r *run) func() {
			for _, h := range hosts(r) {
				h.StepClock(by)
			}
			r.store.steppedBack = r.store.steppedBack || by < 0
			if by < 0 && r.store.afterStepBack != nil {
				r.store.afterStepBack()
			}
			return func() {}
		})
	}
	return step(name, by, func(r *run) []*testenv.Host {
		hosts := choose(r)
		sequel := step(name+" is put right", -by, func(*run) []*testenv.Host { return hosts })
		r.sequel = &sequel
		return hosts
	})
}

// drift goes in small steps. A lease allows for 5%.
func drift(name string, percent int) fault {
	const every = 10 * time.Millisecond
	return ofStore(name, history.Harmless, func(r *run) func() {
		host, stop := pick(r, r.store.clocks), make(chan struct{})
		go func() {
			for ticks := time.Tick(every); ; {
				select {
				case <-ticks:
					host.StepClock(every * time.Duration(percent) / 100)
				case <-stop:
					return
				}
			}
		}()
		return func() { stop <- struct{}{} }
	})
}

// catchUp lets what was written while a clock was ahead expire, as it would in time. It is for the end of a run.
// Every clock moves, since a failover may have left one server with expiries that another set.
func (s *store) catchUp() {
	var lag time.Duration
	for _, h := range s.clocks {
		lag += h.ClockLag()
	}
	for _, h := range s.clocks {
		h.StepClock(lag)
	}
}
