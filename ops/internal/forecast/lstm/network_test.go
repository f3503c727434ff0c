package lstm

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/mat"
)

const steps, size, inputs = 7, 3, 5

func noise(random *rand.Rand) Batch {
	b := Batch{size, mat.NewDense(steps*size, inputs, nil), make([]float64, steps*size)}
	b.Inputs.Apply(func(int, int, float64) float64 { return random.NormFloat64() }, b.Inputs)
	return b
}

func TestGradientOfEveryWeightMatchesFiniteDifferences(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	n, b := New(inputs, 4, 3, random), noise(random)
	at := make([]float64, len(n.weights.all))
	for i := range at {
		at[i] = random.NormFloat64() / 2
	}
	for row := range b.Targets {
		b.Targets[row] = random.NormFloat64()
		if row%4 == 0 {
			b.Targets[row] = math.NaN()
		}
	}
	loss := func(weights []float64) float64 {
		copy(n.weights.all, weights)
		return n.backward(b)
	}
	numeric := fd.Gradient(nil, loss, at, &fd.Settings{Formula: fd.Central})
	loss(at)
	for i, got := range n.gradient.all {
		if got == 0 || math.Abs(got-numeric[i]) > 1e-7 {
			t.Errorf("weight %d: got %g, want %g", i, got, numeric[i])
		}
	}
}

func TestItLearnsToRecallAnInputOfThreeStepsAgo(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	recall := func() Batch {
		b := noise(random)
		for row := range b.Targets {
			b.Targets[row] = math.NaN()
			if row >= 3*size {
				b.Targets[row] = b.Inputs.At(row-3*size, inputs-1)
			}
		}
		return b
	}
	n := New(inputs, 12, 2, random)
	for range 3000 {
		n.Train(recall(), 0.01)
	}
	loss := 0.0
	for range 50 {
		loss += n.backward(recall()) / 50
	}
	if forgetful := math.Sqrt(2 / math.Pi); loss > forgetful/2 {
		t.Errorf("its error is %.2f, and with no memory the least is %.2f", loss, forgetful)
	}
}
