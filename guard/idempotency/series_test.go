package idempotency_test

import (
	"bytes"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/go-dlock/dlock/guard/idempotency"
	"github.com/go-dlock/dlock/guard/internal/statetest"
	"github.com/go-dlock/dlock/internal/testenv"
)

func (r *rig) inSeries(key string) *rig {
	return &rig{r.T, r.store, idempotency.Request{Key: key, Series: "light"}}
}

func TestOnlyTheLatestKeyOfASeriesIsReplayed(t *testing.T) {
	statetest.Suite{"on, off, on": func(t *testing.T, rdb redis.UniversalClient) {
		r := newRig(t, rdb, idempotency.Config{TTL: time.Minute})
		r.request = idempotency.Request{Key: "on"}
		r.wantRun("by an instance that knows no series")
		r.inSeries("on").wantReplay("by an instance that knows no series")
		for _, key := range []string{"off", "on", "off"} {
			r.inSeries(key).wantRun(key)
			r.inSeries(key).wantReplay(key)
		}
		r.request.Key = "off"
		r.wantReplay("off")
	}}.Run(t)
}

// One of two like requests stalls between finding the earlier result and replacing it.
func TestTwinsThatFollowAnotherKeyRunOnce(t *testing.T) {
	link := statetest.NewLink(t)
	slow, quick := newRig(t, link.Proxied, idempotency.Config{TTL: time.Minute}), newRig(t, link.Direct, idempotency.Config{TTL: time.Minute})
	quick.inSeries("on").wantRun("ok")
	slow.inSeries("off").wantRun("ok")

	release, ran := make(chan struct{}), make(chan bool)
	stalled := link.Once(func(c *testenv.Chunk) bool { return c.IsReply && bytes.Contains(c.Request, []byte("dlock:series:")) }, testenv.HoldUntil(release))
	go func() { ran <- slow.inSeries("on").runs("ok") }()
	testenv.Receive(t, stalled)
	quick.inSeries("on").wantRun("ok")
	close(release)
	testenv.Equal(t, "the slow one ran too", <-ran, false)
	quick.inSeries("on").wantReplay("ok")
}
