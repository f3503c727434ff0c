package admin_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/model"
	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/strategy"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
	"github.com/go-dlock/dlock/internal/testenv/memtest"
)

func items(lines ...any) string {
	var parts []string
	for i := 0; i < len(lines); i += 2 {
		parts = append(parts, fmt.Sprintf(`{"sku":%q,"quantity":%d}`, lines[i], lines[i+1]))
	}
	return `{"items":[` + strings.Join(parts, ",") + `]}`
}

func orderTakesAllItsLinesOrNone(d *deployment) {
	in := d.shop()
	for _, body := range []string{items("tea", 1, "cup", 3), items("cup", 1, "tea", 6), items("tea", 3, "tea", 3)} {
		testenv.Equal(d, body, in.buy(body).Status, model.Rejected)
	}
	in.wantStock(5, 2)
	placed := in.buy(items("tea", 1, "cup", 2, "tea", 3))
	testenv.Equal(d, "the order", fmt.Sprintln(placed.Status, placed.Items), "created [{tea 4} {cup 2}]\n")
	in.wantStock(1, 0)
	in.want(http.StatusOK, "POST /orders/"+placed.ID+"/cancel", "")
	testenv.Equal(d, "an order for everything", in.buy(items("tea", 5, "cup", 2)).Status, model.Created)
	in.wantStock(0, 0)
}

// buyAtOnce has buyers want 3 tea and a cup each, and returns how many got them.
func buyAtOnce(instances []instance, buyers int) int64 {
	var sold atomic.Int64
	race(buyers, func(i int) {
		body := []string{items("tea", 3, "cup", 1), items("cup", 1, "tea", 3)}[i%2]
		if instances[i%len(instances)].buy(body).Status == model.Created {
			sold.Add(1)
		}
	})
	return sold.Load()
}

func (in instance) restock(tea, cup int) {
	in.want(http.StatusOK, "PUT /products/tea", fmt.Sprintf(`{"name":"Tea","stock":%d}`, tea))
	in.want(http.StatusOK, "PUT /products/cup", fmt.Sprintf(`{"name":"Cup","stock":%d}`, cup))
}

// No stripe has 3 for long, so this also shows that none refuses while the total suffices.
func rushSellsExactlyTheStock(d *deployment) {
	instances := []instance{d.start(), d.start(), d.start()}
	for _, buyers := range []int{20, 30} {
		instances[0].restock(61, 100)
		testenv.Equal(d, "sold", buyAtOnce(instances, buyers), 20)
		instances[1].wantStock(1, 80)
	}
	testenv.Equal(d, "tea in orders", d.count("SELECT SUM(quantity) FROM dlock_order_items i JOIN dlock_orders o ON o.id = order_id WHERE sku = 'tea' AND status = 'created'"), 120)
}

// Without Redis the instances share no responses, so only the database can tell a repeat.
func keyPlacesOneOrder(d *deployment) {
	instances := []instance{d.shop(), d.start(), d.start()}
	everything := items("tea", 5, "cup", 1)
	ids := make([]string, len(instances))
	race(len(instances), func(i int) {
		testenv.Await(d, "the key is not in flight", func() bool {
			answer := instances[i].keyed("first").send(order, everything).Body.String()
			ids[i] = decode[struct{ ID string }](d, answer).ID
			return !strings.Contains(answer, "in-flight")
		})
	})
	testenv.Equal(d, fmt.Sprint(ids, " are one"), ids[0] != "" && ids[0] == ids[1] && ids[1] == ids[2], true)
	instances[0].awaitSettled(model.Order{ID: ids[0], Status: model.Queued})

	later := d.start().keyed("first")
	testenv.Contains(d, later.want(http.StatusUnprocessableEntity, order, items("cup", 1)), "key-reused")
	repeat := later.send(order, everything)
	testenv.Equal(d, "the repeat", repeat.Header().Get("Idempotent-Replayed")+" "+repeat.Header().Get("Location"), "true /api/v1/orders/"+ids[0])
	later.wantStock(0, 1)
}

func strategiesShareADatabaseAndLoseNothing(d *deployment) {
	var instances []instance
	for _, d.cfg.Shop.Strategy = range strategy.Names {
		instances = append(instances, d.start())
	}
	d.cfg.Shop.Strategy, d.cfg.Shop.Stripes = "striped", 3
	instances = append(instances, d.start())

	for _, next := range instances { // each after the striped one has spread the stock
		instances[0].restock(50, 2)
		spreading := instances[1].buy(oneTea)
		testenv.Equal(d, "stripes", d.count("SELECT COUNT(*) FROM dlock_stock WHERE sku = 'tea'"), 16)
		testenv.Equal(d, "the rest", next.buy(items("tea", 49)).Status, model.Created)
		next.want(http.StatusOK, "POST /orders/"+spreading.ID+"/cancel", "")
		next.wantStock(1, 2)
	}
	instances[0].restock(91, 100)
	testenv.Equal(d, "sold by all together", buyAtOnce(instances, 36), 30)
	instances[0].wantStock(1, 70)
}

