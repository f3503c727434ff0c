package cost

import (
	"cmp"
	"maps"
	"slices"

	"github.com/shopspring/decimal"
)

// Spend is all that was billed in one currency. Each list sums to the total.
type Spend struct {
	Currency  string          `json:"currency"`
	Total     decimal.Decimal `json:"total"`
	Providers []Amount        `json:"providers"`
	Services  []Amount        `json:"services"`
	Months    []Amount        `json:"months"`
	Lines     []Amount        `json:"lines"` // each service in each month
}

// An Amount is the sum for whichever of provider, service and month it names.
type Amount struct {
	Provider string           `json:"provider,omitempty"`
	Service  string           `json:"service,omitempty"`
	Month    string           `json:"month,omitempty"`
	Amount   decimal.Decimal  `json:"amount"`
	Change   *decimal.Decimal `json:"change,omitempty"`         // from the month before, if the bills have that
	Percent  *decimal.Decimal `json:"change_percent,omitempty"` // if that was above 0
}

func (l *ledger) spend() (all []Spend) {
	byCurrency := make(map[string]map[line]decimal.Decimal)
	for key, amount := range l.lines {
		if byCurrency[key.currency] == nil {
			byCurrency[key.currency] = make(map[line]decimal.Decimal)
		}
		byCurrency[key.currency][key] = amount
	}
	for _, currency := range slices.Sorted(maps.Keys(byCurrency)) {
		lines := byCurrency[currency]
		months := sumBy(lines, func(k line) line { return line{month: k.month} })
		all = append(all, Spend{
			Currency:  currency,
			Total:     sumBy(lines, func(line) line { return line{} })[line{}],
			Providers: amounts(sumBy(lines, func(k line) line { return line{provider: k.provider} }), nil),
			Services:  amounts(sumBy(lines, func(k line) line { return line{provider: k.provider, service: k.service} }), nil),
			Months:    amounts(months, months),
			Lines:     amounts(withEndings(lines, months), months),
		})
	}
	return all
}

func sumBy(lines map[line]decimal.Decimal, group func(line) line) map[line]decimal.Decimal {
	sums := make(map[line]decimal.Decimal)
	for key, amount := range lines {
		sums[group(key)] = sums[group(key)].Add(amount)
	}
	return sums
}

// withEndings has a 0 for the month after a service's last, so that the changes of the lines add up to the month's.
func withEndings(lines, months map[line]decimal.Decimal) map[line]decimal.Decimal {
	all := maps.Clone(lines)
	for next := range lines {
		next.month++
		if _, isBilled := months[line{month: next.month}]; isBilled {
			all[next] = lines[next]
		}
	}
	return all
}

// amounts are by month, and then largest first.
func amounts(sums, months map[line]decimal.Decimal) (list []Amount) {
	for key, sum := range sums {
		a, before := Amount{Provider: key.provider, Service: key.service, Amount: sum}, key
		before.month--
		if months != nil {
			a.Month = key.month.String()
		}
		if _, isBilled := months[line{month: before.month}]; isBilled {
			a.Change = new(sum.Sub(sums[before]))
			if sums[before].IsPositive() {
				a.Percent = new(a.Change.Shift(2).DivRound(sums[before], 1))
			}
		}
		list = append(list, a)
	}
	slices.SortFunc(list, func(a, b Amount) int {
		return cmp.Or(cmp.Compare(a.Month, b.Month), b.Amount.Cmp(a.Amount), cmp.Compare(a.Provider, b.Provider), cmp.Compare(a.Service, b.Service))
	})
	return list
}
