package main

import (
	"context"
	"runtime"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// figures are the results of one measurement, in the order of a table's columns.
type figures []float64

// interleave measures each of n subjects once a round, starting with a different
// one each time, and returns the medians of each subject's figures.
func (l *lab) interleave(ctx context.Context, n int, measure func(subject int) (figures, error)) ([]figures, error) {
	rounds := make([][]figures, n)
	for round := range l.rounds {
		for turn := range n {
			subject := (round + turn) % n
			for _, server := range l.servers {
				if err := server.FlushAll(ctx).Err(); err != nil {
					return nil, err
				}
			}
			runtime.GC()
			measured, err := measure(subject)
			if err != nil {
				return nil, err
			}
			rounds[subject] = append(rounds[subject], measured)
		}
	}
	medians := make([]figures, n)
	for subject := range medians {
		medians[subject] = median(rounds[subject])
	}
	return medians, nil
}

func median(rounds []figures) figures {
	medians := make(figures, len(rounds[0]))
	for column := range medians {
		values := make([]float64, len(rounds))
		for i, round := range rounds {
			values[i] = round[column]
		}
		slices.Sort(values)
		medians[column] = (values[(len(values)-1)/2] + values[len(values)/2]) / 2
	}
	return medians
}

// repeat has each worker call step for d, and returns how many steps each
// finished. Those under way at the end are cancelled.
func repeat(ctx context.Context, workers int, d time.Duration, step func(ctx context.Context, worker int) error) ([]float64, error) {
	running, end := context.WithCancel(ctx) // not a deadline, which would change what the libraries do
	defer end()
	var over atomic.Bool
	defer time.AfterFunc(d, func() {
		over.Store(true)
		end()
	}).Stop()

	steps := make([]float64, workers)
	group, running := errgroup.WithContext(running)
	for worker := range workers {
		group.Go(func() error {
			ctx, cancel := context.WithCancel(running) // each request has its own
			defer cancel()
			for {
				if err := step(ctx, worker); over.Load() {
					return nil
				} else if err != nil {
					return err
				}
				steps[worker]++
			}
		})
	}
	return steps, group.Wait()
}

func sum(values []float64) (total float64) {
	for _, value := range values {
		total += value
	}
	return total
}

// jain is 1 if all shares are equal, and 1/n if one of n has everything.
func jain(shares []float64) float64 {
	squares := 0.0
	for _, share := range shares {
		squares += share * share
	}
	return sum(shares) * sum(shares) / (float64(len(shares)) * squares)
}

// A usage is what the servers have done since they started.
type usage struct{ reads, cpuSeconds float64 }

func (l *lab) usage(ctx context.Context) (total usage) {
	for _, server := range l.servers {
		info := server.InfoMap(ctx)
		number := func(section, name string) float64 {
			value, _ := strconv.ParseFloat(info.Item(section, name), 64) // a server without it shows 0
			return value
		}
		total.reads += number("Stats", "total_reads_processed")
		total.cpuSeconds += number("CPU", "used_cpu_sys") + number("CPU", "used_cpu_user")
	}
	return total
}
