// Package strategy has the ways of taking an order's items from stock while
// others do the same.
package strategy

import (
	"context"
	"fmt"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/model"
	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/store"
)

// A Strategy places orders.
type Strategy interface {
	// Place stores order and takes its items from stock, both or neither, and
	// returns [model.Created]. Or it returns [model.Queued], and sees to that later.
	//
	// If an order has the same id, the error is [api.ErrExists], or a refusal.
	Place(ctx context.Context, order model.Order) (model.Status, error)
}

// Names lists the strategies, the default first.
var Names = []string{"lock", "striped", "optimistic", "atomic", "queue"}

// Deps holds what the strategies depend on.
type Deps struct {
	DB      *store.Store
	Locks   *dlock.Client
	Wait    time.Duration // how long an order may contend with others
	Stripes int
	Backlog *Backlog
}

// New returns the strategy of that name.
func New(name string, p Deps) (Strategy, error) {
	switch name {
	case "lock":
		return pessimistic{p}, nil
	case "striped":
		return striped{p}, nil
	case "optimistic":
		return optimistic{p}, nil
	case "atomic":
		return atomic{p.DB}, nil
	case "queue":
		return p.Backlog, nil
	}
	return nil, fmt.Errorf("no strategy is named %q", name)
}

// checkStock returns the stock of each of order's products, unless one has too little.
func checkStock(ctx context.Context, db *store.Store, order model.Order) (map[string]model.Stock, error) {
	stocks := make(map[string]model.Stock)
	for _, item := range order.Items {
		stock, err := db.Stock(ctx, item.SKU)
		if err == nil {
			err = stock.Check(item)
		}
		if err != nil {
			return nil, err
		}
		stocks[item.SKU] = stock
	}
	return stocks, nil
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
