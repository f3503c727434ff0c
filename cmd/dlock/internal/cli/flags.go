package cli

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/spf13/cobra"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/driver/dlockmem"
	"github.com/go-dlock/dlock/driver/dlockurl"
)

// A backendFlag says where locks are kept.
type backendFlag struct{ backend string }

func (f *backendFlag) register(cmd *cobra.Command) {
	// The variable is not the flag's default, or --help would print its password.
	cmd.Flags().StringVar(&f.backend, "backend", "", "`URL` of the lock store, such as redis://host:6379 (default $DLOCK_BACKEND)")
}

func (f *backendFlag) backendURL() string {
	return cmp.Or(f.backend, os.Getenv("DLOCK_BACKEND"), "mem://")
}

// openShared refuses a backend that is private to this process, for the given reason.
func (f *backendFlag) openShared(ctx context.Context, reason string) (driver.Backend, error) {
	backend, err := dlockurl.Open(ctx, f.backendURL())
	if err == nil && isPrivate(backend) {
		return nil, errors.New(reason + "; set --backend or DLOCK_BACKEND, such as redis://localhost:6379")
	}
	return backend, err
}

func isPrivate(backend driver.Backend) bool {
	_, private := backend.(*dlockmem.Backend)
	return private
}

// storeFlags are those of a command that takes locks.
type storeFlags struct {
	backendFlag
	redis string
	ttl   duration
}

func (f *storeFlags) register(cmd *cobra.Command) {
	f.backendFlag.register(cmd)
	cmd.Flags().StringVar(&f.redis, "redis", "", "`URL` of a Redis for the periods of --once-per (default $DLOCK_REDIS, or the backend if it is Redis or SQL)")
	f.ttl = duration(10 * time.Second)
	cmd.Flags().Var(&f.ttl, "ttl", "the longest that a dead holder blocks others")
}

// newClient closes backend if it fails.
func (f *storeFlags) newClient(backend driver.Backend, cfg dlock.Config) (*dlock.Client, error) {
	cfg.TTL = time.Duration(f.ttl)
	if cfg.TTL == 0 { // the library would take that for its default
		return nil, errors.Join(errors.New("--ttl must be at least 100ms"), backend.Close())
	}
	client, err := dlock.New(backend, &cfg)
	if err != nil {
		return nil, errors.Join(errors.Unwrap(err), backend.Close())
	}
	return client, nil
}

// connectSQL returns the backend's database, for the guards, or nil if the backend is not one.
func (f *backendFlag) connectSQL() (db *sql.DB, noCreate bool, err error) {
	db, noCreate, err = dlockurl.OpenSQL(f.backendURL())
	if errors.Is(err, errors.ErrUnsupported) {
		return nil, false, nil
	}
	return db, noCreate, err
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
