package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/cmd/dlock/internal/admin"
	"github.com/go-dlock/dlock/cmd/dlock/internal/api"
	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/driver/dlockurl"
)

const serveHelp = `Serve the web console and the admin API: a shop that sells its stock under locks,
ways to list, inspect and revoke any lock in the store, and locks over HTTP for
other languages. /metrics, /healthz and /readyz are for monitoring.

Each start prints a link that signs you in to the console once. To see it at
work, add --demo.

Requests under /api need "Authorization: Bearer TOKEN". The first run makes a
token and prints it, once, unless $DLOCK_ADMIN_TOKEN is one. 'dlock token' makes
more.

Several instances can share one database if they share one --backend. Without
one, locks are in memory. A backend that is a SQL database is also the default
for --db, and then nothing else is needed.

Each flag is also a variable and a key of the file, which it overrides in that
order: --redis-pool-size, DLOCK_REDIS_POOL_SIZE, and size under redis_pool.`

const serveExamples = `  dlock serve --demo
  dlock serve --config /etc/dlock/dlock.yaml --listen 127.0.0.1:8081
  dlock serve --backend redis://localhost:6379 --db postgres://app@localhost/shop --strategy striped
  dlock serve --backend postgres://app@localhost/shop
  dlock serve --backend redis://localhost:6379 --shop off`

func newServe() *cobra.Command {
	s := newSettings()
	cmd := &cobra.Command{
		Use:     "serve",
		Short:   "Serve the web console and the admin API",
		Long:    serveHelp,
		Example: serveExamples,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := s.load(cmd); err != nil {
				return err
			}
			return s.serve(cmd.Context())
		},
	}
	s.register(cmd.Flags())
	return cmd
}

func (s *settings) serve(ctx context.Context) error {
	stores := storeFlags{backendFlag{s.pool.applyTo(s.stores.backendURL())}, s.pool.applyTo(s.stores.redis), duration(s.TTL)}
	backend, err := dlockurl.Open(ctx, stores.backend)
	if err != nil {
		return err
	}
	conns := admin.Connections{Backend: describeBackend(stores.backend, backend), Observers: admin.NewObservers(backend), Out: os.Stdout, Log: s.logger(os.Stderr)}
	conns.DemoClient = func(identity string) (_ *dlock.Client, err error) {
		own := backend // a second mem:// would share no locks, and closing this one does nothing
		if !conns.Backend.Private {
			own, err = dlockurl.Open(ctx, stores.backend)
			if err != nil {
				return nil, err
			}
		}
		return stores.newClient(own, dlock.Config{Identity: identity, Logger: slog.New(slog.DiscardHandler), Observers: conns.Observers.List()})
	}
	conns.Locks, err = stores.newClient(backend, dlock.Config{Identity: conns.Backend.Identity, Logger: conns.Log, Observers: conns.Observers.List()})
	if err != nil {
		return err
	}
	defer conns.Locks.Close()
	conns.Redis, _, err = stores.connectRedis()
	if err != nil {
		return err
	} else if conns.Redis != nil {
		defer conns.Redis.Close()
	}
	if conns.Redis == nil {
		conns.Records, conns.NoCreate, err = stores.connectSQL()
		if err != nil {
			return err
		} else if conns.Records != nil {
			defer conns.Records.Close()
		}
	}

	serving, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(serving, stop) // a second signal does not wait
	return failure(admin.Serve(serving, s.Config, conns))
}

func describeBackend(url string, backend driver.Backend) admin.Backend {
	scheme, _, _ := strings.Cut(url, ":")
	host, _ := os.Hostname() // the pid will do without it
	return admin.Backend{Scheme: strings.ToLower(scheme), Identity: fmt.Sprintf("%s:%d", host, os.Getpid()), Private: isPrivate(backend)}
}

// failure gives an error that is no mistake in usage its exit status.
func failure(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, api.ErrUnavailable), errors.Is(err, dlock.ErrUnavailable):
		return exit{exitUnavailable, err}
	default:
		return exit{exitFailure, err}
	}
}
