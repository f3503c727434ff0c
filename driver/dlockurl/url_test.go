package dlockurl_test

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/driver/dlockurl"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
	"github.com/go-dlock/dlock/internal/testenv/redistest"
	"github.com/go-dlock/dlock/internal/testenv/zktest"
)

func open(t *testing.T, url string) *dlock.Client {
	t.Helper()
	backend, err := dlockurl.Open(t.Context(), url)
	testenv.OK(t, err)
	return locktest.NewClient(t, backend, dlock.Config{})
}

func TestOpensMemory(t *testing.T) {
	for _, url := range []string{"mem://", "MEM://", " mem://\r\n"} {
		mutex := open(t, url).Mutex("k")
		locktest.Take(t, mutex)
		locktest.WantBusy(t, mutex)
	}
}

func TestOpensRedis(t *testing.T) {
	socket := filepath.Join(t.TempDir(), "s")
	server := redistest.Start(t, "--unixsocket", socket)
	rdb := server.Client(t)
	testenv.OK(t, rdb.Do(t.Context(), "acl", "setuser", "app", "on", ">p@ss/word", "~*", "&*", "+@all").Err())

	for url, key := range map[string]string{
		server.URL():        "lock:k",
		server.URL() + "\n": "lock:k",
		server.URL() + "/0?pool_size=2&prefix=app:": "app:k",
		server.URL() + "?prefix=":                   "k",
		"redis://app:p%40ss%2Fword@" + server.Addr:  "lock:k",
		"unix://" + socket:                          "lock:k",
	} {
		client := open(t, url)
		lease := locktest.Take(t, client.Mutex("k"))
		testenv.Equal(t, url+" made "+key, rdb.Exists(t.Context(), key).Val(), 1)
		testenv.OK(t, lease.Unlock())
		testenv.OK(t, client.Close())
	}
	testenv.Await(t, "only the test is connected", func() bool {
		return rdb.InfoMap(t.Context(), "clients").Item("Clients", "connected_clients") == "1"
	})
}

func TestOpensTheRedisOfAURLForTheGuards(t *testing.T) {
	server := redistest.Start(t)
	for options, want := range map[string]string{"": "", "?prefix=lock:": "", "/2?prefix=shop:&replicas=1&pool_size=2": "shop:"} {
		rdb, namespace, err := dlockurl.OpenRedis(server.URL() + options)
		testenv.OK(t, err)
		testenv.OK(t, errors.Join(rdb.Ping(t.Context()).Err(), rdb.Close()))
		testenv.Equal(t, "the namespace", namespace, want)
	}
	for url, want := range map[string]error{"mem://": errors.ErrUnsupported, "redlock://a,b,c": errors.ErrUnsupported, "redis://a,b": dlock.ErrInvalid} {
		_, _, err := dlockurl.OpenRedis(url)
		testenv.Is(t, err, want)
	}
}

func TestOpensSentinel(t *testing.T) {
	sentinel := redistest.StartSentinel(t, time.Minute)
	rdb := redistest.Connect(t, &redis.Options{Addr: sentinel.Primary.Addr, DB: 2})
	testenv.OK(t, rdb.Do(t.Context(), "acl", "setuser", "app", "on", ">secret", "~app:*", "~dlock:*", "+@all").Err())
	down, err := testenv.ReservePort()
	testenv.OK(t, err)
	defer down.Free()

	url := "redis+sentinel://" + down.Addr + ", " + sentinel.Addr + "/2?username=app&password=secret&replicas=1&pool_size=2&master_name=" + redistest.MasterName
	locktest.Take(t, open(t, url+"&prefix=app:").Mutex("k"))
	testenv.Equal(t, "locks", rdb.Exists(t.Context(), "app:k").Val(), 1)
	_, err = open(t, url).Mutex("k").TryLock(t.Context())
	testenv.Contains(t, err.Error(), "NOPERM")
}

func TestOpensRedlock(t *testing.T) {
	var hosts []string
	for range 3 {
		hosts = append(hosts, redistest.Start(t, "--requirepass", "p@ss").Addr)
	}
	locktest.Take(t, open(t, "redlock://:p%40ss@"+strings.Join(hosts, ",")+"/1?prefix=&min_idle_conns=1").Mutex("k"))
	for _, host := range hosts {
		rdb := redistest.Connect(t, &redis.Options{Addr: host, Password: "p@ss", DB: 1})
		testenv.Await(t, host+" has the lock", func() bool { return rdb.Exists(t.Context(), "k").Val() == 1 })
	}
}

func TestOpensZooKeeper(t *testing.T) {
	addr := zktest.Start(t).Addr
	lease := locktest.Take(t, open(t, "zk://app:p%40ss@"+addr+"/a/b/?session_timeout=6s").Mutex("k"))
	testenv.Equal(t, "the lease fits the session", time.Until(lease.ValidUntil()) < 4*time.Second, true)
	locktest.WantBusy(t, open(t, "zk://app:p%40ss@"+addr+"/a/b").Mutex("k"))
	locktest.WantFree(t, open(t, "zk://"+addr).Mutex("k"))
}

