// Package admin builds the service of "dlock serve" from the lock console, the shop
// and access control, which know nothing of it.
package admin

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"

	"github.com/go-dlock/dlock/cmd/dlock/internal/access"
	"github.com/go-dlock/dlock/cmd/dlock/internal/database"
	"github.com/go-dlock/dlock/cmd/dlock/internal/demoapps"
	"github.com/go-dlock/dlock/cmd/dlock/internal/httpapi"
	"github.com/go-dlock/dlock/cmd/dlock/internal/leases"
	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/demo"
	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/handler"
	"github.com/go-dlock/dlock/internal/lockconsole"
)

// An App is the service, with its work in the background under way.
type App struct {
	cfg   Config
	conns Connections
	db    *database.DB

	access   *access.Access
	health   *health
	console  *lockconsole.Console
	leases   *leases.Handler
	shop     *handler.Handler // nil if it is switched off
	demoApps *demoapps.Apps   // nil unless it is a demo

	stopWaiters, stopWorker context.CancelFunc
	worker                  sync.WaitGroup
}

// Open opens the database, and starts the shop's jobs and its worker.
func Open(ctx context.Context, cfg Config, conns Connections) (*App, error) {
	conns.Log = slog.New(httpapi.WithRequestIDs(conns.Log.Handler()))
	cfg.Database.FileLock = database.SharedFileLock
	if conns.Backend.Private {
		cfg.Database.FileLock = database.ExclusiveFileLock
	}
	db, err := database.Open(ctx, cfg.Database)
	if errors.Is(err, database.ErrInUse) {
		return nil, fmt.Errorf("%w, and mem:// locks do not reach between processes; "+
			"give every instance the same --backend, such as redis://localhost:6379", err)
	} else if err != nil {
		return nil, err
	}
	app := &App{
		cfg: cfg, conns: conns, db: db,
		access:  &access.Access{DB: db, AdminToken: cfg.AdminToken},
		health:  &health{db: db, locks: conns.Locks},
		console: lockconsole.New(conns.Locks, conns.Observers.activity, describeInstance(cfg, conns.Backend)),
	}
	err = app.openLeases()
	if err == nil && cfg.HasShop {
		err = app.openShop(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	if cfg.Demo {
		if err := app.startDemo(ctx); err != nil {
			return nil, errors.Join(fmt.Errorf("--demo: %w", err), app.Close())
		}
	}
	return app, nil
}

func (app *App) openLeases() (err error) {
	h := &leases.Handler{Locks: app.conns.Locks, Limits: app.cfg.Leases, BodyLimit: int64(app.cfg.HTTP.BodyLimit), WriteTimeout: app.cfg.HTTP.WriteTimeout}
	h.Serving, app.stopWaiters = context.WithCancel(context.Background())
	h.Repeats, err = app.responses("leases") // its keys have their callers' secrets in them, which sets deployments apart
	app.leases = h
	return err
}

func describeInstance(cfg Config, backend Backend) lockconsole.Instance {
	instance := lockconsole.Instance{Identity: backend.Identity, Backend: backend.Scheme, Shop: cfg.HasShop, Demo: cfg.Demo}
	if cfg.HasShop {
		instance.Strategy = cfg.Shop.Strategy
	}
	return instance
}

func (app *App) startDemo(ctx context.Context) (err error) {
	if app.shop != nil {
		if err := demo.AddSamples(ctx, app.shop.Products, app.shop.Orders); err != nil {
			return err
		}
		app.shop.Sales.CleanUp(ctx)
	}
	app.demoApps, err = demoapps.Start(app.conns.DemoClient)
	return err
}

// Close interrupts the work in the background, which another instance takes up.
func (app *App) Close() (err error) {
	app.stopWaiters()
	app.console.Close()
	if app.demoApps != nil {
		err = app.demoApps.Stop()
	}
	if app.shop != nil {
		app.stopWorker()
		app.shop.Jobs.Stop()
		app.worker.Wait()
	}
	return errors.Join(err, app.db.Close())
}
