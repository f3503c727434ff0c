package cli

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/driver/dlockmem"
	"github.com/go-dlock/dlock/driver/dlockurl"
)

// storeFlags say where locks are kept, and for how long.
type storeFlags struct {
	backend string
	ttl     duration
}

func (f *storeFlags) register(cmd *cobra.Command, backendUsage string) {
	// The variable is not the flag's default, or --help would print its password.
	cmd.Flags().StringVar(&f.backend, "backend", "", backendUsage)
	f.ttl = duration(10 * time.Second)
	cmd.Flags().Var(&f.ttl, "ttl", "the longest that a dead holder blocks others")
}

// connect returns a client, and whether its locks are private to this process.
func (f *storeFlags) connect(ctx context.Context, log *slog.Logger) (client *dlock.Client, private bool, err error) {
	if f.ttl == 0 { // to the library that would mean the default
		return nil, false, errors.New("--ttl must be at least 100ms")
	}
	backend, err := dlockurl.Open(ctx, cmp.Or(f.backend, os.Getenv("DLOCK_BACKEND"), "mem://"))
	if err != nil {
		return nil, false, err
	}
	client, err = dlock.New(backend, &dlock.Config{TTL: time.Duration(f.ttl), Logger: log})
	if err != nil {
		return nil, false, errors.Join(errors.Unwrap(err), backend.Close())
	}
	_, private = backend.(*dlockmem.Backend)
	return client, private, nil
}

// A duration is a flag that takes Go's form, or bare seconds as flock(1) does.
type duration time.Duration

func (d *duration) Set(text string) error {
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	parsed, err := time.ParseDuration(text)
	if err != nil || parsed < 0 {
		return errors.New("want seconds, such as 2.5, or a duration, such as 500ms or 1m30s")
	}
	*d = duration(parsed)
	return nil
}

func (d *duration) String() string {
	if *d == 0 {
		return "" // so that --help shows no default
	}
	return time.Duration(*d).String()
}

func (*duration) Type() string { return "duration" }
