package admin

import (
	"log/slog"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/go-dlock/dlock/guard/idempotency"
	"github.com/go-dlock/dlock/guard/ratelimit"
	"github.com/go-dlock/dlock/internal/admin/handler"
	"github.com/go-dlock/dlock/internal/admin/model"
)

// Guards says how orders are kept from coming twice, or too fast.
type Guards struct {
	Redis     redis.UniversalClient // nil keeps their records in this process
	Namespace string
	TTL       time.Duration // for which a dead instance blocks an Idempotency-Key

	OrderLimit     ratelimit.Limit // none if its Rate is 0
	TrustedProxies []string
}

func (g Guards) build(log *slog.Logger) (built handler.Guards, err error) {
	built.TrustedProxies = g.TrustedProxies
	keys := &idempotency.Config{Retention: model.KeyRetention, TTL: g.TTL, Namespace: g.Namespace, Logger: log}
	if g.Redis == nil {
		built.Responses, err = idempotency.NewMemory(keys)
	} else {
		built.Responses, err = idempotency.NewRedis(g.Redis, keys)
	}

	g.OrderLimit.Namespace = g.Namespace
	switch {
	case err != nil || g.OrderLimit.Rate == 0:
	case g.Redis == nil:
		built.OrderLimit, err = ratelimit.NewMemory(g.OrderLimit)
	default:
		built.OrderLimit, err = ratelimit.NewRedis(g.Redis, g.OrderLimit)
	}
	return built, err
}
