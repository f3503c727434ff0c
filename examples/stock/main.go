// Stock sells under a lock on Redis. Start it twice, with two values of PORT,
// and no sale is lost.
package main

import (
	"cmp"
	"errors"
	"log"
	"net/http"
	"os"

	"github.com/gin-gonic/gin"
	"github.com/redis/go-redis/v9"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/driver/dlockredis"
	"github.com/go-dlock/dlock/middleware/dlockgin"
)

func main() {
	rdb := redis.NewClient(&redis.Options{Addr: cmp.Or(os.Getenv("REDIS_ADDR"), "localhost:6379")})
	backend, err := dlockredis.New(rdb, nil)
	if err != nil {
		log.Fatal(err)
	}
	client, err := dlock.New(backend, nil)
	if err != nil {
		log.Fatal(err)
	}

	// Requests for one SKU take turns across all instances, so reading and then writing loses no sale.
	router := gin.Default()
	router.POST("/buy/:sku", dlockgin.Lock(client, dlockgin.Param("stock:", "sku")), func(c *gin.Context) {
		ctx, key := c.Request.Context(), "sold:"+c.Param("sku") // ctx ends if the lock is lost
		sold, err := rdb.Get(ctx, key).Int()
		if err == nil || errors.Is(err, redis.Nil) {
			err = rdb.Set(ctx, key, sold+1, 0).Err()
		}
		if err != nil {
			c.JSON(http.StatusServiceUnavailable, gin.H{"error": err.Error()})
			return
		}
		c.JSON(http.StatusOK, gin.H{"sold": sold + 1})
	})
	log.Fatal(router.Run("127.0.0.1:" + cmp.Or(os.Getenv("PORT"), "8080")))
}
