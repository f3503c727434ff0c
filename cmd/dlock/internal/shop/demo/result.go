package demo

import (
	"fmt"
	"slices"
	"time"

	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/model"
	"github.com/go-dlock/dlock/internal/webapi"
)

// A Sale is what came of a plan. Sold and Left are read from the database afterwards.
type Sale struct {
	Plan
	At   webapi.Time `json:"at"`
	Took float64     `json:"took_ms"`

	Sold    int64  `json:"sold"`
	SoldOut int64  `json:"sold_out"` // buyers who were told so
	Failed  int64  `json:"failed"`   // buyers who got neither answer
	Failure string `json:"failure,omitempty"`
	Left    int64  `json:"left"`

	// Waits has, for each percentile from 0 to 100, how many ms a buyer waited for the outcome.
	Waits []float64 `json:"waits_ms"`
}

func summarize(plan Plan, began time.Time, buyers []buyer, stored map[string]model.Order, left int64) Sale {
	sale := Sale{Plan: plan, At: webapi.TimeOf(began), Left: left}
	waits := make([]time.Duration, len(buyers))
	for i, b := range buyers {
		order, isStored := stored[b.order.ID]
		switch {
		case isStored && order.Status.IsPlaced():
			sale.Sold++
		case isStored || model.IsRefusal(b.err):
			sale.SoldOut++
		default:
			sale.Failed++
			sale.Failure = fmt.Sprint(b.err)
		}
		waits[i] = b.endedAt.Sub(began)
		if b.queued {
			waits[i] = max(waits[i], order.UpdatedAt.UTC().Sub(began))
		}
	}
	slices.Sort(waits)
	for percentile := range 101 {
		sale.Waits = append(sale.Waits, webapi.Milliseconds(waits[(len(waits)-1)*percentile/100]))
	}
	sale.Took = sale.Waits[100]
	return sale
}
