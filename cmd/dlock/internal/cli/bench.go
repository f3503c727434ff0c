package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/cmd/dlock/internal/contention"
	"github.com/go-dlock/dlock/driver/dlockurl"
	"github.com/go-dlock/dlock/internal/display"
)

const benchHelp = `Measure how a store of your own behaves under contention.

Each worker takes one of the keys at random, holds it, releases it, and starts
again. The keys start with "dlock-bench:" and are new for each run, so no
application's lock is touched; but the load is real. Ctrl-C ends it early.

Fairness is Jain's index of the workers' grants: 1 if all got as many, and 1/N
if one got them all. Busy is how much of the time the average key was held.

The exit status is 1 if a call failed or two workers held one key at once.`

const benchExamples = `  export DLOCK_BACKEND=redis://localhost:6379
  dlock bench                                       # one hot key
  dlock bench --workers 100 --keys 10000 --hold 0   # hardly any contention
  dlock bench --clients 4 --hold 5ms --duration 1m --json`

type benchFlags struct {
	*settings
	plan    contention.Plan
	clients int
	json    bool
}

func newBench() *cobra.Command {
	b := benchFlags{settings: newSettings(), clients: 1, plan: contention.Plan{Workers: 32, Keys: 1, Hold: time.Millisecond, Duration: 10 * time.Second}}
	cmd := &cobra.Command{
		Use: "bench", Short: "Measure a store under contention", Long: benchHelp, Example: benchExamples,
		Args: cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := b.load(cmd); err != nil {
				return err
			}
			return b.run(cmd.Context())
		},
	}
	flags := cmd.Flags()
	b.register(flags, "backend", "ttl")
	flags.Var(number(&b.plan.Workers, 1, 10_000), "workers", "goroutines that take locks, up to 10000")
	flags.Var(number(&b.plan.Keys, 1, 1_000_000), "keys", "keys that they choose from, up to 1000000")
	flags.Var(durationOf(&b.plan.Hold, 0), "hold", "how long a worker keeps a lock")
	flags.Var(durationOf(&b.plan.Duration, 100*time.Millisecond), "duration", "how long to run")
	flags.Var(number(&b.clients, 1, 100), "clients", "clients that the workers share, each connected as a process would be, up to 100")
	flags.BoolVar(&b.json, "json", false, "print JSON")
	return cmd
}

func (b *benchFlags) run(ctx context.Context) error {
	switch {
	case b.stores.backend == "":
		return errors.New("name the store with --backend or DLOCK_BACKEND, such as redis://localhost:6379")
	case b.clients > b.plan.Workers:
		return errors.New("--clients must not exceed --workers")
	case b.plan.Hold >= b.plan.Duration:
		return errors.New("--hold must be shorter than --duration; a bare number is seconds")
	}
	var clients []*dlock.Client
	for range b.clients {
		backend, err := dlockurl.Open(ctx, b.stores.backend)
		if err != nil {
			return err
		} else if isPrivate(backend) && b.clients > 1 {
			return errors.New("clients of mem:// share nothing, so --clients must be 1")
		}
		client, err := (&storeFlags{ttl: duration(b.TTL)}).newClient(backend, dlock.Config{Logger: slog.New(slog.DiscardHandler)})
		if err != nil {
			return err
		}
		defer client.Close()
		clients = append(clients, client)
	}

	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	test := contention.New(b.plan, clients)
	if err := test.Connect(ctx); err != nil {
		return failure(err)
	}
	results := make(chan contention.Result)
	go func() { results <- test.Run(ctx) }()
	return b.report(b.showProgress(test, results))
}

// showProgress reports each second's grants on standard error. On a terminal it keeps to one line.
func (b *benchFlags) showProgress(test *contention.Test, results <-chan contention.Result) contention.Result {
	start, end := "", "\n"
	if term.IsTerminal(int(os.Stderr.Fd())) {
		start, end = "\r\x1b[K", ""
		defer fmt.Fprint(os.Stderr, start)
	}
	seconds, before := time.Tick(time.Second), int64(0)
	for elapsed := time.Second; ; elapsed += time.Second {
		select {
		case result := <-results:
			return result
		case <-seconds:
			grants, errs := test.Progress()
			fmt.Fprintf(os.Stderr, "%s%v of %v: %d grants/s, %s%s", start, elapsed, b.plan.Duration, grants-before, display.Count(int(errs), "error"), end)
			before = grants
		}
	}
}

func (b *benchFlags) report(r contention.Result) (err error) {
	if b.json {
		err = printJSON(r)
	} else {
		err = printText(benchText(r))
	}
	switch {
	case err != nil:
		return err
	case r.Overlaps > 0:
		return exit{exitFailure, fmt.Errorf("a key that was still held was granted again %s; run 'dlock doctor'", display.Count(int(r.Overlaps), "time"))}
	case r.Errors > 0:
		return exit{exitFailure, fmt.Errorf("%s, the first of them: %s", display.Count(int(r.Errors), "error"), r.FirstError)}
	}
	return nil
}

// formatMillis shows milliseconds to three digits.
func formatMillis(millis float64) string {
	d, unit := time.Duration(millis*1000)*time.Microsecond, time.Microsecond
	for d >= 1000*unit {
		unit *= 10
	}
	return d.Round(unit).String()
}

const barWidth = 40

func benchText(r contention.Result) string {
	text := fmt.Sprintf("%s in %s on %s, holding %s, for %s\n\n", display.Count(r.Workers, "worker"), display.Count(r.Clients, "client"), display.Count(r.Keys, "key"), formatMillis(r.Hold), formatMillis(r.Took))
	text += table{
		{"GRANTS", "GRANTS/S", "P50 WAIT", "P99 WAIT", "WORST WAIT", "FAIRNESS", "BUSY", "ERRORS"},
		{
			strconv.FormatInt(r.Grants, 10), fmt.Sprintf("%.1f", r.Throughput), formatMillis(r.P50), formatMillis(r.P99), formatMillis(r.Worst),
			fmt.Sprintf("%.3f", r.Fairness), fmt.Sprintf("%.0f%%", 100*r.Busy), strconv.FormatInt(r.Errors, 10),
		},
	}.String()
	if r.Grants == 0 {
		return text
	}
	bars := table{{"WAIT UP TO", "GRANTS", ""}}
	for _, bucket := range r.Histogram {
		width := (bucket.Waits*barWidth + r.Grants - 1) / r.Grants // rounded up, so that even one wait shows
		bars = append(bars, []string{formatMillis(bucket.UpTo), strconv.FormatInt(bucket.Waits, 10), strings.Repeat("#", int(width))})
	}
	return text + "\n" + bars.String()
}
