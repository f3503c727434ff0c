package cost

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/go-dlock/dlock/ops/internal/bill"
	"github.com/go-dlock/dlock/ops/internal/sheet"
)

// Prices are what a unit of each SKU or instance type costs on Spot, by that in lower case.
type Prices map[string][]price

type price struct {
	terms
	amount decimal.Decimal
	at     time.Time
}

// terms are in lower case. An empty one stands for any, but an instance type's empty system for Linux.
type terms struct{ region, zone, system, currency string }

var zoneLetter = regexp.MustCompile(`^(.*\d)-?[a-z]$`)

// ReadPrices reads the user's table. Of a history of prices it takes the latest.
func ReadPrices(file string, conventions sheet.Conventions) (Prices, error) {
	products, amounts := []string{"SkuId", "sku", "InstanceType"}, []string{"SpotPrice", "price"}
	rows, err := sheet.Open(file, conventions, products, amounts)
	if err != nil {
		return nil, err
	}
	prices, product, amount, when := make(Prices), rows.Find(products...), rows.Find(amounts...), rows.Find("Timestamp")
	region, zone, currency := rows.Find("RegionId", "region"), rows.Find("AvailabilityZone", "zone"), rows.Find("Currency", "BillingCurrency")
	system := rows.Find("OperatingSystem", "os", "ProductDescription", "platform")
	lower := func(c sheet.Column) string { return strings.Clone(strings.ToLower(rows.Text(c))) }
	for rows.Next() {
		p := price{terms: terms{region: lower(region), zone: lower(zone), currency: lower(currency)}, amount: rows.Number(amount)}
		if found := zoneLetter.FindStringSubmatch(p.zone); found != nil {
			p.region = cmp.Or(p.region, found[1])
		}
		if lower(system) != "" {
			p.system = bill.System(lower(system))
		}
		if rows.HasValue(when) {
			p.at = rows.Time(when)
		}
		if _, err := bill.Currency(rows.Text(currency)); err != nil && p.currency != "" {
			rows.Fail(err)
		} else if lower(product) == "" || p.amount.IsNegative() {
			rows.Fail(errors.New("the row needs a product, and a price of 0 or more"))
		} else if err := prices.add(lower(product), p); err != nil {
			rows.Fail(err)
		}
	}
	return prices, rows.Close()
}

func (all Prices) add(product string, p price) error {
	for i, earlier := range all[product] {
		switch {
		case earlier.terms != p.terms:
			continue
		case p.at.After(earlier.at):
			all[product][i] = p
		case p.at.Equal(earlier.at) && !p.amount.Equal(earlier.amount):
			return fmt.Errorf("%s already has the price %s", product, earlier.amount)
		}
		return nil
	}
	all[product] = append(all[product], p)
	return nil
}

func (all Prices) lackCurrency() bool {
	for _, prices := range all {
		for _, p := range prices {
			if p.currency == "" {
				return true
			}
		}
	}
	return false
}

// of finds a charge's price by its SKU or, if it is a machine's, by a word that is its type.
func (all Prices) of(c bill.Charge, machine bill.Machine, isMachine bool) (decimal.Decimal, bool) {
	wanted := terms{strings.ToLower(c.Region), strings.ToLower(c.Zone), machine.System, strings.ToLower(c.Currency)}
	best := closest(all[strings.ToLower(c.SKU)], wanted, machine.System) // a SKU is for one system
	for i := 0; best == nil && isMachine && i < len(machine.Words); i++ {
		best = closest(all[machine.Words[i]], wanted, bill.Linux)
	}
	return cmp.Or(best, &price{}).amount, best != nil
}

// closest prefers the zone's own price, then the region's, and else the highest among the region's zones.
func closest(prices []price, wanted terms, defaultSystem string) (best *price) {
	bestFit := -1
	for i, p := range prices {
		if cmp.Or(p.system, defaultSystem) != wanted.system || cmp.Or(p.currency, wanted.currency) != wanted.currency || cmp.Or(p.region, wanted.region) != wanted.region {
			continue
		}
		fit := 0
		switch {
		case p.zone != "" && p.zone == wanted.zone:
			fit = 3
		case p.region != "" && p.zone == "":
			fit = 2
		case p.region != "":
			fit = 1
		}
		if fit > bestFit || (fit == bestFit && p.amount.GreaterThan(best.amount)) {
			best, bestFit = &prices[i], fit
		}
	}
	return best
}
