package cli

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/guard/cronlock"
	"github.com/go-dlock/dlock/internal/display"
)

// A schedule runs a job once or again and again, in one of the copies that share a backend.
type schedule struct {
	backendFlag
	every duration

	client *dlock.Client // nil without a lock
}

func (s *schedule) register(cmd *cobra.Command) {
	s.backendFlag.register(cmd)
	cmd.Flags().Var(&s.every, "every", "repeat at this interval until stopped")
}

func (s *schedule) check() error {
	if s.every != 0 && s.every < duration(time.Second) {
		return errors.New("--every must be at least 1s")
	}
	return nil
}

// run calls round. With --every under a lock, only the leader makes rounds, and another copy takes over if it dies.
func (s *schedule) run(ctx context.Context, key string, underLock bool, round func(context.Context) error) (err error) {
	if underLock {
		s.client, err = s.connect(ctx, 0)
		if err != nil {
			return err
		}
		defer s.client.Close()
	}
	if s.every == 0 {
		return round(ctx)
	}
	if !underLock {
		s.repeat(ctx, round)
		return nil
	}

	leader := s.client.Mutex(key+":leader", labelled(""))
	if err := leader.TryDo(ctx, func(context.Context) error { return nil }); errors.Is(err, dlock.ErrBusy) {
		announceHolder(ctx, s.client, key+":leader", "")
	} else if err != nil {
		return err // as for a wrong address, which would be waited on in silence
	}
	err = cronlock.Lead(ctx, leader, func(ctx context.Context) error {
		say("leading " + display.Word(key))
		s.repeat(ctx, round)
		return nil
	})
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// repeat returns when ctx ends. A failed round is reported, and the next one comes.
func (s *schedule) repeat(ctx context.Context, round func(context.Context) error) {
	for ticks := time.Tick(time.Duration(s.every)); ; {
		if err := round(ctx); err != nil && ctx.Err() == nil {
			say(err.Error())
		}
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
	}
}

// exclusively holds key during act, whose context ends if that is lost. The
// leader's key is another, so a run by hand can take its turn beside a schedule.
func (s *schedule) exclusively(ctx context.Context, key string, act func(context.Context) error) error {
	if s.client == nil {
		return act(ctx)
	}
	lease, err := acquire(ctx, s.client, key, labelled(""))
	if err != nil {
		return err
	}
	defer lease.Unlock()
	if err := act(lease.Context(ctx)); err != nil {
		return errors.Join(err, lease.Err())
	}
	return nil
}
