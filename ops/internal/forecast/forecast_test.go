package forecast

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/ops/internal/sheet"
)

func madeUp(days int, value func(hour float64, isWeekend bool, random *rand.Rand) float64) History {
	h, random := History{Start: time.Date(2026, 1, 5, 0, 0, 0, 0, time.UTC)}, rand.New(rand.NewPCG(7, 7))
	for hour := range days * day {
		h.Hours = append(h.Hours, value(float64(hour), hour%week >= 5*day, random))
	}
	return h
}

// seasonal cycles have a daily and a weekly one.
func seasonalLoads(days int) map[string]History {
	wandered := 0.0
	return map[string]History{
		"waves": madeUp(days, func(hour float64, _ bool, random *rand.Rand) float64 {
			return 50 + 20*math.Sin(2*math.Pi*hour/day) + 8*math.Sin(2*math.Pi*hour/week) + 3*random.NormFloat64()
		}),
		"office": madeUp(days, func(hour float64, isWeekend bool, random *rand.Rand) float64 {
			load := 20 + 2*random.NormFloat64()
			if math.Abs(math.Mod(hour, day)-13) <= 4 {
				load += map[bool]float64{false: 40, true: 5}[isWeekend]
			}
			return load
		}),
		"shop": madeUp(days, func(hour float64, isWeekend bool, random *rand.Rand) float64 {
			bump := func(at, width float64) float64 { return math.Exp(-math.Pow(math.Mod(hour, day)-at, 2) / width) }
			wandered = 0.8*wandered + 0.04*random.NormFloat64()
			load := 10 + map[bool]float64{false: 1, true: 0.5}[isWeekend]*(30*bump(11, 8)+45*bump(20, 5))
			return load * (1 + 0.004*hour/day) * (1 + wandered + 0.04*random.NormFloat64())
		}),
	}
}

func forecastOf(t testing.TB, h History, horizon int, seed uint64) *Result {
	r, err := Make(t.Context(), h, Options{horizon, seed, func(int, int) {}})
	testenv.OK(t, err)
	return r
}

func (r *Result) overBestBaseline() float64 {
	return r.Backtest["lstm"] / min(r.Backtest["last"], r.Backtest["daily"], r.Backtest["weekly"], r.Backtest["median"])
}

// heldOut forecasts all but the last three days, and returns the share of those that stayed under the band.
func heldOut(t testing.TB, whole History) (r *Result, covered float64) {
	const horizon = 3 * day
	past, future := whole, whole.Hours[len(whole.Hours)-horizon:]
	past.Hours = whole.Hours[:len(whole.Hours)-horizon]
	r = forecastOf(t, past, horizon, 1)
	for i, hour := range r.Forecast {
		if future[i] <= hour.Upper {
			covered += 1.0 / horizon
		}
	}
	return r, covered
}

func TestLSTMBeatsTheBaselinesOnRhythmsAndItsBandHolds(t *testing.T) {
	for name, h := range seasonalLoads(45) {
		r, covered := heldOut(t, h)
		if r.Chosen != "lstm" || r.overBestBaseline() > 0.9 || covered < 0.85 {
			t.Errorf("%s: %s of %v, and the band held in %.2f of the hours", name, r.Chosen, r.Backtest, covered)
		}
	}
}

func TestBaselinesHaveTheirErrorsAndTheWinnerForecasts(t *testing.T) {
	t.Parallel()
	ramp := madeUp(10, func(hour float64, _ bool, _ *rand.Rand) float64 { return hour })
	r := forecastOf(t, ramp, 2, 1)
	delete(r.Backtest, "lstm")
	testenv.Equal(t, "on a ramp", fmt.Sprint(r.Backtest, r.Origins, len(r.Forecast)), "map[daily:24 last:12.5 median:96 weekly:168] 3 2")

	repeating := madeUp(10, func(hour float64, _ bool, _ *rand.Rand) float64 { return math.Mod(hour, week) })
	r = forecastOf(t, repeating, 2, 1)
	testenv.Equal(t, "on a repeating week", fmt.Sprint(r.Chosen, r.Forecast[1]), "weekly{2026-01-15 01:00:00 +0000 UTC 73 73}")
}

func TestFlatSeriesAreForecastFlat(t *testing.T) {
	t.Parallel()
	for _, level := range []float64{0, 4e12} {
		r := forecastOf(t, madeUp(9, func(float64, bool, *rand.Rand) float64 { return level }), day, 1)
		testenv.Equal(t, "model and band", fmt.Sprint(r.Chosen, " ", Peak(r.Forecast).Upper, r.Backtest["lstm"] <= 0.01*level+1e-6), fmt.Sprint("last ", level, true))
		_, err := r.HTML("")
		testenv.OK(t, err)
	}
}

