package forecast

import (
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

const weeksBack = 6

// A seasonality is what each hour after past usually has, by several estimates. All are indexed by the lead.
type seasonality struct {
	past      []float64
	daily     []float64 // for one day, by the hour of the day
	weekly    []float64 // by the hour of the week, moved to the last week's level
	smooth    []float64 // daily, plus weekly's difference from it over five hours
	alike     []float64 // weekly, pooled with the days that resemble it, as working days do each other
	yesterday []float64 // weekly, for the last day of past
}

func newRhythm(past []float64, horizon int) seasonality {
	r := seasonality{past: past}
	for hour := range day {
		r.daily = append(r.daily, trimmedMean(repeats(past, hour, day, 7)))
	}
	profile := make([]float64, week)
	for hour := range profile {
		profile[hour] = trimmedMean(repeats(past, hour, week, weeksBack))
	}
	floats.AddConst(stat.Mean(past[len(past)-week:], nil)-stat.Mean(profile, nil), profile)
	r.yesterday = profile[week-day:]

	cycle := slices.Repeat(profile, 4) // so that the hours around a lead, and a week on, need no wrapping
	for lead := range horizon {
		difference := 0.0
		for hour := week + lead - 2; hour <= week+lead+2; hour++ {
			difference += (cycle[hour] - r.daily[hour%day]) / 5
		}
		r.weekly, r.smooth, r.alike = append(r.weekly, cycle[lead]), append(r.smooth, r.daily[lead%day]+difference), append(r.alike, pooled(cycle, week+lead))
	}
	return r
}

// pooled averages an hour with the same one of the other six days, each
// weighed by how closely the hours around it match, and moved to its level.
func pooled(cycle []float64, hour int) float64 {
	const reach = 8
	var values, mismatches [6]float64
	for d := range values {
		other := hour + (d+1)*day
		var sum, squares float64
		for i := -reach; i <= reach; i++ {
			gap := cycle[hour+i] - cycle[other+i]
			sum, squares = sum+gap, squares+gap*gap
		}
		values[d], mismatches[d] = cycle[other]+sum/(2*reach+1), max(squares-sum*sum/(2*reach+1), 1e-30)
	}
	total, weights, closest := cycle[hour], 1.0, slices.Min(mismatches[:])
	for d, value := range values {
		weight := closest / mismatches[d] * closest / mismatches[d]
		total, weights = total+weight*value, weights+weight
	}
	return total / weights
}

// trimmedMean leaves out the highest and lowest quarter, and sorts values.
func trimmedMean(values []float64) float64 {
	slices.Sort(values)
	cut := len(values) / 4
	return stat.Mean(values[cut:len(values)-cut], nil)
}
