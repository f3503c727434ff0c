package forecast

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
)

const (
	// coverage is the share of hours that should stay under the band.
	coverage = 0.95

	// fewOrigins or less leave the band's width uncertain.
	fewOrigins = 13

	// The band's growth with the lead, as a share of its mean width, is kept within these.
	leastGrowth, mostGrowth = 0.2, 0.75

	// recentHours is how long a jump in level must have lasted.
	recentHours = 3
)

// A trial is one forecast from the past.
type trial struct {
	origin   int
	forecast []float64
}

// margins return what the band adds to each hour of forecast, which follows past. They rest on the errors
// that trials had made by then, in the hours of measured that are not NaN.
func margins(trials []trial, measured, past, forecast []float64) []float64 {
	var reaches, misses, sizes []float64
	for _, t := range trials {
		for lead, value := range t.forecast[:min(len(t.forecast), len(past)-t.origin)] {
			if miss := measured[t.origin+lead] - value; !math.IsNaN(miss) {
				reaches, misses, sizes = append(reaches, reach(lead)), append(misses, miss), append(sizes, math.Abs(miss))
			}
		}
	}
	all := make([]float64, len(forecast))
	if meanSize := stat.Mean(sizes, nil); meanSize > 0 {
		meanReach := stat.Mean(reaches, nil)
		_, slope := stat.LinearRegression(reaches, sizes, nil, false)
		growth := leastGrowth
		if fitted := slope * meanReach / meanSize; fitted > growth { // and not NaN
			growth = min(fitted, mostGrowth)
		}
		shape := func(reach float64) float64 { return 1 + growth*(reach/meanReach-1) }
		for i := range misses {
			misses[i], sizes[i] = misses[i]/shape(reaches[i]), sizes[i]/shape(reaches[i])
		}
		// A load that has fallen by so much can rise by as much, and few trials have seen little of either.
		width := max(quantile(coverage, misses), quantile(2*coverage-1, sizes)) * (1 + 1/float64(len(trials)))
		for lead := range all {
			all[lead] = width * shape(reach(lead))
		}
	}
	if jump := jumpIn(past, forecast); jump > all[0] {
		for lead := range all {
			all[lead] += jump
		}
	}
	return all
}

// reach grows with the lead as the error of a random walk does.
func reach(lead int) float64 { return math.Sqrt(float64(lead + 1)) }

func quantile(p float64, values []float64) float64 {
	slices.Sort(values)
	return stat.Quantile(p, stat.Empirical, values, nil)
}

// jumpIn returns how far the latest hours are above both those of a week before, and the forecast for a day later.
func jumpIn(past, forecast []float64) float64 {
	level := func(hours []float64) float64 { return stat.Mean(hours[max(0, len(hours)-recentHours):], nil) }
	if len(past) < week+recentHours {
		return 0
	}
	return level(past) - max(level(past[:len(past)-week]), level(forecast[:day]))
}

// covered returns the share of the trials' hours that stayed under the band which the earlier trials gave, or NaN.
func covered(trials []trial, measured, filled []float64) float64 {
	var under mean
	for i, t := range trials[1:] {
		for lead, margin := range margins(trials[:i+1], measured, filled[:t.origin], t.forecast) {
			if actual := measured[t.origin+lead]; actual <= t.forecast[lead]+margin {
				under = under.plus(1)
			} else if !math.IsNaN(actual) {
				under = under.plus(0)
			}
		}
	}
	return under.value()
}
