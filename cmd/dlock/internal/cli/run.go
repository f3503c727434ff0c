package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/internal/supervise"
	"github.com/go-dlock/dlock/internal/trywait"
)

const runHelp = `Run COMMAND while holding the lock on KEY: flock(1) across machines.

COMMAND gets DLOCK_KEY, the fencing token in DLOCK_TOKEN, and dlock's input,
output and signals. If the lock is lost or cannot be renewed, its process group
gets TERM and then KILL, before anyone else can be granted the lock.

With --once-per, COMMAND runs once in each period, on the host that comes first.
Periods follow the host's clock, and a day begins at midnight UTC.

The exit status is COMMAND's, or:
    0  another run has taken this period (see --once-per)
    1  the lock is busy (see -E)
   64  wrong usage
   69  the store is unavailable
   75  the lock was lost while COMMAND ran
  126  COMMAND could not be started
  127  COMMAND or its interpreter was not found`

const runExamples = `  export DLOCK_BACKEND=redis://localhost:6379
  dlock run migrate -- ./migrate up           # wait for the lock
  dlock run -n -E 0 nightly -- ./report.sh    # skip if it is running elsewhere
  dlock run -w 30 --limit 4 builds -- make    # four at a time; wait up to 30 s
  dlock run --once-per 1h -n sync -- ./sync   # in the crontab of every host`

type runFlags struct {
	storeFlags
	noWait     bool
	wait       duration // 0: no limit, unless noWait
	shared     bool
	limit      int // 0: not a semaphore
	busyStatus uint8
	oncePer    duration // 0: every time
}

func newRun() *cobra.Command {
	f := runFlags{busyStatus: exitFailure}
	cmd := &cobra.Command{
		Use:     "run [flags] KEY -- COMMAND [ARG...]",
		Short:   "Run a command under a lock",
		Long:    runHelp,
		Example: runExamples,
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case cmd.ArgsLenAtDash() != 1 || len(args) < 2:
				return errors.New("want one KEY, then --, then a COMMAND")
			case cmd.Flags().Changed("limit") && f.limit < 1:
				return errors.New("--limit must be at least 1")
			case cmd.Flags().Changed("once-per") && f.oncePer < duration(time.Second):
				return errors.New("--once-per must be at least 1s")
			}
			f.noWait = f.noWait || (cmd.Flags().Changed("wait") && f.wait == 0)
			return f.run(cmd.Context(), args[0], args[1:])
		},
	}
	f.register(cmd)
	cmd.Flags().BoolVarP(&f.noWait, "nonblock", "n", false, "fail rather than wait")
	cmd.Flags().VarP(&f.wait, "wait", "w", "fail after waiting this long, such as 30 or 500ms")
	cmd.Flags().BoolVarP(&f.shared, "shared", "s", false, "take a read lock, which others with -s share")
	cmd.Flags().IntVar(&f.limit, "limit", 0, "take one of `N` permits of a semaphore")
	cmd.Flags().VarP(exitStatus(&f.busyStatus), "conflict-exit-code", "E", "exit with `CODE` if the lock is busy")
	cmd.Flags().Var(&f.oncePer, "once-per", "run only if no host has in this period, such as 5m or 24h")
	cmd.MarkFlagsMutuallyExclusive("shared", "limit", "once-per")
	cmd.MarkFlagsMutuallyExclusive("nonblock", "wait")
	return cmd
}

func (f *runFlags) run(ctx context.Context, key string, command []string) error {
	backend, err := f.openShared(ctx, "run needs a store that other processes share, since mem:// would exclude nobody")
	if err != nil {
		return err
	}
	client, err := f.newClient(backend, dlock.Config{})
	if err != nil {
		return err
	}
	defer client.Close()

	signals := supervise.CatchSignals()
	ctx, stopWatching := signals.Watch(ctx)
	var outcome *supervise.Outcome
	work := func(lease *dlock.Lease) error {
		if stopWatching() != nil {
			return context.Canceled
		}
		child, err := supervise.Command(command[0], command[1:]...)
		if err == nil {
			child.Env = append(os.Environ(), "DLOCK_KEY="+key, "DLOCK_TOKEN="+strconv.FormatInt(lease.Token(), 10))
			outcome, err = supervise.Run(child, lease, signals, supervise.Promptly)
		}
		if err != nil {
			return cannotStart(err)
		}
		return nil
	}
	if f.oncePer > 0 {
		err = f.holdOnce(ctx, client, key, command[0], work)
	} else {
		err = f.hold(ctx, f.locker(client, key, command[0]), work)
	}

	switch interruption := stopWatching(); {
	case interruption != nil:
		return exitAs(client, interruption)
	case outcome == nil:
		return f.exitFor(err)
	case outcome.Stopped:
		return exit{exitLost, fmt.Errorf("the lock %q was lost or could not be renewed, so the command was stopped", key)}
	case errors.Is(err, dlock.ErrLost):
		return exit{exitLost, fmt.Errorf("the lock %q was lost before the command ended", key)}
	case err != nil:
		say("the release was not confirmed, so others may have to wait for the lock to expire")
	}
	return exitAs(client, outcome)
}

// hold calls work under the lock, and returns its error or else the release's.
func (f *runFlags) hold(ctx context.Context, locker *dlock.Locker, work func(*dlock.Lease) error) error {
	lease, err := f.acquire(ctx, locker)
	if err != nil {
		return err
	}
	return cmp.Or(work(lease), lease.Unlock())
}

func cannotStart(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return exit{exitNotFound, err}
	}
	return exit{exitCannotRun, err}
}

func exitAs(client *dlock.Client, outcome *supervise.Outcome) error {
	_ = client.Close() // what follows may end the process
	outcome.RaiseKeyboardInterrupt()
	return exit{status: outcome.Status}
}

func (f *runFlags) locker(client *dlock.Client, key, program string) *dlock.Locker {
	label := dlock.WithLabels(map[string]string{"command": fmt.Sprintf("%.200s", program)}) // its arguments may be secret
	switch {
	case f.shared:
		return client.RWMutex(key, label).Reader()
	case f.limit > 0:
		return client.Semaphore(key, f.limit, label)
	default:
		return client.Mutex(key, label)
	}
}

func (f *runFlags) acquire(ctx context.Context, locker *dlock.Locker) (*dlock.Lease, error) {
	wait := time.Duration(f.wait)
	if wait > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, max(wait, trywait.TimeToAnswer)) // however short -w is
		defer cancel()
	}
	return trywait.Lock(ctx, locker, wait, func(tried error) bool {
		mayHeal := wait > 0 && errors.Is(tried, dlock.ErrUnavailable)
		if f.noWait || (!trywait.IfBusy(tried) && !mayHeal) {
			return false
		}
		remark(tried.Error() + "; waiting")
		return true
	})
}

func (f *runFlags) exitFor(err error) error {
	switch {
	case errors.As(err, new(exit)):
		return err
	case errors.Is(err, dlock.ErrBusy) && f.busyStatus == 0:
		return nil // in silence, or cron would send mail about it
	case errors.Is(err, dlock.ErrBusy):
		return exit{int(f.busyStatus), err}
	case errors.Is(err, dlock.ErrLost):
		return exit{exitLost, err}
	case errors.Is(err, dlock.ErrUnavailable):
		return exit{exitUnavailable, err}
	default:
		return exit{exitUsage, err}
	}
}
