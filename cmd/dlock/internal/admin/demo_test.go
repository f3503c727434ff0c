package admin_test

import (
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/demo"
	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/model"
	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/strategy"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
	"github.com/go-dlock/dlock/internal/testenv/memtest"
)

const sale = "POST /demo/sales"

func demoAddsSamplesAndOverwritesNothing(d *deployment) {
	plain := d.start()
	plain.want(http.StatusNotFound, sale, `{}`)
	testenv.Equal(d, "without the flag", plain.want(http.StatusOK, "GET /products", "")+plain.want(http.StatusOK, "GET /locks", ""), `{"items":[]}{"locks":[]}`)
	plain.want(http.StatusOK, "PUT /products/demo-cup", `{"name":"Mine","stock":1}`)

	d.cfg.Demo = true
	instances := []instance{d.start(), d.start()}
	testenv.Equal(d, "products and orders", [2]int{len(list[model.Product](plain, "/products?")), len(list[model.Order](plain, "/orders?"))}, [2]int{5, 4})
	testenv.Equal(d, "the user's own", get[model.Product](plain, "/products/demo-cup"), model.Product{SKU: "demo-cup", Name: "Mine", Stock: 1})
	observer := locktest.NewClient(d, d.locks.Memory, dlock.Config{})
	testenv.Await(d, "there is contention", func() bool { return len(locktest.Inspect(d, observer, "demo:nightly-report").Waiters) > 0 })

	for _, in := range instances {
		in.stop()
	}
	testenv.Equal(d, "what the demo leaves", plain.want(http.StatusOK, "GET /locks", ""), `{"locks":[]}`)
}

func flashSaleCountsWhatTheDatabaseHas(d *deployment) {
	d.cfg.Demo = true
	in := d.start()
	state := func() string {
		return in.want(http.StatusOK, "GET /products", "") + in.want(http.StatusOK, "GET /orders", "")
	}
	run := func(strategy string, buyers, stock int) demo.Sale {
		return decode[demo.Sale](d, in.want(http.StatusOK, sale, fmt.Sprintf(`{"strategy":%q,"buyers":%d,"stock":%d}`, strategy, buyers, stock)))
	}
	before := state()
	for _, name := range strategy.Names {
		s := run(name, 20, 8)
		testenv.Equal(d, name+": sold, sold out, failed and left", [4]int64{s.Sold, s.SoldOut, s.Failed, s.Left}, [4]int64{8, 12, 0, 0})
		testenv.Equal(d, "the waits are in order", len(s.Waits) == 101 && slices.IsSorted(s.Waits) && s.Took > 0, true)
	}
	s := run("none", 1, 3)
	testenv.Equal(d, "a lone buyer needs no protection", [2]int64{s.Sold, s.Left}, [2]int64{1, 2})
	testenv.Await(d, "an unprotected sale oversells", func() bool { return run("none", 20, 2).Sold > 2 })
	testenv.Equal(d, "the shop afterwards", state(), before)

	var whole atomic.Int32
	d.locks.Divert(memtest.Acquire, func(key string, call func() error) error {
		if key == strategy.ProductKey(model.FlashSaleSKU) {
			whole.Add(1)
		}
		return call()
	})
	run("striped", 20, 2000)
	testenv.Equal(d, "striped buyers who took the whole product's lock", whole.Load(), 0)

	in.want(http.StatusUnprocessableEntity, order, `{"items":[{"sku":"(flash sale)","quantity":1}]}`)
	for _, cleanUp := range []func(){func() { d.start() }, func() { run("atomic", 1, 1) }} {
		d.sql("INSERT INTO dlock_products VALUES ('(flash sale)', 'left by a crash')")
		d.sql("INSERT INTO dlock_stock VALUES ('(flash sale)', 0, 5, 0)")
		d.sql("INSERT INTO dlock_orders VALUES ('o', 'created', '', '', 1, 1)")
		d.sql("INSERT INTO dlock_order_items VALUES ('o', 0, '(flash sale)', 1)")
		cleanUp()
		testenv.Equal(d, "the shop after a crash", state(), before)
	}

	for field, body := range map[string]string{
		"strategy": `{"strategy":"fast","buyers":1,"stock":1}`, "buyers": `{"strategy":"lock","buyers":2001,"stock":1}`, "stock": `{"strategy":"lock","buyers":1}`,
	} {
		testenv.Contains(d, in.want(http.StatusUnprocessableEntity, sale, body), `"detail":"`+field)
	}
	locktest.Take(d, locktest.NewClient(d, d.locks.Memory, dlock.Config{}).Mutex("demo:flash-sale"))
	testenv.Contains(d, in.want(http.StatusConflict, sale, `{"strategy":"lock","buyers":1,"stock":1}`), "another sale")
}
