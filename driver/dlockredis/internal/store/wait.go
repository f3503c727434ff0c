package store

import (
	"context"
	"time"

	"github.com/go-dlock/dlock/driver/dlockredis/internal/protocol"
	"github.com/go-dlock/dlock/driver/dlockredis/internal/transport"
	"github.com/go-dlock/dlock/driver/driverkit"
)

// await returns o, or a repeat of it, with its result. It returns nil if ctx
// ends or a grant is announced first.
func (a *acquisition) await(ctx context.Context, o *transport.Op) *transport.Op {
	var news <-chan struct{}
	var repeat <-chan time.Time
	if o.Verb == protocol.Poll { // it changes nothing that a holder minds, so it can be left behind
		news, repeat = a.mailbox.News(), time.Tick(a.req.TTL/10)
	}
	hadNews, began := false, time.Now()
	for {
		select {
		case answered := <-a.results:
			if hadNews {
				a.mailbox.Notify() // the news may be later than this reply
			}
			return answered
		case <-repeat: // a hung connection must not cost the waiter its place
			if o.Taken() {
				o = a.poll(a.results)
			}
		case <-news:
			if a.readMail() {
				return nil
			}
			hadNews = true
		case <-ctx.Done():
			if a.faults == 0 && time.Since(began) > OverdueAfter {
				a.why = transport.ErrNoAnswer
			}
			return nil
		}
	}
}

func (a *acquisition) poll(results chan<- *transport.Op) *transport.Op {
	o := a.newOp(protocol.Poll, func(o *transport.Op) {
		select {
		case results <- o:
		default: // another poll has answered
		}
	})
	a.store.Router.Submit(o)
	return o
}

// sleep waits until it is time to poll, and reports false if instead ctx has
// ended or a grant has been announced.
func (a *acquisition) sleep(ctx context.Context, d time.Duration) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return true
	case <-a.mailbox.News():
		return !a.readMail()
	case <-ctx.Done():
		return false
	}
}

// epoch aligns the polls of all waiters, so that they share calls.
var epoch = time.Now()

// untilNextPoll returns how long a waiter can rely on messages alone.
func (a *acquisition) untilNextPoll(r protocol.Reply) time.Duration {
	renewal := a.termStart.Add(a.req.TTL / 3).Sub(epoch).Truncate(a.req.TTL / 6)
	pause := renewal - time.Since(epoch)
	// Those far back look less often, so that many expiries in a row cause no storm.
	pause = min(pause, max(r.NextExpiry, time.Duration(r.Ahead)*time.Millisecond)+time.Millisecond)
	if r.BehindForeign || !a.store.subscription.Active() || !a.profile.DeliversMessages() {
		place := r.Ahead + 1
		pause = min(pause, transport.Jitter(max(min(time.Duration(place)*PollEvery, slowPoll), time.Duration(place)*pollStep)))
	}
	return pause
}

// readMail reports whether a message has granted the lock. One that comes late
// only prompts a poll, as does one about a claim that was sent twice: Redis may
// have granted the first copy, lost it, and queued the second.
func (a *acquisition) readMail() bool {
	if a.profile.TrustsMessages && a.Life.State() == driverkit.Queued && a.isFresh() && !a.Life.MayBeRecreated() {
		a.announced = a.mailbox.Token()
	}
	return a.announced != 0
}

func (a *acquisition) openMailbox() {
	if a.mailbox == nil {
		a.mailbox = a.store.subscription.Register(a.record.ID(), a.missed)
		a.store.Subscribe(&a.req)
	}
}

func (a *acquisition) closeMailbox() {
	if a.mailbox != nil {
		a.store.subscription.Unregister(a.mailbox)
		a.mailbox = nil
	}
}
