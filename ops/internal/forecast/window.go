package forecast

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
)

const (
	warmUp = 6 // hours that the network reads before it forecasts

	guessCount = 8
	clueCount  = 8
	inputCount = guessCount + 5 + clueCount
)

// A window is what the network is told around one origin, relative to the level and spread of the week before.
type window struct {
	level, scale float64
	inputs       *mat.Dense // a row for each hour of the warm-up, and then of the horizon
}

func (w window) scaled(value float64) float64 { return (value - w.level) / w.scale }

// newWindow needs a week of past.
func newWindow(past []float64, horizon int) window {
	w := window{inputs: mat.NewDense(warmUp+horizon, inputCount, nil)}
	w.level, w.scale = stat.MeanStdDev(past[len(past)-week:], nil)
	w.scale = max(w.scale, 0.01*math.Abs(w.level), 1e-9)

	r, today := newRhythm(past, horizon), past[len(past)-day:]
	level := stat.Mean(today, nil)
	drift := level - stat.Mean(r.yesterday, nil) // how far the last day was off its seasonality
	clues := r.clues(w.scale)
	for t := range warmUp + horizon {
		lead, row := t-warmUp, w.inputs.RawRowView(t)
		copy(row[inputCount-clueCount:], clues[:])
		if lead < 0 { // the hour is known
			value := today[day+lead]
			row[0], row[guessCount], row[guessCount+1] = w.scaled(value), 1, (value-r.yesterday[day+lead])/w.scale
			continue
		}
		usual := r.daily[lead%day]
		for k, guess := range [guessCount]float64{
			today[day-1], level, today[lead%day], usual, r.weekly[lead], r.smooth[lead], r.alike[lead], r.alike[lead] + drift,
		} {
			row[k] = w.scaled(guess)
		}
		copy(row[guessCount+2:], []float64{math.Exp(-float64(lead) / 6), float64(lead) / (3 * day), loudness(math.Abs(r.alike[lead]-usual), w.scale)})
	}
	return w
}

// loudness puts a size on a scale from about -1 to 1.
func loudness(size, scale float64) float64 { return 1 + math.Log(0.02+size/scale)/2 }

// clues tell what kind of series it is, and so which guesses to trust.
func (r seasonality) clues(scale float64) [clueCount]float64 {
	end := len(r.past)
	change := func(lag int) float64 { // from that many hours before, on average over the last week
		from := max(lag, end-week)
		return loudness(floats.Distance(r.past[from:], r.past[from-lag:end-lag], 1)/float64(end-from), scale)
	}
	residuals := make([]float64, week)
	for i := range residuals {
		residuals[i] = r.past[end-week+i] - r.daily[i%day]
	}
	weeklyGain := 0.0 // unknown until there is a second week
	if compared := float64(min(end-week, week)); compared > 0 {
		weeklyGain = 2 * (change(day) - change(week)) * math.Sqrt(compared/week)
	}
	return [clueCount]float64{
		change(1), change(day), weeklyGain, week / float64(min(end, weeksBack*week)),
		loudness(stat.StdDev(r.daily, nil), scale),
		loudness(stat.StdDev(residuals, nil), scale),
		loudness(floats.Distance(residuals[1:], residuals[:week-1], 1)/week, scale),
		loudness(floats.Distance(r.past[end-day:], r.yesterday, 1)/day, scale),
	}
}
