package main

import (
	"context"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/go-dlock/dlock/internal/testenv/redistest"
	"github.com/go-dlock/dlock/internal/testenv/zktest"
)

// A serverSet starts a scenario's servers, and stops them together. After an error
// it starts no more, and keeps the error in err.
type serverSet struct {
	err   error
	stops []func()
}

func (s *serverSet) close() {
	for _, stop := range slices.Backward(s.stops) {
		stop()
	}
}

// start calls launch with a new directory, unless the serverSet has failed.
func (s *serverSet) start(launch func(dir string) (stop func(), err error)) {
	if s.err != nil {
		return
	}
	var dir string
	dir, s.err = os.MkdirTemp("", "dlock-bench")
	if s.err != nil {
		return
	}
	s.stops = append(s.stops, func() { _ = os.RemoveAll(dir) })
	var stop func()
	stop, s.err = launch(dir)
	if s.err == nil {
		s.stops = append(s.stops, stop)
	}
}

// servers returns the addresses of n independent servers.
func (s *serverSet) servers(n int, args ...string) (addrs []string) {
	for range n {
		s.start(func(dir string) (func(), error) {
			server, err := redistest.Launch(dir, args...)
			if err != nil {
				return nil, err
			}
			addrs = append(addrs, server.Addr)
			return server.Close, nil
		})
	}
	return addrs
}

// silentServer returns the address of a server that takes connections and answers nothing.
func (s *serverSet) silentServer() (addr string) {
	s.start(func(string) (func(), error) {
		listener, err := net.Listen("tcp", "127.0.0.1:0") // the system accepts for it
		if err != nil {
			return nil, err
		}
		addr = listener.Addr().String()
		return func() { _ = listener.Close() }, nil
	})
	return addr
}

// cluster returns the addresses of three primaries, each with a replica.
func (s *serverSet) cluster(ctx context.Context) (addrs []string) {
	s.start(func(dir string) (func(), error) {
		cluster, err := redistest.LaunchCluster(ctx, nil, dir, time.Minute)
		if err != nil {
			return nil, err
		}
		addrs = cluster.Addrs()
		return cluster.Close, nil
	})
	return addrs
}

// sentinel returns the URL of a primary with a replica.
func (s *serverSet) sentinel() (url string) {
	primary := strings.Join(s.servers(1), "")
	host, port, _ := net.SplitHostPort(primary)
	s.servers(1, "--replicaof", host, port)
	s.start(func(dir string) (func(), error) {
		sentinel, err := redistest.LaunchSentinel(nil, dir, primary, time.Minute)
		if err != nil {
			return nil, err
		}
		url = "redis+sentinel://" + sentinel.Addr + "?master_name=" + redistest.MasterName
		return sentinel.Close, nil
	})
	return url
}

func (s *serverSet) zooKeeper() (url string) {
	s.start(func(dir string) (func(), error) {
		server, err := zktest.Launch(dir)
		if err != nil {
			return nil, err
		}
		url = "zk://" + server.Addr
		return server.Kill, nil
	})
	return url
}

// watch returns a client of each of addrs.
func (s *serverSet) watch(addrs []string) (clients []*redis.Client) {
	for _, addr := range addrs {
		rdb := redis.NewClient(&redis.Options{Addr: addr})
		clients, s.stops = append(clients, rdb), append(s.stops, func() { _ = rdb.Close() })
	}
	return clients
}
