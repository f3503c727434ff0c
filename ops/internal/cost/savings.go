package cost

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/go-dlock/dlock/internal/display"
)

// A Saving is what one change would have saved in one month. No resource has two.
type Saving struct {
	Resource string           `json:"resource"`
	Provider string           `json:"provider"`
	Service  string           `json:"service"`
	Currency string           `json:"currency"`
	Month    string           `json:"month"`
	Cost     decimal.Decimal  `json:"cost"`
	Saving   *decimal.Decimal `json:"saving"` // nil without a Spot price
	Evidence string           `json:"evidence"`
	Change   string           `json:"change,omitempty"` // a shell command
}

func (l *ledger) findSavings(report *Report) error {
	if l.Prices.lackCurrency() && len(report.Currencies) > 1 {
		return errors.New("the bills have several currencies, so each Spot price needs a Currency")
	}
	matches := make(map[string]int)
	for _, r := range l.resources {
		matches[r.measuredAs]++
	}
	doubts := make(doubts)
	for key, r := range l.resources {
		u, isWhole := l.basis(key.provider, r)
		s, when := Saving{Resource: r.id, Provider: key.provider, Service: r.service, Currency: key.currency, Month: u.month.String(), Cost: u.cost}, "in "+u.month.String()
		if !isWhole {
			when += " so far"
		}
		switch idle := l.idleness(key.provider, r, u, matches[r.measuredAs], doubts); {
		case idle != nil:
			s.Saving, s.Evidence = &u.cost, fmt.Sprintf("%s, and it cost %s %s %s", idle, u.cost, s.Currency, when)
			if u.isCommitted {
				s.Evidence += ", beside what a commitment covers"
			}
			report.Idle = append(report.Idle, s)
		case !r.isInterruptible:
		case !l.lasts(key.provider, r.onDemandTo) || !u.cost.IsPositive():
			doubts.add("Tagged "+l.SpotTag+", but not a machine that still runs on demand: %s.", r.id)
		case u.quantity.IsZero():
			s.Evidence, s.Change = "tagged "+l.SpotTag+", but no Spot price is given for its type, system and region", r.place.change(key.provider)
			report.Spot = append(report.Spot, s)
		case u.onDemand.GreaterThan(u.onSpot):
			s.Saving, s.Change = new(u.onDemand.Sub(u.onSpot)), r.place.change(key.provider)
			s.Evidence = fmt.Sprintf("tagged %s; %s units cost %s %s on demand %s, and would cost %s on Spot", l.SpotTag, u.quantity, u.onDemand, s.Currency, when, u.onSpot)
			report.Spot = append(report.Spot, s)
		}
	}
	for key := range l.Utilisation {
		if matches[key] == 0 {
			doubts.add("Utilisation of %s: not used, since the bills have no such resource.", key)
		}
	}
	slices.SortFunc(report.Idle, largestFirst)
	slices.SortFunc(report.Spot, largestFirst)
	report.Notes = append(report.Notes, doubts.notes()...)
	if l.Utilisation == nil {
		report.Notes = append(report.Notes, "Idle resources were not looked for; give --utilisation or --prometheus.")
	}
	return nil
}

// idleness returns the reading by which stopping r would save money, or nil. It goes by the peak: a machine that works for an hour each night is not idle.
func (l *ledger) idleness(provider string, r *resource, u usage, namesakes int, d doubts) *reading {
	if r.measuredAs == "" {
		return nil
	}
	switch measured := l.Utilisation.between(r.measuredAs, u.month, monthOf(l.billed[provider].latest)+1); {
	case namesakes > 1:
		d.add("Utilisation of %s: not judged, since several in the bills have that name; give the whole ResourceId.", r.measuredAs)
	case !l.lasts(provider, r.billedTo):
		d.add("Utilisation of %s: not used, since it is no longer billed.", r.measuredAs)
	case measured.samples == 0:
		d.add("Utilisation of %s: not judged, since it is from other months than the latest bills.", r.measuredAs)
	case measured.isBrief():
		d.add("Utilisation of %s: not judged, since measured for under a day.", r.measuredAs)
	case measured.peak >= l.IdleBelow:
	case u.cost.IsPositive():
		return &measured
	case u.isCommitted:
		d.add("Idle, but covered by a reservation or a savings plan: %s. Stopping it saves only if other usage can take the commitment over.", r.measuredAs)
	}
	return nil
}

func largestFirst(a, b Saving) int {
	return cmp.Or(cmp.Compare(a.Currency, b.Currency), cmp.Or(b.Saving, &decimal.Zero).Cmp(*cmp.Or(a.Saving, &decimal.Zero)), cmp.Compare(a.Resource, b.Resource), cmp.Compare(a.Provider, b.Provider))
}

// doubts say why an empty list of savings may not mean that there are none. Each is a note with a %s, and the resources that it is about.
type doubts map[string][]string

func (d doubts) add(note, resource string) { d[note] = append(d[note], resource) }

func (d doubts) notes() (notes []string) {
	for _, note := range slices.Sorted(maps.Keys(d)) {
		resources := slices.Compact(slices.Sorted(slices.Values(d[note])))
		which := display.Word(resources[0])
		if len(resources) > 1 {
			which += fmt.Sprintf(" and %d more", len(resources)-1)
		}
		before, after, _ := strings.Cut(note, "%s")
		notes = append(notes, before+which+after)
	}
	return notes
}
