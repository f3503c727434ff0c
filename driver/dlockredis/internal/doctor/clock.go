package doctor

import (
	"context"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/go-dlock/dlock/driver/dlockredis/internal/protocol"
	"github.com/go-dlock/dlock/driver/dlockredis/internal/transport"
	"github.com/go-dlock/dlock/internal/message"
	"github.com/go-dlock/dlock/internal/rediscall"
)

// checkClock compares the server's clock, and its token counters, with our clock.
func (d *diagnosis) checkClock(ctx context.Context) {
	keys := protocol.KeysOf(d.store.Backend.Prefix + d.keys[0])
	p, failure := d.server.Profile(&keys)
	if failure != nil {
		return // the trials say why
	}
	cmd := redis.NewIntSliceCmd(ctx, "eval", protocol.ReadClock, 3, keys.Lock, keys.Queue, p.Dialect.Counter(&keys))
	d.Clock(func() (time.Time, error) {
		err := d.server.Process(cmd)
		return time.UnixMicro(append(cmd.Val(), 0)[0]), err
	})
	if len(cmd.Val()) != 2 {
		return
	}
	counter := cmd.Val()[1]
	if p.Endpoint == transport.Cluster {
		counter = max(counter, d.highestSlotCounter(ctx))
	}
	if lead := time.Until(time.UnixMicro(counter)); lead > protocol.ClocksAgree {
		d.Warn("tokens", message.New("counter-ahead", "its counter is {by} ahead of this machine's clock, so a loss of data until then can make tokens fall", lead.Round(time.Second)),
			message.New("fix-counter", `put every clock right, and keep the data for that long; if it is lost, run "dlock fence reset"`))
	} else {
		d.OK("tokens", message.New("counter-right", "its counter is not ahead of the clock, so tokens rise through a loss of data"))
	}
}

func (d *diagnosis) highestSlotCounter(ctx context.Context) (highest int64) {
	var reads []*redis.StringCmd
	for slot := range uint16(protocol.Slots) {
		key := protocol.SlotCounterKey(slot)
		if primary, _ := d.store.Router.PrimaryOf(ctx, key); primary == d.server {
			reads = append(reads, redis.NewStringCmd(ctx, "get", key))
		}
	}
	_ = rediscall.Safely(func() error { return rediscall.SendAll(ctx, d.server.Client, reads) }) // most are missing
	for _, read := range reads {
		counter, _ := read.Int64()
		highest = max(highest, counter)
	}
	return highest
}
