// Package cost sums bills exactly, and finds what could be saved.
//
// It streams the rows. What it keeps grows with the services and months, and with
// the resources that have a utilisation or the Spot tag, but not with the rows.
package cost

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/go-dlock/dlock/ops/internal/bill"
	"github.com/go-dlock/dlock/ops/internal/sheet"
)

// maxKept bounds the lines of a report, and the resources that it follows.
const maxKept = 200_000

// Options say what to look for beside the spend.
type Options struct {
	Conventions  sheet.Conventions
	ByChargeDate bool // rather than by the billing period

	Utilisation Utilisation // or nil
	IdleBelow   float64     // percent

	SpotTag string // KEY, or KEY=VALUE
	Prices  Prices // or nil
}

// A Report never adds or compares amounts of two currencies.
type Report struct {
	Rows       int      `json:"rows"`
	Currencies []Spend  `json:"currencies"`
	Idle       []Saving `json:"idle"`
	Spot       []Saving `json:"spot"`
	Notes      []string `json:"notes"`
}

// A month counts from the year 0.
type month int

func monthOf(t time.Time) month { return month(12*t.Year() + int(t.Month()) - 1) }

func (m month) String() string { return fmt.Sprintf("%04d-%02d", m/12, m%12+1) }

type ledger struct {
	Options
	rows      int
	lines     map[line]decimal.Decimal
	resources map[resourceKey]*resource
	billed    map[string]extent          // by provider
	discounts map[string]decimal.Decimal // by currency
	repeats   repeats
}

// An extent is when a provider's latest usage starts, and when its last ends.
type extent struct{ latest, end time.Time }

type line struct {
	currency, provider, service string
	month                       month
}

// Read reports on the bills in files.
func Read(ctx context.Context, files []string, opts Options) (*Report, error) {
	l := &ledger{
		Options: opts, lines: make(map[line]decimal.Decimal), resources: make(map[resourceKey]*resource),
		billed: make(map[string]extent), discounts: make(map[string]decimal.Decimal), repeats: repeats{seen: make(map[uint64]sighting), counts: make(map[[2]string]int)},
	}
	var seen []os.FileInfo
	for _, file := range files {
		info, err := os.Stat(file)
		if err != nil {
			return nil, err
		} else if slices.ContainsFunc(seen, func(other os.FileInfo) bool { return os.SameFile(info, other) }) {
			return nil, fmt.Errorf("%s is named twice, which would count it twice", file)
		}
		seen, err = append(seen, info), l.readFile(ctx, file)
		if err != nil {
			return nil, err
		}
	}
	if l.rows == 0 {
		return nil, errors.New("the files have no rows under their headers")
	}
	r := &Report{Rows: l.rows, Currencies: l.spend(), Idle: []Saving{}, Spot: []Saving{}, Notes: l.repeats.notes()}
	for _, spend := range r.Currencies {
		if discount := l.discounts[spend.Currency]; !discount.IsZero() {
			r.Notes = append(r.Notes, fmt.Sprintf("AWS's amounts are its unblended costs. Its net costs are %s %s less.", discount, spend.Currency))
		}
	}
	return r, l.findSavings(r)
}

func (l *ledger) readFile(ctx context.Context, file string) error {
	b, err := bill.Open(file, l.Conventions)
	if err != nil {
		return err
	}
	for ctx.Err() == nil && b.Next() {
		const unnamed = "(none)"
		c := b.Charge()
		// A map keeps the latest copy of a key, which must not keep its whole row.
		key := line{c.Currency, strings.Clone(cmp.Or(c.Provider, unnamed)), strings.Clone(cmp.Or(c.Service, unnamed)), monthOf(c.Period)}
		if l.ByChargeDate {
			key.month = monthOf(c.Start)
		}
		l.rows, l.lines[key] = l.rows+1, l.lines[key].Add(c.Amount)
		if !c.Discount.IsZero() {
			l.discounts[c.Currency] = l.discounts[c.Currency].Add(c.Discount)
		}
		l.repeats.see(file, c, b.Row())
		if c.IsUsage && c.Resource != "" {
			l.follow(b, c, key)
		}
		if max(len(l.lines), len(l.resources)) > maxKept {
			b.Fail(fmt.Errorf("there are over %d months of services, or resources to follow, which is the limit", maxKept))
		}
	}
	return errors.Join(b.Close(), context.Cause(ctx))
}
