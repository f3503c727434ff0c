//go:build record

// This file writes the fixtures of a new format, and needs pg_dump and mariadb-dump:
//
//	go test -C release -tags record -run TestRecord -format 2

package release

import (
	"context"
	"flag"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/redis/go-redis/v9"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/guard/cronlock"
	"github.com/go-dlock/dlock/guard/idempotency"
	"github.com/go-dlock/dlock/guard/ratelimit"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
	"github.com/go-dlock/dlock/internal/testenv/redistest"
	"github.com/go-dlock/dlock/internal/testenv/sqltest"
	"github.com/go-dlock/dlock/internal/testenv/zktest"
)

var format = flag.String("format", "", "the name of the new directory of fixtures")

func TestRecord(t *testing.T) {
	dir, program := filepath.Join(root, "release/testdata/formats", *format), buildCommand(t)
	testenv.OK(t, os.Mkdir(dir, 0o700)) // which fails rather than change one that exists
	settings := regexp.MustCompile(`(?m)^( *)# ([a-z_]+:( .*)?)$`).ReplaceAllString(read(t, root, "configs/dlock.yaml"), "$1$2")
	write(t, regexp.MustCompile(`(?m)^ *(#.*)?\n`).ReplaceAllString(settings, ""), dir, "dlock.yaml")
	recordRedis(t, dir)
	recordZooKeeper(t, dir)
	sqltest.Each(t, func(t *testing.T, server *sqltest.Server) { recordShop(t, dir, program, server.NewDatabase(t)) })
}

func quotedLine(words ...string) string { return strings.Trim(fmt.Sprintf("%q", words), "[]") + "\n" }

func takeLocks(t *testing.T, url string) *dlock.Client {
	client := connect(t, url, dlock.Config{Identity: "old", TTL: forAges})
	locktest.Take(t, client.Mutex("mutex", dlock.WithLabels(map[string]string{"note": ", 锁"})))
	locktest.Wait(locktest.Take(t, client.Mutex("outer {a}/b")).Context(t.Context()), client.Mutex("mutex"))
	testenv.Await(t, "it waits", func() bool { return len(locktest.Inspect(t, client, "mutex").Waiters) == 1 })
	for _, locker := range []*dlock.Locker{client.RWMutex("readers").Reader(), client.RWMutex("readers").Reader(), client.Semaphore("semaphore", 2), client.Mutex("revoked")} {
		locktest.Take(t, locker)
	}
	locktest.Revoke(t, client, "revoked")
	return client
}

func recordRedis(t *testing.T, dir string) {
	server := redistest.Start(t)
	rdb, client := server.Client(t), takeLocks(t, server.URL())
	store, err := idempotency.NewRedis(rdb, &idempotency.Config{Retention: forAges})
	testenv.OK(t, err)
	_, _, err = store.Do(t.Context(), request, func(context.Context) ([]byte, error) { return []byte("result \xff"), nil })
	testenv.OK(t, err)
	jobs, err := cronlock.NewRedis(client, rdb, &cronlock.Config{Retention: forAges})
	testenv.OK(t, err)
	_, err = jobs.Run(t.Context(), "job", scheduled, func(context.Context) error { return nil })
	testenv.OK(t, err)
	limiter, err := ratelimit.NewRedis(rdb, yearlyLimit)
	testenv.OK(t, err)
	_, err = limiter.Allow(t.Context(), "caller", yearlyLimit.Burst)
	testenv.OK(t, err)
	write(t, dumpRedis(t, rdb), dir, "library.redis")
}

// dumpRedis returns the commands that make its keys again.
func dumpRedis(t *testing.T, rdb *redis.Client) (text string) {
	ctx := t.Context()
	for _, key := range slices.Sorted(slices.Values(rdb.Keys(ctx, "*").Val())) {
		switch kind := rdb.Type(ctx, key).Val(); kind {
		case "string":
			text += quotedLine("SET", key, rdb.Get(ctx, key).Val())
		case "hash":
			for field, value := range rdb.HGetAll(ctx, key).Val() {
				text += quotedLine("HSET", key, field, value)
			}
		case "zset":
			for _, z := range rdb.ZRangeWithScores(ctx, key, 0, -1).Val() {
				text += quotedLine("ZADD", key, strconv.FormatFloat(z.Score, 'f', -1, 64), fmt.Sprint(z.Member))
			}
		case "stream":
			for _, m := range rdb.XRange(ctx, key, "-", "+").Val() {
				for field, value := range m.Values {
					text += quotedLine("XADD", key, m.ID, field, fmt.Sprint(value))
				}
			}
			for _, group := range rdb.XInfoGroups(ctx, key).Val() {
				text += quotedLine("XGROUP", "CREATE", key, group.Name, group.LastDeliveredID)
			}
		default:
			t.Fatalf("%s is a %s", key, kind)
		}
		if left := rdb.PTTL(ctx, key).Val(); left > 0 {
			text += quotedLine("PEXPIRE", key, fmt.Sprint(left.Milliseconds()))
		}
	}
	return text
}