func stripesSellSideBySide(d *deployment) {
	d.cfg.Shop.Strategy, d.cfg.Shop.Stripes = "striped", 2
	in := d.shop()
	in.buy(items("tea", 2)) // leaves 2 and 1
	locktest.Take(d, locktest.NewClient(d, d.locks.Memory, dlock.Config{}).Multi([]string{"stripe:tea:1", "product:tea"}))
	testenv.Equal(d, "an order from stripe 0", in.buy(items("tea", 2)).Status, model.Created)
	in.wantStock(1, 2)
}

func optimisticOrderThatKeepsLosingGivesUp(d *deployment) {
	d.cfg.Shop.Strategy, d.cfg.Shop.OrderWait = "optimistic", time.Nanosecond
	in := d.start()
	in.restock(100_000, 2)
	var sold, refused atomic.Int64
	testenv.Await(d, "an order has lost", func() bool {
		race(8, func(int) {
			answer := in.send(order, oneTea)
			if answer.Code == http.StatusCreated {
				sold.Add(1)
				return
			}
			refused.Add(1)
			if !strings.Contains(answer.Body.String(), "contended") || answer.Header().Get("Retry-After") == "" {
				d.Errorf("an order was answered %s", answer.Body)
			}
		})
		return refused.Load() > 0
	})
	in.wantStock(100_000-sold.Load(), 2)
}

func nothingIsWrittenWithoutTheLock(d *deployment) {
	in := d.shop()
	for cause, status := range map[error]int{dlock.ErrBusy: 409, dlock.ErrCycle: 409, dlock.ErrUnavailable: 503, dlock.ErrConflict: 500} {
		d.locks.Divert(memtest.Acquire, func(key string, call func() error) error {
			if key == strategy.ProductKey("tea") {
				return cause
			}
			return call()
		})
		in.want(status, "PUT /products/tea", `{"name":"Tea","stock":9}`)
		in.keyed("first").want(status, order, items("cup", 1, "tea", 1))
	}
	in.wantStock(5, 2)

	d.locks.Divert(memtest.Acquire, nil)
	d.locks.Divert(memtest.Release, memtest.Fail(dlock.ErrLost)) // too late to matter
	in.keyed("first").want(http.StatusCreated, order, items("cup", 1, "tea", 1))
	in.wantStock(4, 1)
}

func holderThatWasOvertakenWritesNothing(d *deployment) {
	in := d.shop()
	d.sql("UPDATE dlock_fences SET token = token + 3600000000") // as a later holder would
	testenv.Contains(d, in.want(http.StatusServiceUnavailable, order, oneTea), "lock-lost")
	testenv.Contains(d, in.want(http.StatusServiceUnavailable, "PUT /products/tea", `{"name":"Tea","stock":9}`), "lock-lost")
	in.wantStock(5, 2)
}

func adjustmentUndoesNoSale(d *deployment) {
	d.cfg.Shop.Strategy = "atomic" // which takes no lock of ours
	in := d.start()
	in.want(http.StatusCreated, "POST /products", `{"sku":"tea","name":"Tea","stock":100}`)
	testenv.Contains(d, in.want(http.StatusConflict, "POST /products", `{"sku":"tea","name":"Other","stock":1}`), "already")
	race(4, func(i int) {
		for range 15 {
			if i == 0 {
				in.want(http.StatusOK, "PATCH /products/tea", `{"name":"Green tea","add_stock":2}`)
			} else {
				in.buy(oneTea)
			}
		}
	})
	testenv.Equal(d, "the product", get[model.Product](in, "/products/tea"), model.Product{SKU: "tea", Name: "Green tea", Stock: 85})

	instances := []instance{in.keyed("once"), d.start().keyed("once")}
	race(4, func(i int) { instances[i%2].want(http.StatusOK, "PATCH /products/tea", `{"add_stock":-50}`) })
	testenv.Contains(d, instances[0].want(http.StatusUnprocessableEntity, "PATCH /products/tea", `{"add_stock":1}`), "key-reused")
	testenv.Contains(d, in.keyed("again").want(http.StatusOK, "PATCH /products/tea", `{"add_stock":50}`), `"stock":85`)

	testenv.Contains(d, in.want(http.StatusUnprocessableEntity, "PATCH /products/tea", `{"add_stock":-86}`), "add_stock must take away no more than the 85")
	testenv.Contains(d, in.want(http.StatusOK, "PATCH /products/tea", `{"add_stock":-85}`), `"name":"Green tea","stock":0`)
	in.want(http.StatusUnprocessableEntity, "PATCH /products/tea", `{"name":" "}`)
	in.want(http.StatusNotFound, "PATCH /products/cup", `{}`)
	for _, body := range []string{`{"name":"No SKU","stock":1}`, `{"sku":"..","name":"Dots","stock":1}`, `{"sku":"(flash sale)","name":"Mine","stock":1}`} {
		testenv.Contains(d, in.want(http.StatusUnprocessableEntity, "POST /products", body), `"detail":"sku`)
	}
}
