package admin_test

import (
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/model"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
)

// stopWorkers holds their lock.
func (d *deployment) stopWorkers() *dlock.Lease {
	return locktest.Wait(d.Context(), locktest.NewClient(d, d.locks.Memory, dlock.Config{}).Mutex("queue:worker")).Lease(d)
}

func (in instance) enqueue(body string) model.Order {
	in.Helper()
	return decode[model.Order](in, in.want(http.StatusAccepted, order, body))
}

func excessIsRefusedAndTheRestSettledOnce(d *deployment) {
	d.cfg.Shop.QueueCapacity = 8
	instances, stopped := []instance{d.shop(), d.start()}, d.stopWorkers()
	var mu sync.Mutex
	var accepted []model.Order
	race(3*8, func(i int) { // few enough for a busy machine to answer within the stores' timeouts
		response := instances[i%2].send(order, oneTea)
		mu.Lock()
		defer mu.Unlock()
		if response.Code == http.StatusAccepted {
			accepted = append(accepted, decode[model.Order](d, response.Body.String()))
		} else if response.Code != http.StatusServiceUnavailable || !strings.Contains(response.Body.String(), "queue-full") {
			d.Errorf("an order was answered %s", response.Body)
		}
	})
	in := instances[0]
	testenv.Equal(d, "accepted and waiting", [2]int64{int64(len(accepted)), get[model.QueueState](in, "/queue").Waiting}, [2]int64{8, 8})
	testenv.Equal(d, "its status", get[model.Order](in, "/orders/"+accepted[0].ID).Status, model.Queued)
	testenv.Contains(d, in.want(http.StatusConflict, "POST /orders/"+accepted[0].ID+"/cancel", ""), "is queued")

	testenv.OK(d, stopped.Unlock())
	outcomes := make(map[string]int)
	for _, o := range accepted {
		o = in.awaitSettled(o)
		outcomes[string(o.Status)+" "+o.Reason]++
	}
	testenv.Equal(d, "created and rejected", [2]int{outcomes["created "], outcomes[`rejected there is not enough of "tea": 1 ordered, 0 left`]}, [2]int{5, 3})
	in.wantStock(0, 2)
	in.awaitEmptyQueue()
	testenv.Contains(d, in.awaitSettled(in.enqueue(items("pot", 1))).Reason, `no product has the SKU "pot"`)
}

func (in instance) awaitEmptyQueue() {
	in.Helper()
	testenv.Await(in, "the queue is empty", func() bool { return get[model.QueueState](in, "/queue").Waiting == 0 })
	testenv.Equal(in, "dead letters", len(get[model.QueueState](in, "/queue").DeadLetters), 0)
}

// The messages come back as if their worker had died before it removed them.
func messageThatComesAgainIsSettledOnce(d *deployment) {
	d.cfg.Shop.Strategy = "queue"
	in, stopped := d.shop(), d.stopWorkers()
	in.enqueue(oneTea)
	in.enqueue(items("cup", 3))
	d.sql("CREATE TABLE kept AS SELECT * FROM dlock_queue")
	testenv.OK(d, stopped.Unlock())
	in.awaitEmptyQueue()

	in.want(http.StatusOK, "PUT /products/cup", `{"name":"Cup","stock":9}`) // too late for the one that was rejected
	d.sql("INSERT INTO dlock_queue SELECT * FROM kept")
	in.awaitEmptyQueue()
	in.wantStock(4, 9)
}

func queueAdmitsAtItsRate(d *deployment) {
	d.cfg.Shop.QueueLimit.Rate, d.cfg.Shop.QueueLimit.Per = 2, 24*time.Hour
	in := d.shop()
	in.enqueue(oneTea)
	in.with("X-Forwarded-For", "192.0.2.7").enqueue(oneTea)
	response := in.send(order, oneTea)
	testenv.Equal(d, "it is told to wait", response.Code == http.StatusTooManyRequests && response.Header().Get("Retry-After") != "", true)
}

func orderThatKeepsFailingIsADeadLetter(d *deployment) {
	in := d.shop()
	d.sql("ALTER TABLE dlock_order_items RENAME TO elsewhere")
	kept, dropped := in.awaitSettled(in.enqueue(oneTea)), in.awaitSettled(in.enqueue(oneTea))
	testenv.Equal(d, "its status", kept.Status, model.Failed)
	testenv.Contains(d, kept.Reason, "dlock_order_items")
	state := get[model.QueueState](in, "/queue")
	testenv.Equal(d, "waiting and dead", [2]int{int(state.Waiting), len(state.DeadLetters)}, [2]int{0, 2})

	d.sql("ALTER TABLE elsewhere RENAME TO dlock_order_items")
	testenv.Equal(d, "a later order", in.buy(oneTea).Status, model.Created)
	in.want(http.StatusNoContent, "DELETE /queue/dead-letters/"+dropped.ID, "")
	in.want(http.StatusNotFound, "GET /orders/"+dropped.ID, "")
	in.want(http.StatusNoContent, "POST /queue/dead-letters/"+kept.ID+"/retry", "")
	in.want(http.StatusNotFound, "POST /queue/dead-letters/"+kept.ID+"/retry", "")
	kept.Status = model.Queued
	testenv.Equal(d, "its status", in.awaitSettled(kept).Status, model.Created)
	in.wantStock(3, 2)
	testenv.Contains(d, in.want(http.StatusOK, "GET /audit", ""), "queue.retry", "queue.discard", "quantity")
}

// It also moves a shop that had no Redis to one.
func queueIsDrainedUnderAnotherStrategy(d *deployment) {
	before, stopped := d.shop(), d.stopWorkers()
	first, second := before.enqueue(items("tea", 4)), before.keyed("k").enqueue(oneTea)
	before.stop()

	d.withRedis().cfg.Shop.Strategy = "lock"
	after := d.start()
	after.keyed("k").want(http.StatusUnprocessableEntity, order, items("cup", 1))
	testenv.Equal(d, "the repeat's order", after.keyed("k").enqueue(oneTea).ID, second.ID)
	testenv.OK(d, stopped.Unlock())
	testenv.Equal(d, "their statuses", after.awaitSettled(first).Status+after.awaitSettled(second).Status, model.Created+model.Created)
	after.awaitEmptyQueue()
	after.wantStock(0, 2)
}

func instanceThatLacksTheShopsRedisWarns(d *deployment) {
	d.start()
	d.withRedis().start()
	testenv.Equal(d, "warnings", d.log.Count("had a Redis"), 0)
	d.redis = ""
	d.start()
	testenv.Equal(d, "warnings", d.log.Count("had a Redis"), 1)
}
