package admin

import (
	"cmp"
	"context"
	"time"

	"github.com/go-dlock/dlock/cmd/dlock/internal/admin/handler"
	"github.com/go-dlock/dlock/cmd/dlock/internal/admin/service"
	"github.com/go-dlock/dlock/cmd/dlock/internal/admin/service/demo"
	"github.com/go-dlock/dlock/cmd/dlock/internal/admin/service/strategy"
	"github.com/go-dlock/dlock/cmd/dlock/internal/admin/store/redisstore"
	"github.com/go-dlock/dlock/cmd/dlock/internal/sqlurl"
	"github.com/go-dlock/dlock/guard/idempotency"
	"github.com/go-dlock/dlock/guard/ratelimit"
)

func (app *App) openShop(ctx context.Context) error {
	cfg, db, locks := app.cfg.Shop, app.db, app.conns.Locks
	if had, err := db.NoteRedis(ctx, app.conns.Redis != nil); err != nil {
		return err
	} else if had && app.conns.Redis == nil {
		app.conns.Log.Warn("this shop had a Redis, and this instance has none: it cannot settle the orders that are queued there, " +
			"nor keep the cache there fresh; give --redis, unless every instance now does without")
	}
	responses, errResponses := app.responses()
	orderLimit, errOrderLimit := app.limiter(cfg.OrderLimit)
	queueLimit, errQueueLimit := app.limiter(cfg.QueueLimit)
	backlog := strategy.NewBacklog(strategy.BacklogConfig{
		DB: db, Locks: locks, Queues: app.queues(), Capacity: cfg.QueueCapacity, Admit: queueLimit, Log: app.conns.Log,
	})
	parts := strategy.Parts{DB: db, Locks: locks, Wait: cfg.OrderWait, Stripes: cfg.Stripes, Backlog: backlog}
	chosen, err := strategy.New(cfg.Strategy, parts)
	if err := cmp.Or(errResponses, errOrderLimit, errQueueLimit, err); err != nil {
		return err
	}

	shop := &handler.Shop{
		Products:  &service.Products{DB: db, Locks: locks, Cache: app.cache()},
		Orders:    &service.Orders{DB: db, Strategy: chosen, Backlog: backlog},
		Settings:  &service.Settings{DB: db},
		Responses: responses, OrderLimit: orderLimit, TrustedProxies: cfg.TrustedProxies,
	}
	if app.cfg.Demo {
		shop.Sales = &demo.Sales{Parts: parts, Log: app.conns.Log}
	}
	shop.Jobs = service.StartJobs(db, locks, []service.Job{
		{Name: "cancel_unpaid", Schedule: cfg.CancelUnpaid, Task: shop.Orders.CancelUnpaid},
		{Name: "warm_cache", Schedule: cfg.WarmCache, Task: shop.Products.WarmCache},
		{Name: "prune", Schedule: cfg.Prune, Task: shop.Settings.Prune},
	}, app.conns.Log)

	var working context.Context
	working, app.stopWorker = context.WithCancel(context.Background())
	app.worker.Go(func() { backlog.Work(working) })
	app.api.Shop, app.api.Instance.Strategy = shop, cfg.Strategy
	return nil
}

// keepResponses can be short, since the database knows a repeat too. Behind
// nginx every order has a key, and a day of responses would fill Redis.
const keepResponses = 10 * time.Minute

func (app *App) responses() (*idempotency.Store, error) {
	cfg := &idempotency.Config{Retention: keepResponses, TTL: app.cfg.TTL, Namespace: app.db.ShopID(), Logger: app.conns.Log}
	if app.conns.Redis == nil {
		return idempotency.NewMemory(cfg)
	}
	return idempotency.NewRedis(app.conns.Redis, cfg)
}

// limiter returns nil for no limit.
func (app *App) limiter(limit ratelimit.Limit) (*ratelimit.Limiter, error) {
	switch limit.Namespace = app.db.ShopID(); {
	case limit.Rate == 0:
		return nil, nil
	case app.conns.Redis == nil:
		return ratelimit.NewMemory(limit)
	default:
		return ratelimit.NewRedis(app.conns.Redis, limit)
	}
}

// queues keeps the table beside the stream, for the orders from before there was a Redis.
func (app *App) queues() []strategy.Queue {
	if app.conns.Redis == nil {
		return []strategy.Queue{app.db.Queue()}
	}
	return []strategy.Queue{app.db.Queue(), redisstore.NewQueue(app.conns.Redis, app.db.ShopID())}
}

// cache returns none if other instances could write without its hearing.
func (app *App) cache() service.Cache {
	switch {
	case app.conns.Redis != nil:
		return redisstore.NewCache(app.conns.Redis, app.db.ShopID())
	case app.conns.Backend.Private && sqlurl.IsFile(app.cfg.Database.Source):
		return new(service.MemoryCache)
	default:
		return nil
	}
}
