package main

import (
	"context"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/go-dlock/dlock"
)

const (
	crowdSize = 50_000
	crowdTTL  = 2 * time.Second
)

func (l *lab) crowd(ctx context.Context, s *serverSet) error {
	cluster, redlock, databases := s.cluster(ctx), s.servers(3), s.databases(ctx)
	mysql := strings.NewReplacer("tcp(", "", ")", "").Replace(databases[1].source)
	var names []string
	var rows []figures
	for _, b := range []struct {
		name, url string
		servers   []*redis.Client
	}{
		{"one Redis", "redis://" + l.addr, l.servers},
		{"Cluster", "redis+cluster://" + strings.Join(cluster, ","), s.watch(cluster)},
		{"Redlock", "redlock://" + strings.Join(redlock, ","), s.watch(redlock)},
		{"PostgreSQL", databases[0].source, nil},
		{"MySQL", "mysql://" + mysql, nil},
		{"ZooKeeper", s.zooKeeper(), nil},
	} {
		if s.err != nil {
			return s.err
		}
		row, err := crowdOn(ctx, b.url, b.servers)
		if err != nil {
			return err
		}
		names, rows = append(names, b.name), append(rows, row)
	}
	columns := []column{{"entered", 0}, {"refused", 0}, {"s until the last", 1}, {"other leases lost", 0}, {"longest script, ms", 1}}
	printTable("50,000 readers wait behind a writer for three TTLs of 2 s, and then enter (one round)", columns, names, rows)
	return nil
}

// crowdOn has the crowd's client and another each hold a hundred leases meanwhile.
func crowdOn(ctx context.Context, url string, servers []*redis.Client) (figures, error) {
	var clients [2]*dlock.Client
	var others []*dlock.Lease
	ttl := dlock.WithTTL(crowdTTL)
	for c := range clients {
		locks, err := openDlock(ctx, url)
		if err != nil {
			return nil, err
		}
		defer locks.Close()
		leases, err := takeMany(ctx, 100, func(i int) *dlock.Locker { return locks.Mutex("other:"+strconv.Itoa(100*c+i), ttl) })
		if err != nil {
			return nil, err
		}
		clients[c], others = locks, append(others, leases...)
	}
	writer, err := clients[1].RWMutex("crowd", ttl).Writer().Lock(ctx)
	if err != nil {
		return nil, err
	}
	for _, server := range servers {
		server.ConfigSet(ctx, "slowlog-log-slower-than", "1000")
		server.ConfigSet(ctx, "slowlog-max-len", "100000")
	}

	waiting, stop := context.WithTimeout(ctx, time.Minute)
	defer stop()
	var entered, refused atomic.Int64
	var readers sync.WaitGroup
	reader := clients[0].RWMutex("crowd", ttl).Reader()
	for range crowdSize {
		readers.Go(func() {
			if lease, err := reader.Lock(waiting); err == nil {
				entered.Add(1)
				_ = lease.UnlockAsync() // only the other leases count
			} else if waiting.Err() == nil {
				refused.Add(1)
			}
		})
	}
	time.Sleep(3 * crowdTTL)
	lost, unlocked := 0.0, time.Now()
	if writer.Unlock() != nil {
		lost++
	}
	readers.Wait()
	took := time.Since(unlocked)

	for _, lease := range others {
		if lease.Err() != nil {
			lost++
		}
	}
	var longest time.Duration
	for _, server := range servers {
		for _, slow := range server.SlowLogGet(ctx, -1).Val() {
			longest = max(longest, slow.Duration)
		}
	}
	return figures{float64(entered.Load()), float64(refused.Load()), took.Seconds(), lost, longest.Seconds() * 1000}, ctx.Err()
}
