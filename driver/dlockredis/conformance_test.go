package dlockredis

import (
	"context"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/driver/dlockredis/internal/transport"
	"github.com/go-dlock/dlock/driver/drivertest"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/redistest"
)

// conform runs the suite on primaries, with a prefix for each test.
func conform(t *testing.T, suite drivertest.Config, primaries []*redistest.Server, open func(t *testing.T, prefix string) (driver.Backend, error)) {
	var tests atomic.Int32
	suite.NewStore = func(t *testing.T) drivertest.Store {
		prefix := "lock:" + strconv.Itoa(int(tests.Add(1))) + ":"
		var views []*redis.Client
		for _, primary := range primaries {
			views = append(views, primary.Client(t))
		}
		return drivertest.Store{
			Open: func() driver.Backend {
				b, err := open(t, prefix)
				testenv.OK(t, err)
				return b
			},
			Waiters: func(key string) (n int) {
				for _, view := range views { // on a Cluster, the others answer MOVED
					n += int(view.ZCount(context.Background(), queueOf(prefix+key), "(0", "+inf").Val())
				}
				return n
			},
			Locks: func() (n int) {
				for _, view := range views {
					keys, err := view.Keys(context.Background(), "*"+prefix+"*").Result()
					testenv.OK(t, err)
					n += len(keys)
				}
				return n
			},
		}
	}
	drivertest.Run(t, suite)
	t.Parallel() // the test that counts goroutines has run, and the rest have yet to start
}

func conformWith(t *testing.T, server *redistest.Server, opts redis.Options) {
	conform(t, drivertest.Config{}, []*redistest.Server{server}, func(t *testing.T, prefix string) (driver.Backend, error) {
		own := opts
		return New(redistest.Connect(t, &own), &Config{Prefix: prefix})
	})
}

func TestConformance(t *testing.T) {
	server := redistest.Start(t)
	conformWith(t, server, redis.Options{Addr: server.Addr})
}

func TestConformanceUnderTLS(t *testing.T) {
	server, addr, trust := redistest.StartTLS(t)
	conformWith(t, server, redis.Options{Addr: addr, TLSConfig: trust})
}

// addDocumentedUser runs the ACL line of the manual, which makes the user dlock
// with the password PASSWORD.
func addDocumentedUser(t *testing.T, server *redistest.Server) {
	manual, err := os.ReadFile("../../docs/backends.md")
	testenv.OK(t, err)
	var args []any
	for word := range strings.FieldsSeq(regexp.MustCompile("ACL SETUSER [^`]*").FindString(string(manual))) {
		args = append(args, word)
	}
	rdb := server.Client(t)
	testenv.OK(t, rdb.Do(t.Context(), args...).Err())
	t.Cleanup(func() { wantNothingDenied(t, rdb) })
}

func wantNothingDenied(t *testing.T, rdb *redis.Client) {
	denials, err := rdb.ACLLog(context.Background(), 100).Result()
	testenv.OK(t, err)
	for _, denial := range denials {
		if !strings.HasPrefix(denial.Object, "client") { // go-redis introduces itself, and carries on if it may not
			t.Errorf("the documented user was denied the %s %s", denial.Reason, denial.Object)
		}
	}
}

func TestConformanceWithTheDocumentedPermissions(t *testing.T) {
	server := redistest.Start(t)
	addDocumentedUser(t, server)
	conformWith(t, server, redis.Options{Addr: server.Addr, Username: "dlock", Password: "PASSWORD"})
}

func TestConformanceUnderSentinelWithAReplicasAcknowledgement(t *testing.T) {
	sentinel := redistest.StartSentinel(t, time.Minute)
	// A waiter with a TTL of a second loses its place to one WAIT that times out.
	conform(t, drivertest.Config{ShortTTL: 4 * transport.ReplicaTimeout}, []*redistest.Server{sentinel.Primary}, func(t *testing.T, prefix string) (driver.Backend, error) {
		return New(sentinel.Client(t), &Config{Prefix: prefix, Replicas: 1})
	})
}

func TestConformanceOnCluster(t *testing.T) {
	cluster := redistest.StartCluster(t, 4*time.Second)
	for _, server := range slices.Concat(cluster.Primaries, cluster.Replicas) {
		addDocumentedUser(t, server)
	}
	conform(t, drivertest.Config{}, cluster.Primaries, func(t *testing.T, prefix string) (driver.Backend, error) {
		rdb := redis.NewClusterClient(&redis.ClusterOptions{Addrs: cluster.Addrs(), Username: "dlock", Password: "PASSWORD"})
		t.Cleanup(func() { testenv.OK(t, rdb.Close()) })
		return New(rdb, &Config{Prefix: prefix})
	})
}

func TestConformanceOnRedlock(t *testing.T) {
	servers := []*redistest.Server{redistest.Start(t), redistest.Start(t), redistest.Start(t)}
	conform(t, drivertest.Config{NoQueue: true, NoSemaphores: true}, servers, func(t *testing.T, prefix string) (driver.Backend, error) {
		b, err := NewRedlock([]redis.UniversalClient{servers[0].Client(t), servers[1].Client(t), servers[2].Client(t)}, &Config{Prefix: prefix})
		if err == nil {
			patient(b)
		}
		return b, err
	})
}