// The last day is only ever a target. Raised far above any forecast, it must add just that much to every error.
func TestNoModelLooksAheadAndTheSeedFixesTheResult(t *testing.T) {
	t.Parallel()
	raised := func(by float64, seed uint64) map[string]float64 {
		h := seasonalLoads(10)["waves"]
		h.Hours[9*day-1], h.Hours[9*day-2] = math.NaN(), math.NaN() // a gap up to the last origin
		for hour := 9 * day; hour < 10*day; hour++ {
			h.Hours[hour] += by
		}
		return forecastOf(t, h, day, seed).Backtest
	}
	lower, higher := raised(1000, 1), raised(1070, 1)
	for model := range lower {
		testenv.Equal(t, model, fmt.Sprintf("%.6f", higher[model]-lower[model]), "24.000000") // 70 in 24 of the 70 measured hours
	}
	testenv.Equal(t, "another seed gives the same", raised(1000, 2)["lstm"] == lower["lstm"], false)
}

func TestBandWidensWithTheLeadAndFollowsAJump(t *testing.T) {
	noisy := madeUp(30, func(_ float64, _ bool, random *rand.Rand) float64 { return 40 + random.NormFloat64() }).Hours
	flat := slices.Repeat([]float64{40}, 3*day)
	var trials []trial
	for origin := week; origin+len(flat) <= len(noisy); origin += day {
		trials = append(trials, trial{origin, flat})
	}
	band := margins(trials, noisy, noisy, flat)
	testenv.Equal(t, "it widens each hour", slices.IsSorted(band) && len(slices.Compact(slices.Clone(band))) == len(flat), true)
	share := covered(trials, noisy, noisy)
	testenv.Equal(t, fmt.Sprint("it covers what it should, and not all: ", share), coverage <= share && share < 0.99, true)
	testenv.Equal(t, "few trials make it wider", margins(trials[:2], noisy, noisy, flat)[day] > 1.2*band[day], true)
	jumped := append(slices.Clone(noisy), 57, 57, 57)
	testenv.Equal(t, "after a jump to 57", 40+margins(trials, jumped, jumped, flat)[0] > 57, true)
}

func TestForecastFollowsTheClocksOfItsZone(t *testing.T) {
	t.Parallel()
	berlin, err := time.LoadLocation("Europe/Berlin")
	testenv.OK(t, err)
	for _, end := range []time.Time{time.Date(2026, 3, 28, 12, 0, 0, 0, berlin), time.Date(2026, 10, 25, 12, 0, 0, 0, berlin)} { // before one change, and after the other
		load := func(at time.Time) float64 {
			return map[bool]float64{false: 10, true: 100}[at.Hour() >= 9 && at.Hour() < 17]
		}
		s := make(samples)
		for at := end.AddDate(0, 0, -12); at.Before(end); at = at.Add(30 * time.Minute) {
			testenv.OK(t, s.add(at, load(at)))
		}
		r := forecastOf(t, s.hourly(berlin), 2*day, 1)
		for i, hour := range r.Forecast {
			testenv.Equal(t, "the hour and its load", fmt.Sprint(hour.Time, hour.Value), fmt.Sprint(end.Add(time.Duration(i)*time.Hour), load(hour.Time)))
		}
		testenv.Contains(t, r.Text(), "HOUR (Europe/Berlin)", "in the backtest covered 100%", "The band rests on only")
	}
}

var series = flag.String("series", "", "a pattern of CSV files for BenchmarkBacktest")

// BenchmarkBacktest gives the table in docs/forecast.md.
func BenchmarkBacktest(b *testing.B) {
	histories := make(map[string]History)
	for _, days := range []int{21, 60} {
		for name, h := range seasonalLoads(days) {
			histories[fmt.Sprint(name, days)] = h
		}
	}
	files, _ := filepath.Glob(*series)
	for _, file := range files {
		h, err := ReadCSV(file, Choice{}, sheet.Conventions{})
		testenv.OK(b, err)
		histories[filepath.Base(file)] = h
	}
	for name, h := range histories {
		b.Run(name, func(b *testing.B) {
			var r *Result
			for b.Loop() {
				r = forecastOf(b, h, 3*day, 1)
			}
			for model, err := range r.Backtest {
				b.ReportMetric(err, model)
			}
			_, covered := heldOut(b, h)
			b.ReportMetric(100*(r.overBestBaseline()-1), "%-over-best")
			b.ReportMetric(100*covered, "%-under-band")
			b.ReportMetric(100**r.Coverage, "%-in-backtest")
		})
	}
}
