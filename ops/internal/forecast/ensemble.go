package forecast

import (
	"math"
	"math/rand/v2"
	"sync"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/go-dlock/dlock/ops/internal/forecast/lstm"
)

// More units or steps than these took longer, and forecast no better.
const (
	hiddenUnits = 16
	batchSize   = 8

	practiceSteps, practiceRate = 800, 0.01
	studySteps, studyRate       = 20, 0.002 // before each forecast

	realWeeks = 4 // after the first, by when a history is studied with no made-up series among it
)

// An ensemble averages two networks, one for each of two cores. They go on
// learning as the past grows, so a backtest does not train from nothing at each origin.
type ensemble [2]member

type member struct {
	network   *lstm.Network
	random    *rand.Rand
	practised bool
}

func newEnsemble(seed uint64) *ensemble {
	var e ensemble
	for i := range e {
		random := rand.New(rand.NewPCG(seed, uint64(i)))
		e[i] = member{network: lstm.New(inputCount, hiddenUnits, guessCount, random), random: random}
	}
	return &e
}

func (e *ensemble) predict(past []float64, horizon int) []float64 {
	var training sync.WaitGroup
	for i := range e {
		training.Go(func() { e[i].train(past, horizon) })
	}
	training.Wait()

	w := newWindow(past, horizon)
	values, batch := make([]float64, horizon), lstm.Batch{Size: 1, Inputs: w.inputs}
	for _, m := range e {
		floats.AddScaled(values, w.scale/float64(len(e)), m.network.Predict(batch)[warmUp:])
	}
	floor := math.Inf(-1)
	if floats.Min(past) >= 0 {
		floor = 0
	}
	for i := range values {
		values[i] = max(floor, values[i]+w.level)
	}
	return values
}

func (m *member) train(past []float64, horizon int) {
	if !m.practised {
		m.study(nil, horizon, practiceSteps, practiceRate)
		m.practised = true
	}
	m.study(past, horizon, studySteps, studyRate)
}

// study trains on windows of past, and of made-up series for as long as past is short.
func (m *member) study(past []float64, horizon, steps int, rate float64) {
	rows := (warmUp + horizon) * batchSize
	batch := lstm.Batch{Size: batchSize, Inputs: mat.NewDense(rows, inputCount, nil), Targets: make([]float64, rows)}
	for step := range steps {
		for i := range batchSize {
			var origin int
			series := past
			if m.random.IntN(realWeeks*week) < len(past)-week {
				origin = week + int(float64(len(past)-week)*math.Sqrt(m.random.Float64())) // the later, the likelier
			} else {
				origin = week + int(weeksBack*week*math.Pow(m.random.Float64(), 2))
				series = syntheticSeries(m.random, origin+horizon)
			}
			w := newWindow(series[:origin], horizon)
			for t := range warmUp + horizon {
				row, hour := t*batchSize+i, origin+t-warmUp
				batch.Inputs.SetRow(row, w.inputs.RawRowView(t))
				batch.Targets[row] = math.NaN()
				if t >= warmUp && hour < len(series) {
					batch.Targets[row] = w.scaled(series[hour])
				}
			}
		}
		m.network.Train(batch, rate*(1-0.9*float64(step)/float64(steps)))
	}
}
