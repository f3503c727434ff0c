package shop

import (
	"context"
	"errors"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/cmd/dlock/internal/api"
	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/model"
	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/store"
	"github.com/go-dlock/dlock/internal/webapi"
)

// These are the tasks of the shop's jobs.

const (
	batchSize = 500
	day       = 24 * time.Hour
)

// CancelUnpaid cancels the orders that have waited too long for payment.
func (s *Orders) CancelUnpaid(ctx context.Context, by api.Actor) (report string, err error) {
	cancelled := 0
	defer func() { report = model.OrdersCancelled.With(cancelled).Text }()
	settings, err := s.DB.Settings(ctx)
	if err != nil || settings.UnpaidMinutes == 0 {
		return "", err
	}
	cutoff := webapi.Ago(time.Duration(settings.UnpaidMinutes) * time.Minute)
	for {
		ids, err := s.DB.OrdersIdleSince(ctx, model.Created, cutoff, batchSize)
		if err != nil || len(ids) == 0 {
			return "", err
		}
		for _, id := range ids {
			if unpaid, err := s.cancelIfUnpaid(ctx, by, id); err != nil {
				return "", err
			} else if unpaid {
				cancelled++
			}
		}
	}
}

// cancelIfUnpaid spares an order that has been paid since it was listed.
func (s *Orders) cancelIfUnpaid(ctx context.Context, by api.Actor, id string) (unpaid bool, err error) {
	err = s.DB.Update(ctx, func(tx *store.Tx) error {
		order, err := tx.LockOrder(id)
		unpaid = order.Status == model.Created
		if !unpaid {
			return err
		}
		return changeStatus(tx, by, &order, model.Cancelled)
	})
	return unpaid, err
}

// WarmCache rebuilds the entries that are missing. It passes over a product whose lock is busy.
func (s *Products) WarmCache(ctx context.Context, _ api.Actor) (report string, err error) {
	if s.Cache == nil {
		return model.NoCache.With().Text, nil
	}
	warmed := 0
	defer func() { report = model.EntriesRebuilt.With(warmed).Text }()
	for w, more := (api.Window{Limit: batchSize}), true; more; more = w.After != "" {
		page, err := s.DB.Products(ctx, w)
		if err != nil {
			return "", err
		}
		for _, p := range page.Items {
			if _, rebuilt, err := s.cachedName(ctx, p.SKU); err != nil && !errors.Is(err, dlock.ErrBusy) && !errors.Is(err, model.ErrNoProduct) {
				return "", err
			} else if rebuilt {
				warmed++
			}
		}
		w.After = page.Next
	}
	return "", nil
}

// Prune deletes what the settings no longer keep. Orders that have stock are kept for ever.
func (s *Settings) Prune(ctx context.Context, _ api.Actor) (report string, err error) {
	settings, err := s.Get(ctx)
	if err != nil {
		return model.NothingDeleted.With().Text, err
	}
	history, audit := webapi.Ago(time.Duration(settings.HistoryDays)*day), webapi.Ago(time.Duration(settings.AuditDays)*day)
	count := func(deleted int64, failure error) int64 {
		err = errors.Join(err, failure)
		return deleted
	}
	count(s.DB.PruneAdjustments(ctx, history))
	report = model.RecordsDeleted.With(
		count(s.DB.PruneOrders(ctx, model.Cancelled, history))+count(s.DB.PruneOrders(ctx, model.Rejected, history)),
		count(s.DB.PruneRuns(ctx, history)), count(s.DB.AuditLog().Prune(ctx, audit)), count(s.DB.PruneFences(ctx, day))).Text
	return report, err
}
