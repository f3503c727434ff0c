package main

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"time"
)

const addedLatency = time.Millisecond

// withLatency repeats the comparisons as if Redis were in another zone.
func (l *lab) withLatency(ctx context.Context, s *serverSet) error {
	addr := s.distant(l.addr)
	if s.err != nil {
		return s.err
	}
	far := l.at(ctx, addr, "dlock")
	for _, workers := range []int{100, 10, 1} {
		c, err := far.uncontended(ctx, fmt.Sprintf("1 ms away: %d on distinct keys", workers), workers)
		if err != nil {
			return err
		}
		c.wantAgainstBest(0.97)
	}
	c, err := far.contended(ctx, "1 ms away: ", 100, sleepHold)
	c.wantAgainstBest(0.97)
	return err
}

// distant returns the address of a proxy whose replies from upstream come late.
func (s *serverSet) distant(upstream string) (addr string) {
	s.start(func(string) (func(), error) {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		addr = listener.Addr().String()
		go func() {
			for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
				go relay(client, upstream)
			}
		}()
		return func() { _ = listener.Close() }, nil
	})
	return addr
}

// relay delays each reply by itself, as a wire would, so that one does not hold up the next.
func relay(client net.Conn, upstream string) {
	defer client.Close()
	server, err := net.Dial("tcp", upstream)
	if err != nil {
		return
	}
	type reply struct {
		data []byte
		due  time.Time
	}
	wire := make(chan reply, 1024)
	go func() {
		defer server.Close()
		eachRead(client, func(data []byte) { _, _ = server.Write(data) }) // a failure ends the reads too
	}()
	go func() {
		defer close(wire)
		eachRead(server, func(data []byte) { wire <- reply{bytes.Clone(data), time.Now().Add(addedLatency)} })
	}()
	for r := range wire {
		time.Sleep(time.Until(r.due))
		_, _ = client.Write(r.data)
	}
}

func eachRead(conn net.Conn, use func([]byte)) {
	buffer := make([]byte, 64<<10)
	for n, err := conn.Read(buffer); err == nil; n, err = conn.Read(buffer) {
		use(buffer[:n])
	}
}
