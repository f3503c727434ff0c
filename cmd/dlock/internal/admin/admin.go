// Package admin wires up the service of "dlock serve". A request passes from
// package handler through service to store; all three speak in package model.
package admin

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"

	"github.com/gin-gonic/gin"

	"github.com/go-dlock/dlock/cmd/dlock/internal/admin/handler"
	"github.com/go-dlock/dlock/cmd/dlock/internal/admin/model"
	"github.com/go-dlock/dlock/cmd/dlock/internal/admin/service"
	"github.com/go-dlock/dlock/cmd/dlock/internal/admin/service/demo"
	"github.com/go-dlock/dlock/cmd/dlock/internal/admin/service/survey"
	"github.com/go-dlock/dlock/cmd/dlock/internal/admin/store"
)

// An App is the service, with its work in the background under way.
type App struct {
	cfg   Config
	conns Connections
	db    *store.Store
	api   *handler.API
	crowd *demo.Crowd // nil unless it is a demo

	stopWorker context.CancelFunc
	worker     sync.WaitGroup
}

// Open opens the database, and starts the shop's jobs and its worker.
func Open(ctx context.Context, cfg Config, conns Connections) (*App, error) {
	conns.Log = slog.New(handler.WithRequestIDs(conns.Log.Handler()))
	if cfg.Database.Presence = store.Sharing; conns.Backend.Private {
		cfg.Database.Presence = store.Alone
	}
	db, err := store.Open(ctx, cfg.Database)
	if errors.Is(err, store.ErrInUse) {
		return nil, fmt.Errorf("%w, and mem:// locks do not reach between processes; "+
			"give every instance the same --backend, such as redis://localhost:6379", err)
	} else if err != nil {
		return nil, err
	}
	app := &App{cfg: cfg, conns: conns, db: db, api: &handler.API{
		Access:   &service.Access{DB: db, AdminToken: cfg.AdminToken},
		Health:   service.NewHealth(db, conns.Locks, conns.Redis),
		Locks:    conns.Locks,
		Metrics:  metricsPage(conns.Observers.metrics),
		Activity: conns.Observers.activity,
		Survey:   survey.New(conns.Locks),
		Instance: handler.Instance{
			Identity: conns.Backend.Identity, StartedAt: model.Now(), Backend: conns.Backend.Scheme, ListsWaiters: conns.Backend.ListsWaiters,
			Shop: cfg.HasShop, Demo: cfg.Demo,
		},
		BodyLimit: int64(cfg.HTTP.BodyLimit),
		Log:       conns.Log,
	}}
	if cfg.HasShop {
		if err := app.openShop(ctx); err != nil {
			return nil, errors.Join(err, db.Close())
		}
	}
	if cfg.Demo {
		if err := app.startDemo(ctx); err != nil {
			return nil, errors.Join(fmt.Errorf("--demo: %w", err), app.Close())
		}
	}
	return app, nil
}

func (app *App) startDemo(ctx context.Context) (err error) {
	if shop := app.api.Shop; shop != nil {
		if err := demo.AddSamples(ctx, shop.Products, shop.Orders); err != nil {
			return err
		}
		shop.Sales.Tidy(ctx)
	}
	app.crowd, err = demo.StartCrowd(app.conns.DemoClient)
	return err
}

// Router returns the service's routes.
func (app *App) Router() *gin.Engine { return app.api.Router() }

// Close interrupts the work in the background, which another instance takes up.
func (app *App) Close() (err error) {
	app.api.Survey.Close()
	if app.crowd != nil {
		err = app.crowd.Stop()
	}
	if shop := app.api.Shop; shop != nil {
		app.stopWorker()
		shop.Jobs.Stop()
		app.worker.Wait()
	}
	return errors.Join(err, app.db.Close())
}
