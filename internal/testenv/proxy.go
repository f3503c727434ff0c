package testenv

import (
	"bytes"
	"context"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-dlock/dlock/internal/parallel"
)

// A Proxy forwards TCP connections to a server, and disturbs them on demand.
type Proxy struct {
	Addr string

	upstream  string
	redialFor time.Duration // while the server refuses
	life      context.Context
	rule      atomic.Pointer[Rule]
	pumps     parallel.Group
	hangUps   sync.Map // a func() for each open connection
}

// A Rule sees each chunk before it is forwarded, and reports whether it should
// be. While it blocks, that direction of that connection stands still.
type Rule func(*Chunk) (forward bool)

// A Chunk is the bytes of one read.
type Chunk struct {
	Data    []byte
	IsReply bool
	Request []byte // the client's latest chunk on this connection; Data, unless IsReply

	life   context.Context
	client net.Conn
	hungUp bool
}

// Connection is the same for the chunks of one connection, and for no others.
func (c *Chunk) Connection() net.Conn { return c.client }

// HangUp closes the client's side of the connection. A request that is
// forwarded afterwards still reaches the server.
func (c *Chunk) HangUp() {
	c.hungUp = true
	_ = c.client.Close()
}

// Hold blocks until release is closed or the test ends.
func (c *Chunk) Hold(release <-chan struct{}) {
	select {
	case <-release:
	case <-c.life.Done():
	}
}

// Delay blocks for d or until the test ends.
func (c *Chunk) Delay(d time.Duration) {
	ctx, cancel := context.WithTimeout(c.life, d)
	defer cancel()
	<-ctx.Done()
}

// NewProxy starts a proxy to the server at upstream, for the length of the test.
func NewProxy(t testing.TB, upstream string) *Proxy {
	t.Helper()
	return newProxy(t, upstream, 0)
}

func newProxy(t testing.TB, upstream string, redialFor time.Duration) *Proxy {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	life, stop := context.WithCancel(context.Background())
	p := &Proxy{Addr: listener.Addr().String(), upstream: upstream, redialFor: redialFor, life: life}
	p.pumps.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			p.pumps.Go(func() { p.serve(client) })
		}
	})
	t.Cleanup(func() {
		stop()
		_ = listener.Close()
		p.pumps.Wait()
	})
	return p
}

// Apply replaces the rule. With nil, everything is forwarded.
func (p *Proxy) Apply(rule Rule) { p.rule.Store(&rule) }

// Cut stops all traffic without closing any socket, as a partition does. When
// it heals, what was sent meanwhile arrives.
func (p *Proxy) Cut() (heal func()) {
	healed := make(chan struct{})
	p.Apply(HoldUntil(healed))
	return func() { close(healed) }
}

// Once applies rule to the first chunk that matches, and to no other. The
// channel is closed when that chunk has come.
func (p *Proxy) Once(matches func(*Chunk) bool, rule Rule) (matched <-chan struct{}) {
	var used atomic.Bool
	seen := make(chan struct{})
	p.Apply(func(c *Chunk) bool {
		if !matches(c) || used.Swap(true) {
			return true
		}
		close(seen)
		return rule(c)
	})
	return seen
}

// HoldUntil returns the rule that keeps a chunk back until release is closed.
func HoldUntil(release <-chan struct{}) Rule {
	return func(c *Chunk) bool {
		c.Hold(release)
		return true
	}
}

// Delay returns the rule that makes each chunk late by d.
func Delay(d time.Duration) Rule {
	return func(c *Chunk) bool {
		c.Delay(d)
		return true
	}
}

// Sever is the rule that loses a chunk along with its connection.
func Sever(c *Chunk) (forward bool) {
	c.HangUp()
	return false
}

func (p *Proxy) serve(client net.Conn) {
	server, err := net.Dial("tcp", p.upstream)
	for end := time.Now().Add(p.redialFor); err != nil && p.life.Err() == nil && time.Now().Before(end); {
		time.Sleep(20 * time.Millisecond)
		server, err = net.Dial("tcp", p.upstream)
	}
	if err != nil {
		_ = client.Close()
		return
	}
	hangUp := func() { _, _ = client.Close(), server.Close() }
	defer hangUp()
	p.hangUps.Store(client, hangUp)
	defer p.hangUps.Delete(client)
	defer context.AfterFunc(p.life, hangUp)()

	var request atomic.Pointer[[]byte]
	request.Store(new([]byte))
	replies, repliesEnded := context.WithCancel(p.life)
	p.pumps.Go(func() {
		defer repliesEnded()
		p.pump(server, client, func(data []byte) *Chunk {
			return &Chunk{Data: data, IsReply: true, Request: *request.Load(), life: p.life, client: client}
		})
		_ = client.Close()
	})
	if late := p.pump(client, server, func(data []byte) *Chunk {
		request.Store(&data)
		return &Chunk{Data: data, Request: data, life: p.life, client: client}
	}); late {
		<-replies.Done() // a pooler would drop the request if it saw the connection close before the answer
	}
}

// pump reports whether it ended by forwarding a chunk whose rule had hung up.
func (p *Proxy) pump(from, to net.Conn, newChunk func([]byte) *Chunk) (late bool) {
	buffer := make([]byte, 64<<10)
	for {
		n, err := from.Read(buffer)
		if err != nil {
			return false
		}
		chunk := newChunk(bytes.Clone(buffer[:n]))
		if rule := p.rule.Load(); rule != nil && *rule != nil && !(*rule)(chunk) {
			continue
		}
		if _, err := to.Write(chunk.Data); err != nil || chunk.hungUp {
			return err == nil
		}
	}
}
