package admin

import (
	"cmp"
	"context"
	"time"

	"github.com/go-dlock/dlock/cmd/dlock/internal/shop"
	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/demo"
	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/handler"
	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/redisstore"
	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/store"
	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/strategy"
	"github.com/go-dlock/dlock/cmd/dlock/internal/sqlurl"
	"github.com/go-dlock/dlock/guard/idempotency"
	"github.com/go-dlock/dlock/guard/ratelimit"
)

func (app *App) openShop(ctx context.Context) error {
	cfg, db, locks := app.cfg.Shop, &store.Store{DB: app.db}, app.conns.Locks
	if had, err := db.RecordRedis(ctx, app.conns.Redis != nil); err != nil {
		return err
	} else if had && app.conns.Redis == nil {
		app.conns.Log.Warn("this shop had a Redis, and this instance has none: it cannot settle the orders that are queued there, " +
			"nor keep the cache there fresh; give --redis, unless every instance now does without")
	}
	responses, errResponses := app.responses(app.db.ID())
	orderLimit, errOrderLimit := app.limiter(cfg.OrderLimit)
	queueLimit, errQueueLimit := app.limiter(cfg.QueueLimit)
	backlog := strategy.NewBacklog(strategy.BacklogConfig{
		DB: db, Locks: locks, Queues: app.queues(db), Capacity: cfg.QueueCapacity, Admit: queueLimit, Log: app.conns.Log,
	})
	deps := strategy.Deps{DB: db, Locks: locks, Wait: cfg.OrderWait, Stripes: cfg.Stripes, Backlog: backlog}
	chosen, err := strategy.New(cfg.Strategy, deps)
	if err := cmp.Or(errResponses, errOrderLimit, errQueueLimit, err); err != nil {
		return err
	}

	h := &handler.Handler{
		Products:  &shop.Products{DB: db, Locks: locks, Cache: app.cache()},
		Orders:    &shop.Orders{DB: db, Strategy: chosen, Backlog: backlog},
		Settings:  &shop.Settings{DB: db},
		Responses: responses, OrderLimit: orderLimit, TrustedProxies: cfg.TrustedProxies,
		Locks: locks, BodyLimit: int64(app.cfg.HTTP.BodyLimit), Log: app.conns.Log,
	}
	if app.cfg.Demo {
		h.Sales = &demo.Sales{Deps: deps, Log: app.conns.Log}
	}
	h.Jobs = shop.StartJobs(db, locks, []shop.Job{
		{Name: "cancel_unpaid", Schedule: cfg.CancelUnpaid, Task: h.Orders.CancelUnpaid},
		{Name: "warm_cache", Schedule: cfg.WarmCache, Task: h.Products.WarmCache},
		{Name: "prune", Schedule: cfg.Prune, Task: h.Settings.Prune},
	}, app.conns.Log)

	var working context.Context
	working, app.stopWorker = context.WithCancel(context.Background())
	app.worker.Go(func() { backlog.Work(working) })
	app.shop, app.health.rdb = h, app.conns.Redis
	return nil
}

// keepResponses can be short, since the database knows a repeat too. Behind
// nginx every order has a key, and a day of responses would fill Redis.
const keepResponses = 10 * time.Minute

func (app *App) responses(namespace string) (*idempotency.Store, error) {
	cfg := &idempotency.Config{Retention: keepResponses, TTL: app.cfg.TTL, Namespace: namespace, Logger: app.conns.Log, NoCreate: app.conns.NoCreate}
	switch {
	case app.conns.Redis != nil:
		return idempotency.NewRedis(app.conns.Redis, cfg)
	case app.conns.Records != nil:
		return idempotency.NewSQL(app.conns.Records, cfg)
	default:
		return idempotency.NewMemory(cfg)
	}
}

// limiter returns nil for no limit.
func (app *App) limiter(limit ratelimit.Limit) (*ratelimit.Limiter, error) {
	limit.Namespace, limit.NoCreate = app.db.ID(), app.conns.NoCreate
	switch {
	case limit.Rate == 0:
		return nil, nil
	case app.conns.Redis != nil:
		return ratelimit.NewRedis(app.conns.Redis, limit)
	case app.conns.Records != nil:
		return ratelimit.NewSQL(app.conns.Records, limit)
	default:
		return ratelimit.NewMemory(limit)
	}
}

// queues keeps the table beside the stream, for the orders from before there was a Redis.
func (app *App) queues(db *store.Store) []strategy.Queue {
	if app.conns.Redis == nil {
		return []strategy.Queue{db.Queue()}
	}
	return []strategy.Queue{db.Queue(), redisstore.NewQueue(app.conns.Redis, app.db.ID())}
}

// cache returns nil if there is no Redis and other instances may share the database:
// their writes would leave a cache in memory stale.
func (app *App) cache() shop.Cache {
	switch {
	case app.conns.Redis != nil:
		return redisstore.NewCache(app.conns.Redis, app.db.ID())
	case app.conns.Backend.Private && sqlurl.IsFile(app.cfg.Database.Source):
		return new(shop.MemoryCache)
	default:
		return nil
	}
}