func recordZooKeeper(t *testing.T, dir string) {
	server := zktest.Start(t)
	takeLocks(t, "zk://"+server.Addr)
	write(t, dumpNode(t, connectZooKeeper(t, server), "/dlock"), dir, "library.zookeeper")
}

// dumpNode gives the path, data and version of a node, and then its children in the order of their sequence.
func dumpNode(t *testing.T, conn *zk.Conn, path string) string {
	data, stat, err := conn.Get(path)
	testenv.OK(t, err)
	children, _, err := conn.Children(path)
	testenv.OK(t, err)
	sequence := func(name string) string { return name[strings.LastIndex(name, "-")+1:] }
	slices.SortFunc(children, func(a, b string) int { return strings.Compare(sequence(a), sequence(b)) })
	nodes := []string{quotedLine(path, string(data), fmt.Sprint(stat.Version))}
	for _, child := range children {
		nodes = append(nodes, dumpNode(t, conn, path+"/"+child))
	}
	return strings.Join(nodes, "")
}

func recordShop(t *testing.T, dir, program, source string) {
	kind, server := filepath.Base(t.Name()), redistest.Start(t)
	start := func(strategy string) caller {
		return serve(t, program, t.TempDir(), "--db", source, "--backend", server.URL(), "--strategy", strategy, "--queue-rate", "off")
	}
	shop := start("striped")
	token := strings.TrimPrefix(shop.headers.Get("Authorization"), "Bearer ")
	shop.want(http.StatusCreated, "POST /api/v1/tokens", `{"name":"安妮","role":"viewer"}`)
	shop.want(http.StatusOK, "PATCH /api/v1/settings", `{"unpaid_order_minutes":0,"history_days":36500,"audit_days":36500}`)
	shop.want(http.StatusOK, "PUT /api/v1/products/tea", `{"name":"乌龙茶 🍵","stock":100}`)
	keyed := shop.with("Idempotency-Key", "fixture")
	keyed.want(http.StatusOK, "PATCH /api/v1/products/tea", `{"add_stock":-1}`)
	_, placed, _ := keyed.send("POST /api/v1/orders", orderOf(3))
	shop.want(http.StatusOK, "POST "+placed.Get("Location")+"/pay", "")
	shop.want(http.StatusOK, "POST "+placed.Get("Location")+"/ship", "")
	shop.want(http.StatusOK, "GET /api/v1/products/tea", "")
	shop.want(http.StatusAccepted, "POST /api/v1/jobs/prune/runs", "")
	testenv.Await(t, "the job has run", func() bool {
		return strings.Contains(shop.want(http.StatusOK, "GET /api/v1/jobs/prune/runs", ""), "succeeded")
	})
	_, signedIn, _ := shop.send("POST /session", `{"token":"`+token+`"}`)
	write(t, quotedLine(token, strings.Split(signedIn.Get("Set-Cookie"), ";")[0]), dir, kind+".secrets")

	worker := locktest.Take(t, connect(t, server.URL(), dlock.Config{}).Mutex("queue:worker"))
	queueing := start("queue").as(token)
	queueing.want(http.StatusAccepted, "POST /api/v1/orders", orderOf(4))
	for _, instance := range []caller{shop, queueing} {
		instance.server.Signal(t, os.Interrupt)
		instance.server.ExitCode(t)
	}
	testenv.OK(t, worker.Unlock())
	db := sqltest.Open(t, source)
	_, err := db.ExecContext(t.Context(), fmt.Sprint("UPDATE dlock_sessions SET expires_at = ", time.Now().Add(forAges).UnixMilli(), " WHERE kind = 'cookie'"))
	testenv.OK(t, err)
	testenv.OK(t, db.Close())
	write(t, dumpRedis(t, server.Client(t)), dir, kind+".redis")
	dumpDatabase(t, dir, kind, source)
}

var notAStatement = regexp.MustCompile(`(?m)^(--.*|\\.*|/\*M!.*|SET (transaction_timeout|.*character_set_client).*)?\n`)

func dumpDatabase(t *testing.T, dir, kind, source string) {
	var dump string
	switch address, _ := url.Parse(source); kind {
	case "SQLite":
		write(t, read(t, source), dir, "SQLite.db")
		return
	case "PostgreSQL":
		dump = run(t, dir, nil, testenv.Locate(t, "pg_dump", "/usr/lib/postgresql/*/bin"), "--inserts", "--no-owner", source)
	default:
		dump = "SET FOREIGN_KEY_CHECKS = 0;\n" + run(t, dir, nil, "mariadb-dump", "--no-defaults", "--compact", "--skip-extended-insert",
			"-u", "root", "-h", address.Hostname(), "-P", address.Port(), address.Path[1:])
	}
	write(t, notAStatement.ReplaceAllString(dump, ""), dir, kind+".sql")
}
