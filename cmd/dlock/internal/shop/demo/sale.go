// Package demo is what "dlock serve --demo" adds to the shop: sample products and flash sales.
package demo

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/cmd/dlock/internal/api"
	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/model"
	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/strategy"
	"github.com/go-dlock/dlock/internal/message"
	"github.com/go-dlock/dlock/internal/webapi"
)

const (
	maxBuyers = 2000

	// saleTimeout ends a sale within the time that a shutdown gives it by default.
	saleTimeout = 20 * time.Second
)

// Sales runs flash sales in the service's own database and lock store.
type Sales struct {
	strategy.Deps
	Log *slog.Logger
}

// A Plan has each buyer order one unit, all at once.
type Plan struct {
	Strategy string `json:"strategy"`
	Buyers   int64  `json:"buyers"`
	Stock    int64  `json:"stock"`
}

func (p Plan) validate() error {
	if names := append([]string{unprotectedName}, strategy.Names...); !slices.Contains(names, p.Strategy) {
		return webapi.BadField("strategy", "must be one of "+strings.Join(names, ", "))
	}
	return cmp.Or(webapi.CheckRange("buyers", p.Buyers, 1, maxBuyers), webapi.CheckRange("stock", p.Stock, 1, maxBuyers))
}

// Run sells a temporary product, and then deletes it and its orders. One sale runs
// at a time, across instances, so that none slows another.
func (s *Sales) Run(ctx context.Context, by api.Actor, plan Plan) (Sale, error) {
	if err := plan.validate(); err != nil {
		return Sale{}, err
	}
	lease, err := s.Locks.Mutex(saleKey).TryLock(ctx)
	if errors.Is(err, dlock.ErrBusy) {
		return Sale{}, &api.StateError{Reason: message.New("sale-running", "another sale is running")}
	} else if err != nil {
		return Sale{}, err
	}
	defer lease.Unlock()

	if plan.Strategy == "queue" {
		if queue, err := s.Backlog.State(ctx); err != nil || queue.Waiting > 0 {
			return Sale{}, cmp.Or[error](err, &api.StateError{Reason: message.New("queue-in-use", "other orders are waiting in the queue")})
		}
	}

	if err := s.createProduct(ctx, by, plan); err != nil {
		return Sale{}, err
	}
	ctx = context.WithoutCancel(ctx) // a cancelled order could still be stored after deleteProduct
	defer func() { s.warnIfNotDeleted(ctx, s.deleteProduct(ctx)) }()
	return s.sell(ctx, plan)
}

// A buyer is one order, and what came of it.
type buyer struct {
	order   model.Order
	queued  bool
	err     error
	endedAt time.Time // when the outcome was settled
}

func (s *Sales) sell(ctx context.Context, plan Plan) (Sale, error) {
	var seller strategy.Strategy = unprotected{s.DB}
	if plan.Strategy != unprotectedName {
		seller, _ = strategy.New(plan.Strategy, s.Deps) // the plan is valid
	}
	selling, cancel := context.WithTimeout(ctx, saleTimeout)
	defer cancel()
	var buying sync.WaitGroup
	start, buyers := make(chan struct{}), make([]buyer, plan.Buyers)
	for i := range buyers {
		now := webapi.Now()
		buyers[i].order = model.Order{ID: api.NewID(), Status: model.Created, Items: []model.Item{{SKU: model.FlashSaleSKU, Quantity: 1}}, CreatedAt: now, UpdatedAt: now}
		buying.Go(func() {
			<-start
			status, err := seller.Place(selling, buyers[i].order)
			buyers[i].queued, buyers[i].err, buyers[i].endedAt = err == nil && status == model.Queued, err, time.Now()
		})
	}
	began := time.Now()
	close(start)
	buying.Wait()

	stored, err := s.awaitQueue(ctx, selling.Done(), buyers)
	if err != nil {
		return Sale{}, err
	}
	stock, err := s.DB.Stock(ctx, model.FlashSaleSKU)
	return summarize(plan, began, buyers, stored, stock.Total()), err
}

// awaitQueue returns the product's orders, once the queued ones are among them or time is up.
func (s *Sales) awaitQueue(ctx context.Context, timeUp <-chan struct{}, buyers []buyer) (map[string]model.Order, error) {
	for {
		orders, err := s.DB.OrdersOf(ctx, model.FlashSaleSKU)
		stored := make(map[string]model.Order)
		for _, order := range orders {
			stored[order.ID] = order
		}
		if err != nil || !slices.ContainsFunc(buyers, func(b buyer) bool { return b.queued && stored[b.order.ID].ID == "" }) {
			return stored, err
		}
		select {
		case <-time.After(100 * time.Millisecond):
		case <-timeUp:
			return nil, &api.StateError{Reason: message.New("sale-too-slow", "the queue did not settle the orders within {timeout}; try fewer buyers", saleTimeout)}
		}
	}
}
