package cronlock_test

import (
	"context"
	"testing"
	"time"

	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/redistest"
)

func TestDeadInstancesReservationEndsThoughTheClockStepsBack(t *testing.T) {
	t.Parallel()
	server := redistest.Start(testenv.NewNetwork(t))
	r := newRig(t, server.Client(t))
	r.want("job", 0, true, nil)
	testenv.OK(t, r.rdb.Set(t.Context(), r.rdb.RandomKey(t.Context()).Val(), "dlock1 DEAD reserved", time.Second).Err())
	server.Host.StepClock(-time.Hour)

	ctx, cancel := context.WithTimeout(t.Context(), testenv.Patience)
	defer cancel()
	ran, err := r.guard.Run(ctx, "job", r.at(0), nothing)
	testenv.OK(t, err)
	testenv.Equal(t, "it ran", ran, true)
}
