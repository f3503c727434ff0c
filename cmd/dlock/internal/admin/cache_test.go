package admin_test

import (
	"bytes"
	"fmt"
	"net/http"
	"strconv"
	"sync/atomic"

	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/model"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/memtest"
)

func (in instance) rename(name string) {
	in.Helper()
	in.want(http.StatusOK, "PUT /products/tea", fmt.Sprintf(`{"name":%q,"stock":5}`, name))
}

func (in instance) wantName(name string) {
	in.Helper()
	testenv.Equal(in, "the name", get[model.Product](in, "/products/tea").Name, name)
}

func readAfterAWriteIsNeverStale(d *deployment) {
	d.cfg.Shop.Strategy = "atomic"
	instances := []instance{d.withRedis().shop(), d.start()}
	instances[0].rename("0")
	const writes = 20
	var written atomic.Int64
	race(4, func(i int) {
		for n := written.Load(); n < writes; n = written.Load() {
			if i == 0 {
				instances[0].rename(fmt.Sprint(n + 1))
				written.Add(1)
			} else if read, _ := strconv.ParseInt(get[model.Product](instances[1], "/products/tea").Name, 10, 64); read < n {
				d.Errorf("a read after write %d gave %d", n, read)
			}
		}
	})
	instances[1].wantStock(5, 2)
	instances[0].buy(oneTea)
	instances[1].wantStock(4, 2)
}

func coldEntryIsRebuiltOnce(d *deployment) {
	proxy := testenv.NewProxy(d, d.sharedRedis.Addr)
	d.redis = proxy.Addr
	instances := []instance{d.shop(), d.start()}
	var rebuilds atomic.Int32
	proxy.Apply(func(c *testenv.Chunk) bool {
		if !c.IsReply && bytes.Contains(c.Data, []byte("\r\nTea\r\n")) {
			rebuilds.Add(1)
		}
		return true
	})
	race(20, func(i int) { instances[i%2].wantName("Tea") })
	testenv.Equal(d, "rebuilds", rebuilds.Load(), 1)

	d.sql("UPDATE dlock_products SET name = 'unseen'")
	response := instances[1].send("GET /products/tea", "")
	testenv.Contains(d, response.Header().Get("Cache-Status")+response.Body.String(), "hit", "Tea")
}

// withSeparateLocks returns two instances whose locks do not meet, as if the first's
// had run out without its knowing, and the first one's way to Redis.
func (d *deployment) withSeparateLocks() (paused, other instance, proxy *testenv.Proxy) {
	other, proxy = d.withRedis().shop(), testenv.NewProxy(d, d.redis)
	d.locks, d.redis = memtest.NewStore(), proxy.Addr
	return d.start(), other, proxy
}

func isPut(c *testenv.Chunk) bool { return bytes.Contains(c.Request, []byte("evalsha")) }

func pausedRebuilderLeavesNothingStale(d *deployment) {
	paused, other, proxy := d.withSeparateLocks()
	resume := make(chan struct{})
	held := proxy.Once(isPut, testenv.HoldUntil(resume))
	stored, read := make(chan struct{}), make(chan int)
	go func() { read <- paused.send("GET /products/tea", "").Code }()
	testenv.Receive(d, held)
	other.rename("Oolong")
	proxy.Once(func(c *testenv.Chunk) bool { return c.IsReply && isPut(c) }, func(*testenv.Chunk) bool {
		close(stored)
		return true
	})
	close(resume)
	testenv.Receive(d, stored)
	testenv.Equal(d, "the reader's status", testenv.Receive(d, read), http.StatusOK)
	other.wantName("Oolong")
}

func pausedWriterLeavesNothingStale(d *deployment) {
	paused, other, proxy := d.withSeparateLocks()
	resume, ended := make(chan struct{}), make(chan int)
	held := proxy.Once(func(c *testenv.Chunk) bool { return c.IsReply && isPut(c) }, testenv.HoldUntil(resume))
	go func() { ended <- paused.send("PUT /products/tea", `{"name":"Oolong","stock":5}`).Code }()
	testenv.Receive(d, held)
	other.wantName("Tea") // and it is cached again
	close(resume)
	testenv.Equal(d, "the writer's status", testenv.Receive(d, ended), http.StatusServiceUnavailable)
	testenv.Equal(d, "products renamed", d.count("SELECT COUNT(*) FROM dlock_products WHERE name = 'Oolong'"), 0)
}
