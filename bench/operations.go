package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/trace"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/driver/dlockmem"
	"github.com/go-dlock/dlock/observe/dlockotel"
	"github.com/go-dlock/dlock/observe/dlockprom"
)

const (
	unrelatedKeys = 1_000_000
	listedLocks   = 1000

	populate = "for i = 1, ARGV[1] do redis.call('SET', 'session:' .. i, i) end return 1"
)

// listing fills a server of its own, which rounds do not empty.
func (l *lab) listing(ctx context.Context, s *serverSet) error {
	addrs := s.servers(1)
	if s.err != nil {
		return s.err
	}
	if err := s.watch(addrs)[0].WithTimeout(time.Minute).Eval(ctx, populate, nil, unrelatedKeys).Err(); err != nil {
		return err
	}
	app, err := openDlock(ctx, "redis://"+addrs[0])
	if err != nil {
		return err
	}
	defer app.Close()
	operator, err := openDlock(ctx, "redis://"+addrs[0])
	if err != nil {
		return err
	}
	defer operator.Close()
	if _, err := takeMany(ctx, listedLocks, func(i int) *dlock.Locker { return app.Mutex("held:" + strconv.Itoa(i)) }); err != nil {
		return err
	}

	calls := []func() (time.Duration, error){
		func() (time.Duration, error) { return timeListing(ctx, operator, 100) },
		func() (time.Duration, error) { return timeListing(ctx, operator, listedLocks) },
		func() (time.Duration, error) {
			began := time.Now()
			_, err := operator.Inspect(ctx, "held:0")
			return time.Since(began), err
		},
		func() (time.Duration, error) { return timeRevocation(ctx, app, operator) },
	}
	medians, err := l.elsewhere(nil).interleave(ctx, len(calls), func(i int) (figures, error) {
		took, err := calls[i]()
		return figures{took.Seconds() * 1000}, err
	})
	if err == nil {
		names := []string{"a page of 100", "all", "inspect one", "from Revoke until the holder hears"}
		printTable("1,000 locks among a million unrelated keys", []column{{"ms", 1}}, names, medians)
	}
	return err
}

func timeListing(ctx context.Context, operator *dlock.Client, limit int) (time.Duration, error) {
	began := time.Now()
	page, err := operator.List(ctx, dlock.Query{Prefix: "held:", Limit: limit})
	if err == nil && len(page.Locks) != limit {
		err = fmt.Errorf("%d locks were listed, not %d", len(page.Locks), limit)
	}
	return time.Since(began), err
}

func timeRevocation(ctx context.Context, app, operator *dlock.Client) (time.Duration, error) {
	lease, err := app.Mutex("stuck").Lock(ctx)
	if err != nil {
		return 0, err
	}
	defer lease.Unlock()
	lock, err := operator.Inspect(ctx, "stuck")
	if err != nil {
		return 0, err
	}
	began := time.Now()
	if err := operator.Revoke(ctx, "stuck", lock.Holders[0].ID); err != nil {
		return 0, err
	}
	<-lease.Done()
	return time.Since(began), nil
}

// observers are measured on memory, where no round trip hides them.
func (l *lab) observers(ctx context.Context, _ *serverSet) error {
	names := []string{"none", "dlockprom", "dlockotel"}
	observers := []func(driver.Backend) ([]dlock.Observer, error){
		func(driver.Backend) ([]dlock.Observer, error) { return nil, nil },
		func(b driver.Backend) ([]dlock.Observer, error) { return []dlock.Observer{dlockprom.New(b, nil)}, nil },
		func(b driver.Backend) ([]dlock.Observer, error) {
			meters := metric.NewMeterProvider(metric.WithReader(metric.NewManualReader()))
			o, err := dlockotel.New(b, &dlockotel.Config{MeterProvider: meters, TracerProvider: trace.NewTracerProvider()})
			return []dlock.Observer{o}, err
		},
	}
	medians, err := l.interleave(ctx, len(names), func(i int) (figures, error) {
		backend := dlockmem.New()
		observing, err := observers[i](backend)
		if err != nil {
			return nil, err
		}
		locks, err := dlock.New(backend, &dlock.Config{Observers: observing})
		if err != nil {
			return nil, err
		}
		cycles, err := repeat(ctx, 1, l.duration, func(ctx context.Context, _ int) error {
			return locks.Mutex("k").Do(ctx, func(context.Context) error { return nil })
		})
		return figures{l.duration.Seconds() * 1e6 / sum(cycles)}, errors.Join(err, locks.Close())
	})
	if err == nil {
		printTable("One goroutine on memory, by observer", []column{{"µs/cycle", 1}}, names, medians)
	}
	return err
}
