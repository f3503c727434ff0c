package forecast

import (
	"math"
	"math/rand/v2"
)

// syntheticSeries makes up a load. In its first weeks a real one cannot show
// whether weeks repeat, so the network learns from these how to tell.
// Each trait is there or not by chance: seasonal cycles, a trend, wandering, jumps and bursts.
func syntheticSeries(random *rand.Rand, hours int) []float64 {
	maybe := func(chance, size float64) float64 {
		if random.Float64() < chance {
			return size * random.Float64()
		}
		return 0
	}
	daily := maybe(0.7, 1)
	var shape [day]float64
	for range 1 + random.IntN(3) {
		centre, width, height, sharpness := day*random.Float64(), 1+5*random.Float64(), daily*random.Float64(), 2+maybe(0.4, 8)
		for hour := range shape {
			shape[hour] += height * math.Exp(-math.Pow(math.Abs(math.Remainder(float64(hour)-centre, day))/width, sharpness))
		}
	}
	phase, weekend, weekendLevel, swell := random.IntN(week), maybe(0.7, 1), maybe(0.3, daily/2), maybe(0.4, daily/3)
	noise, trend := 0.01+0.08*random.Float64()*random.Float64(), maybe(0.4, daily/(4*week))*random.NormFloat64()
	wander, memory := maybe(0.6, noise), 1-math.Pow(10, -0.3-2.5*random.Float64())
	jumps, bursts, proportional := maybe(0.5*(1-daily), 0.015), maybe(0.25, 0.08), maybe(0.5, 2)

	series := make([]float64, hours)
	var level, wandered, burst float64
	for t := range series {
		hour := (t + phase) % week
		value := shape[hour%day] + swell*math.Sin(2*math.Pi*float64(hour)/week)
		if hour >= 5*day {
			value -= weekend*shape[hour%day] + weekendLevel
		}
		level += trend + maybe(jumps, 0.4)*random.NormFloat64()
		wandered, burst = memory*wandered+wander*random.NormFloat64()*math.Pow(1-memory, 0.25), burst/3+maybe(bursts, 0.6)
		series[t] = value + level + burst + (wandered+noise*random.NormFloat64())*(1+proportional*max(0, value))
	}
	return series
}