type redisLog struct{ testenv.Transcript }

func (l *redisLog) Printf(_ context.Context, format string, args ...any) {
	l.Logger().Info(fmt.Sprintf(format, args...))
}

// goRedisLog is where older versions of go-redis say why a sentinel failed.
var goRedisLog redisLog

func init() { redis.SetLogger(&goRedisLog) }

// The servers' certificate is trusted by nobody, so getting as far as it shows that the URL means TLS.
func TestEveryRedisFormSpeaksTLS(t *testing.T) {
	var hosts []string
	for range 3 {
		_, addr, _ := redistest.StartTLS(t)
		hosts = append(hosts, addr)
	}
	all := strings.Join(hosts, ",")
	for _, url := range []string{"rediss://" + hosts[0], "rediss+cluster://" + all, "redlocks://" + all} {
		err := locktest.Wait(t.Context(), open(t, url).Mutex("k")).Err(t)
		testenv.Is(t, err, dlock.ErrUnavailable)
		testenv.Contains(t, err.Error(), "certificate")
	}
	_, err := open(t, "rediss+sentinel://"+all+"?master_name=m").Mutex("k").TryLock(t.Context())
	testenv.Is(t, err, dlock.ErrUnavailable)
	testenv.Contains(t, err.Error()+goRedisLog.String(), "certificate")

	locktest.WantFree(t, open(t, "rediss://"+hosts[0]+"?skip_verify=true").Mutex("k"))
	locktest.WantFree(t, open(t, "redlocks://"+all+"?skip_verify=true").Mutex("k"))
}

func TestBadURLNamesTheCauseAndNoPassword(t *testing.T) {
	for url, cause := range map[string]string{
		"":                                        "malformed",
		"127.0.0.1:6379":                          "malformed",
		"localhost:6379":                          "malformed",
		"user:hunter2@localhost":                  "malformed",
		"mem://somewhere":                         "no address",
		"http://:hunter2@localhost":               `unknown scheme "http"`,
		"redis://:hunter2@localhost?pool_sise=1":  "pool_sise",
		"redis://localhost?pool_size=-1":          "pool_size is negative",
		"redis://localhost/-1":                    "database is negative",
		"redis://:hunter2@localhost/first":        "database",
		"redis://:hunter2@localhost?prefix=dlock": "reserved",
		"redis://:hunter2@a:1,b:2":                "several hosts",
		"redis://:hunter2%@localhost":             "percent-encode",
		"redis://:hunter2/x@localhost":            "percent-encode",
		"redis://:1/hunter2@localhost":            "percent-encode",
		"redis://:1?hunter2@localhost":            "percent-encode",
		"unix://:1/hunter2@/socket":               "percent-encode",
		"redis://:1#hunter2@localhost":            "percent-encode",
		"redis://:hunter2@a?replicas=all":         `replicas="all"`,
		"redis://:hunter2@a?replicas=-1":          "negative",
		"redis://:hunter2@a?restart_grace=30":     "such as 30s",
		"redis+sentinel://:hunter2@a,b":           "master_name",
		"redis+sentinel://a?master_name=m&password=hunter2&replica_only=true": "primary",
		"redis+sentinel://a?master_name=m&password=a&hunter2":                 "percent-encode",
		"redis+sentinel://a?master_name=m&pool_sise=1":                        "pool_sise",
		"redis+cluster://:hunter2@a,b/2":                                      "database 0",
		"redis+cluster://:hunter2@a,,b":                                       "empty entry",
		"redlock://:hunter2@a,b":                                              "from 3",
		"redlock://:hunter2@a,b,a:6379":                                       "servers 1 and 3",
		"zk://":                                                               "address is missing",
		"zk://app:hunter2@a/x/../y":                                           "root",
		"zk://app:hunter2@a?pool_size=1":                                      "pool_size",
		"zk://app:hunter2@a?session_timeout=10":                               "such as 10s",
		"zk://app:1/hunter2@a":                                                "percent-encode",
	} {
		_, err := dlockurl.Open(t.Context(), url)
		testenv.Is(t, err, dlock.ErrInvalid)
		testenv.Contains(t, err.Error(), cause)
		if strings.Contains(err.Error(), "hunter2") {
			t.Errorf("the password is in %q", err)
		}
	}
}

func TestSQLSaysWhichDriverToImport(t *testing.T) {
	for url, driver := range map[string]string{"postgres://u:secret@h/d": "jackc/pgx", "mariadb://h/d": "go-sql-driver/mysql", "sqlite:///tmp/d": "modernc.org/sqlite"} {
		_, err := dlockurl.Open(t.Context(), url)
		testenv.Is(t, err, dlock.ErrInvalid)
		testenv.Contains(t, err.Error(), "import _", driver)
	}
	_, _, err := dlockurl.OpenSQL("redis://h")
	testenv.Is(t, err, errors.ErrUnsupported)
}
