package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/spf13/cobra"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/driver/dlockmem"
	"github.com/go-dlock/dlock/driver/dlockurl"
)

// storeFlags say where locks are kept, and for how long.
type storeFlags struct {
	backend string
	redis   string
	ttl     duration
}

func (f *storeFlags) register(cmd *cobra.Command, backendUsage, records string) {
	// The variable is not the flag's default, or --help would print its password.
	cmd.Flags().StringVar(&f.backend, "backend", "", backendUsage)
	cmd.Flags().StringVar(&f.redis, "redis", "", "`URL` of a Redis for "+records+" (default $DLOCK_REDIS, or the backend if it is one)")
	f.ttl = duration(10 * time.Second)
	cmd.Flags().Var(&f.ttl, "ttl", "the longest that a dead holder blocks others")
}

func (f *storeFlags) backendURL() string {
	return cmp.Or(f.backend, os.Getenv("DLOCK_BACKEND"), "mem://")
}

// connect returns a client, and whether its locks are private to this process.
func (f *storeFlags) connect(ctx context.Context, log *slog.Logger) (client *dlock.Client, private bool, err error) {
	if f.ttl == 0 { // to the library that would mean the default
		return nil, false, errors.New("--ttl must be at least 100ms")
	}
	backend, err := dlockurl.Open(ctx, f.backendURL())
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

// connectRedis returns where the guards keep their records, or nil if there is no Redis.
func (f *storeFlags) connectRedis() (rdb redis.UniversalClient, namespace string, err error) {
	given := cmp.Or(f.redis, os.Getenv("DLOCK_REDIS"))
	rdb, namespace, err = dlockurl.OpenRedis(cmp.Or(given, f.backendURL()))
	if err == nil || (given == "" && errors.Is(err, errors.ErrUnsupported)) {
		return rdb, namespace, nil
	}
	return nil, "", fmt.Errorf("--redis: %w", err)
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
