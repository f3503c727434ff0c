package dlockredis

import (
	"context"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/driver/dlockredis/internal/protocol"
	"github.com/go-dlock/dlock/driver/dlockredis/internal/transport"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
)

func TestLateCopyOfItsRequestDoesNotRestoreATicket(t *testing.T) {
	r := newRig(t)
	client, proxy := r.proxied(longTTL)
	locktest.WantFree(t, client.Mutex("k"))
	arrive := make(chan struct{})
	proxy.Once(requestFor(protocol.Try), func(c *testenv.Chunk) bool {
		c.HangUp()
		return testenv.HoldUntil(arrive)(c)
	})
	testenv.OK(t, client.Release(t.Context(), locktest.TakeTicket(t, client.Mutex("k"))))

	r.awaitQuiet()
	before := r.scriptCalls()
	close(arrive)
	testenv.Await(t, "the copy has run", func() bool { return r.scriptCalls() > before })
	locktest.WantFree(t, client.Mutex("k"))
}

func TestLateReleaseLeavesAResumedTicketBe(t *testing.T) {
	r := newRig(t)
	client, proxy := r.proxied(longTTL)
	ticket, arrive := locktest.TakeTicket(t, client.Mutex("k")), make(chan struct{})
	sent := proxy.Once(requestFor(protocol.ReleaseTicket), testenv.HoldUntil(arrive))
	ctx, giveUp := context.WithCancel(t.Context())
	go func() {
		<-sent
		giveUp()
	}()
	testenv.Is(t, client.Release(ctx, ticket), dlock.ErrUnavailable)

	lease := locktest.Resume(t, r.client(longTTL), ticket)
	answered := proxy.Once(replyTo(protocol.ReleaseTicket), forward)
	close(arrive)
	testenv.Receive(t, answered)
	locktest.WantBusy(t, client.Mutex("k"))
	testenv.OK(t, lease.Unlock())
}

func TestTicketsWorkOnWhenRedisIsFull(t *testing.T) {
	r := newRig(t)
	client := r.client(longTTL)
	tickets := []dlock.Ticket{locktest.TakeTicket(t, client.Mutex("m")), locktest.TakeTicket(t, client.Semaphore("s", 2))}
	r.do("config", "set", "maxmemory", 1)
	for _, ticket := range tickets {
		testenv.OK(t, client.Extend(t.Context(), ticket))
		testenv.OK(t, locktest.Resume(t, client, ticket).Unlock())
		testenv.OK(t, client.Release(t.Context(), ticket))
	}
	testenv.Equal(t, "keys", len(r.keys()), 0)
}

// patient has a ticket's ballot wait for every server, however busy the machine is.
func patient(b *Redlock) {
	for _, m := range b.redlock.Members {
		m.MinWait = testenv.Patience
	}
}

func TestRedlockTicketHasOneTokenAndOutlastsAMinority(t *testing.T) {
	p := newPanel(t, 3)
	backend, proxies := p.backend(Config{})
	patient(backend)
	client := locktest.NewClient(t, backend, dlock.Config{TTL: longTTL})
	p[2].do("set", protocol.CounterKey, time.Now().Add(time.Hour).UnixMicro())
	proxies[2].Apply(testenv.Delay(10 * time.Millisecond))
	ticket := locktest.TakeTicket(t, client.Mutex("k"))
	testenv.Await(t, "the late server has the ticket's token", func() bool {
		return strings.HasSuffix(p[2].rdb.Get(t.Context(), "lock:k").Val(), " "+strconv.FormatInt(ticket.Token(), 10))
	})

	proxies[0].Apply(testenv.Sever)
	testenv.OK(t, locktest.Resume(t, client, ticket).Unlock())
	testenv.OK(t, client.Release(t.Context(), ticket))
	testenv.Is(t, client.Extend(t.Context(), ticket), dlock.ErrLost)
	proxies[0].Apply(nil)
	p.awaitNoTicket()
}

func TestEndOfAUseDoesNotOvertakeItsStartOnASlowServer(t *testing.T) {
	p := newPanel(t, 3)
	backend, proxies := p.backend(Config{})
	patient(backend)
	client := locktest.NewClient(t, backend, dlock.Config{TTL: longTTL})
	ticket := locktest.TakeTicket(t, client.Mutex("k"))
	arrive := make(chan struct{})
	sent := proxies[2].Once(requestFor(protocol.ExtendTicket), testenv.HoldUntil(arrive))
	lease := locktest.Resume(t, client, ticket)
	testenv.Receive(t, sent)
	testenv.OK(t, lease.Unlock())
	p[2].awaitQuiet()
	close(arrive)
	p[2].awaitQuiet()
	testenv.Await(t, "the slow server has no use", func() bool { return p[2].rdb.Exists(t.Context(), queueOf("lock:k")).Val() == 0 })
}

