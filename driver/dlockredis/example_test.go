package dlockredis_test

import (
	"log"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/driver/dlockredis"
)

func ExampleNew() {
	rdb := redis.NewClient(&redis.Options{Addr: "localhost:6379"}) // the one that the service already has
	backend, err := dlockredis.New(rdb, &dlockredis.Config{Prefix: "shop:lock:"})
	if err != nil {
		log.Fatal(err)
	}
	client, err := dlock.New(backend, &dlock.Config{TTL: 15 * time.Second})
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close() // leaves rdb open
}
