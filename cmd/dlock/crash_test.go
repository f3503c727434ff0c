//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-dlock/dlock/cmd/dlock/internal/api"
	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/model"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/sqltest"
)

func TestKilledInstancesLoseAndRepeatNothing(t *testing.T) {
	t.Parallel()
	redis, redlock := backends["single"](t), backends["Redlock"](t)
	sqltest.Each(t, func(t *testing.T, server *sqltest.Server) {
		for _, variant := range []string{"lock", "striped", "optimistic", "atomic", "queue", "queue in a table"} {
			t.Run(variant, func(t *testing.T) {
				t.Parallel()
				strategy, _, inTable := strings.Cut(variant, " ")
				backend := map[bool]string{false: redis, true: redlock}[inTable] + "?prefix=" + api.NewID()
				crashWhileSelling(t, "--strategy", strategy, "--stripes", "4", "--backend", backend, "--ttl", "1", "--db", server.NewDatabase(t))
			})
		}
	})
}

// An instancePair is two instances, of which either may be dead.
type instancePair struct {
	*testing.T
	members [2]atomic.Pointer[instance]
	turn    atomic.Int64
}

// retry sends a request to one instance after another until it has a final answer.
func (f *instancePair) retry(method, path, body string, headers ...string) (order model.Order) {
	var status int
	var answer string
	answered := testenv.Eventually(func() bool {
		status, answer = f.members[f.turn.Add(1)%2].Load().call(method, path, body, headers...)
		final := status/100 == 2 || strings.Contains(answer, "out-of-stock") || strings.Contains(answer, "not-found")
		if !final || json.Unmarshal([]byte(answer), &struct{}{}) != nil {
			time.Sleep(50 * time.Millisecond)
			return false
		}
		return true
	})
	if !answered || status == http.StatusNotFound {
		f.Errorf("%s %s was answered %d %s", method, path, status, answer)
	} else if status/100 == 2 {
		_ = json.Unmarshal([]byte(answer), &order) // it is JSON
	}
	return order
}

// buy returns the order once it is settled, and cancels every third.
func (f *instancePair) buy(n int64) model.Order {
	order := f.retry("POST", "/orders", `{"items":[{"sku":"tea","quantity":2},{"sku":"cup","quantity":1}]}`, "Idempotency-Key", fmt.Sprint(n))
	testenv.Await(f, "the order is settled", func() bool {
		if order.Status == model.Queued {
			time.Sleep(50 * time.Millisecond)
			order = f.retry("GET", "/orders/"+order.ID, "")
		}
		return order.Status != model.Queued
	})
	if order.Status == model.Created && n%3 == 0 {
		order = f.retry("POST", "/orders/"+order.ID+"/cancel", "")
	}
	return order
}

func crashWhileSelling(t *testing.T, flags ...string) {
	const orders, stock, kills = 90, 101, 3
	f, dir := &instancePair{T: t}, t.TempDir()
	start := func(i int) {
		in := serve(t, dir, adminToken, flags...)
		in.await()
		f.members[i].Store(&in)
	}
	start(0)
	start(1)
	for _, sku := range []string{"tea", "cup"} {
		f.retry("PUT", "/products/"+sku, fmt.Sprintf(`{"name":"x","stock":%d}`, stock))
	}

	var mu sync.Mutex
	told := make(map[string]model.Status)
	for round := range kills {
		var begun atomic.Int64
		var buyers sync.WaitGroup
		for range 8 {
			buyers.Go(func() {
				for n := begun.Add(1); n <= orders/kills; n = begun.Add(1) {
					if n == 14 { // with seven other orders at any stage
						f.members[round%2].Load().Kill()
					}
					if order := f.buy(int64(round*orders) + n); order.ID != "" {
						mu.Lock()
						told[order.ID] = order.Status
						mu.Unlock()
					}
				}
			})
		}
		buyers.Wait()
		if round < kills-1 {
			start(round % 2)
		}
	}

	survivor := f.members[kills%2].Load()
	var stored api.Page[model.Order]
	testenv.OK(t, json.Unmarshal([]byte(survivor.want(http.StatusOK, "GET", "/orders?limit=1000", "")), &stored))
	testenv.Equal(t, "orders stored", len(stored.Items), len(told))
	var sold int32
	for _, order := range stored.Items {
		testenv.Equal(t, "its status", order.Status, told[order.ID])
		if order.Status == model.Created {
			sold++
		}
	}
	testenv.Equal(t, "stock and sold", [2]int32{survivor.stock("tea") + 2*sold, survivor.stock("cup") + sold}, [2]int32{stock, stock})
	testenv.Equal(t, "it has sold out, or nearly", sold > 40, true)
}