func (p panel) awaitNoTicket() {
	for _, r := range p {
		testenv.Await(r, "the server is clear of it", func() bool { return r.rdb.Exists(r.Context(), "lock:k").Val() == 0 })
	}
}

func TestLateCopiesOfABallotDoNotRestoreATicket(t *testing.T) {
	p := newPanel(t, 3)
	client, proxies := p.client(Config{}, longTTL)
	locktest.WantFree(t, client.Mutex("k"))
	p.awaitEmpty()
	arrive := make(chan struct{})
	for _, proxy := range proxies {
		proxy.Once(requestFor(protocol.Try), func(c *testenv.Chunk) bool {
			c.HangUp()
			return testenv.HoldUntil(arrive)(c)
		})
	}
	ticket, err := client.Mutex("k").Ticket(t.Context())
	testenv.OK(t, err)
	testenv.OK(t, client.Release(t.Context(), ticket))
	p.awaitNoTicket()
	close(arrive)
	for _, r := range p {
		r.awaitQuiet()
	}
	locktest.WantFree(t, client.Mutex("k"))
}

// A splitTicket is in use on the first server alone.
type splitTicket struct {
	backend *Redlock
	client  *dlock.Client
	proxies []*testenv.Proxy
	ticket  dlock.Ticket
	use     driver.Ticket
}

func (p panel) splitTicket(t *testing.T) (s splitTicket) {
	s.backend, s.proxies = p.backend(Config{})
	patient(s.backend)
	s.client = locktest.NewClient(t, s.backend, dlock.Config{TTL: longTTL})
	s.ticket = locktest.TakeTicket(t, s.client.Mutex("k"))
	holder := locktest.Inspect(t, s.client, "k").Holders[0]
	s.use = driver.Ticket{Key: "k", ID: protocol.IDOnMember(holder.ID, 0), Digest: holder.Ticket, Token: s.ticket.Token(), TTL: longTTL, User: "A", UseFor: longTTL}
	_, err := s.backend.redlock.Members[0].ExtendTicket(t.Context(), s.use)
	testenv.OK(t, err)
	return s
}

func TestRedlockTicketLeavesAServerWhoseUseEndsLate(t *testing.T) {
	p := newPanel(t, 3)
	s := p.splitTicket(t)
	testenv.OK(t, s.client.Release(t.Context(), s.ticket))
	s.use.UseFor = 0
	_, err := s.backend.redlock.Members[0].ExtendTicket(t.Context(), s.use)
	testenv.OK(t, err)
	p.awaitNoTicket()
}

func TestRedlockTicketThatIsSplitIsBusyWithoutTheSilentServer(t *testing.T) {
	s := newPanel(t, 3).splitTicket(t)
	s.proxies[2].Cut()
	ctx, cancel := context.WithTimeout(t.Context(), transport.CallTimeout) // before the silent server's call can fail
	defer cancel()
	s.use.User = "B"
	_, err := s.backend.ExtendTicket(ctx, s.use)
	testenv.Is(t, err, dlock.ErrBusy)
}

// Users keep tickets in their databases, so neither text here may ever change.
func TestStoredTicketIsHonoured(t *testing.T) {
	const ticket = "dlock-ticket1_eyJucyI6NjAwMDAwMDAwMDAsImMiOlt7ImsiOiJhbTlpY3pwaCIsInMiOiJNSjdaRlgyNUlEMkw3QVY2M1pEQTdRR1ZTSiIsImkiOiJi" +
		"ZjI5NDQ1ZTBiYTQ2Njc3NGVmMmVlY2U2NzJhOWNhNSIsInQiOjE3OTg1ODE0NjM4MjA2NjZ9XX0"
	r := newRig(t)
	r.do("set", "lock:jobs:a", `dlock1 bf29445e0ba466774ef2eece672a9ca5 x 0 60000 {"ticket":"WX3E4P5JVFA5RFINKR4IF3DH2TCYNQ3A","identity":"etl"} 1798581463820666`)
	testenv.Equal(t, "the token", locktest.Resume(t, r.client(longTTL), ticket).Token(), 1798581463820666)
}
