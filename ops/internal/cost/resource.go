package cost

import (
	"slices"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/go-dlock/dlock/ops/internal/bill"
	"github.com/go-dlock/dlock/ops/internal/sheet"
)

// billingLag is how much later than others a running resource's usage can reach a bill.
const billingLag = 48 * time.Hour

type resourceKey struct{ currency, provider, id string } // the id is in lower case, since Azure's varies

// A resource has a utilisation or the Spot tag.
type resource struct {
	id, service string
	measuredAs  string // its key in the utilisation

	seenAt          time.Time // its latest usage, which the next two are from
	isInterruptible bool
	place           placement

	billedTo, onDemandTo time.Time // how long its usage shows it to last, and to last as a machine on demand

	months [2]usage // its latest ones, by whether they are odd
}

// usage is one resource's in one month.
type usage struct {
	month       month
	cost        decimal.Decimal // less what a commitment covers
	isCommitted bool            // in whole or in part

	// The part that was a machine's on demand, and has a Spot price.
	onDemand, quantity, onSpot decimal.Decimal
}

func later(a, b time.Time) time.Time { return slices.MaxFunc([]time.Time{a, b}, time.Time.Compare) }

// follow adds a row of usage to its resource, if that could be idle or go on Spot.
func (l *ledger) follow(b *bill.Reader, c bill.Charge, at line) {
	billed := l.billed[at.provider]
	l.billed[at.provider] = extent{later(billed.latest, c.Start), later(billed.end, c.End)}

	key := resourceKey{at.currency, at.provider, strings.ToLower(c.Resource)}
	tags, isInterruptible := l.spotTags(b)
	r := l.resources[key]
	if r == nil {
		measuredAs := l.Utilisation.keyOf(key.id, c.Name)
		if measuredAs == "" && !isInterruptible {
			return
		}
		key.id, r = strings.Clone(key.id), &resource{id: strings.Clone(c.Resource), service: at.service, measuredAs: strings.Clone(measuredAs)}
		l.resources[key] = r
	}
	if c.Start.After(r.seenAt) || (isInterruptible && c.Start.Equal(r.seenAt)) {
		r.seenAt, r.isInterruptible, r.place = c.Start, isInterruptible, placementOf(tags)
	}
	until := later(c.End, c.Start.Add(billingLag))
	r.billedTo = later(r.billedTo, until)

	m := monthOf(c.Start)
	u := &r.months[m%2]
	if m < u.month {
		return
	} else if m > u.month {
		*u = usage{month: m}
	}
	if c.Pricing == bill.Committed {
		u.isCommitted = true
		return
	}
	u.cost = u.cost.Add(c.Amount)
	if !isInterruptible || c.Pricing != bill.OnDemand {
		return
	}
	machine, isMachine := b.Machine(c)
	price, isPriced := l.Prices.of(c, machine, isMachine)
	if isMachine || isPriced { // a SKU in the table is one by the user's word
		r.onDemandTo = later(r.onDemandTo, until)
	}
	if quantity, isKnown := b.Quantity(); isPriced && isKnown {
		u.onDemand, u.quantity, u.onSpot = u.onDemand.Add(c.Amount), u.quantity.Add(quantity), u.onSpot.Add(quantity.Mul(price))
	}
}

// spotTags returns the row's tags if the Spot tag is among them.
func (l *ledger) spotTags(b *bill.Reader) (tags map[string]string, isInterruptible bool) {
	key, wanted, hasValue := strings.Cut(strings.ToLower(l.SpotTag), "=")
	if !b.MayHaveTag(key) {
		return nil, false
	}
	tags = b.Tags()
	value := strings.ToLower(strings.TrimSpace(tag(tags, key)))
	if hasValue {
		return tags, value == wanted
	}
	return tags, slices.Contains([]string{"true", "yes", "1"}, value)
}

// tag also finds one whose name AWS has respelled, as aws:autoscaling:groupName is aws_autoscaling_group_name in Parquet.
func tag(tags map[string]string, name string) string {
	if value, found := tags[name]; found {
		return value
	}
	for other, value := range tags {
		if sheet.Fold(other) == sheet.Fold(name) {
			return value
		}
	}
	return ""
}

// basis returns the usage that a month's saving is taken from. That is the provider's last month, or the one before if the last is not over.
func (l *ledger) basis(provider string, r *resource) (u usage, isWhole bool) {
	end := l.billed[provider].end
	last := monthOf(end.Add(-time.Second))
	if before := r.months[(last-1)%2]; before.month == last-1 && (monthOf(end) == last || r.months[last%2].month != last) {
		return before, true
	}
	return r.months[last%2], monthOf(end) > last
}

// lasts reports whether what lasts until then is there when the provider's latest usage starts.
func (l *ledger) lasts(provider string, until time.Time) bool {
	return until.After(l.billed[provider].latest)
}
