package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/redis/go-redis/v9"

	"github.com/go-dlock/dlock"
)

const summaryKey = "cache:summary"

// summary answers from the cache. When that has expired, one request rebuilds it while the others wait.
func (a *app) summary(c *gin.Context) {
	text, err := a.rdb.Get(c.Request.Context(), summaryKey).Result()
	if errors.Is(err, redis.Nil) {
		err = a.locks.Mutex("rebuild:summary", dlock.WithWaitTimeout(5*time.Second)).Do(c.Request.Context(), func(ctx context.Context) error {
			text, err = a.rdb.Get(ctx, summaryKey).Result() // the holder before us may have rebuilt it
			if errors.Is(err, redis.Nil) {
				text, err = a.rebuildSummary(ctx)
			}
			return err
		})
	}
	answer(c, text, err)
}

func (a *app) rebuildSummary(ctx context.Context) (string, error) {
	var orders int64
	if err := a.db.WithContext(ctx).Model(&order{}).Count(&orders).Error; err != nil {
		return "", err
	}
	text := fmt.Sprint(orders, " orders")
	return text, a.rdb.Set(ctx, summaryKey, text, time.Minute).Err()
}
