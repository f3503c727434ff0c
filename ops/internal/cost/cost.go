// Package cost sums FOCUS bills exactly, and finds what could be saved.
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
	billedTo  map[string]time.Time // by provider, the end of its latest usage
}

type line struct {
	currency, provider, service string
	month                       month
}

// Read reports on the bills in files.
func Read(ctx context.Context, files []string, opts Options) (*Report, error) {
	l := &ledger{opts, 0, make(map[line]decimal.Decimal), make(map[resourceKey]*resource), make(map[string]time.Time)}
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
	r := &Report{Rows: l.rows, Currencies: l.spend(), Idle: []Saving{}, Spot: []Saving{}, Notes: []string{}}
	return r, l.findSavings(r)
}

// A bill is a FOCUS file at one of its rows.
type bill struct {
	*sheet.Reader
	cost, currency, provider, service, period, start, end, category   sheet.Column
	resource, name, tags, sku, region, quantity, pricing, description sheet.Column
}

func openBill(file string, opts Options) (bill, error) {
	providers, periods := []string{"ProviderName", "ServiceProviderName", "Provider"}, []string{"BillingPeriodStart", "ChargePeriodStart"}
	if opts.ByChargeDate {
		periods = periods[1:]
	}
	r, err := sheet.Open(file, opts.Conventions, []string{"BilledCost"}, []string{"BillingCurrency"}, providers, []string{"ServiceName"}, periods)
	if err != nil {
		return bill{}, err
	}
	return bill{
		r, r.Find("BilledCost"), r.Find("BillingCurrency"), r.Find(providers...), r.Find("ServiceName"), r.Find(periods...),
		r.Find("ChargePeriodStart", "BillingPeriodStart"), r.Find("ChargePeriodEnd", "BillingPeriodEnd"), r.Find("ChargeCategory"),
		r.Find("ResourceId"), r.Find("ResourceName"), r.Find("Tags"), r.Find("SkuId"), r.Find("RegionId"),
		r.Find("PricingQuantity", "ConsumedQuantity"), r.Find("PricingCategory"), r.Find("ChargeDescription"),
	}, nil
}

func (l *ledger) readFile(ctx context.Context, file string) error {
	b, err := openBill(file, l.Options)
	if err != nil {
		return err
	}
	for ctx.Err() == nil && b.Next() {
		const unnamed = "(none)"
		key := line{strings.ToUpper(b.Text(b.currency)), cmp.Or(b.Text(b.provider), unnamed), cmp.Or(b.Text(b.service), unnamed), monthOf(b.Time(b.period))}
		amount := b.Number(b.cost)
		if key.currency == "" {
			b.Fail(errors.New("the row has no BillingCurrency"))
		}
		// A map keeps the latest copy of a key, which must not keep its whole row.
		key.currency, key.provider, key.service = strings.Clone(key.currency), strings.Clone(key.provider), strings.Clone(key.service)
		l.rows, l.lines[key] = l.rows+1, l.lines[key].Add(amount)
		if category := b.Text(b.category); category == "" || strings.EqualFold(category, "Usage") {
			l.follow(b, key, amount)
		}
		if max(len(l.lines), len(l.resources)) > maxKept {
			b.Fail(fmt.Errorf("there are over %d months of services, or resources to follow, which is the limit", maxKept))
		}
	}
	return errors.Join(b.Close(), context.Cause(ctx))
}
