package release

import (
	"context"
	"net/http"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	_ "github.com/go-sql-driver/mysql"
	"github.com/go-zookeeper/zk"
	_ "github.com/jackc/pgx/v5/stdlib"
	"github.com/redis/go-redis/v9"
	_ "modernc.org/sqlite"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/driver/dlockurl"
	"github.com/go-dlock/dlock/guard/cronlock"
	"github.com/go-dlock/dlock/guard/idempotency"
	"github.com/go-dlock/dlock/guard/ratelimit"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
	"github.com/go-dlock/dlock/internal/testenv/redistest"
	"github.com/go-dlock/dlock/internal/testenv/sqltest"
	"github.com/go-dlock/dlock/internal/testenv/zktest"
)

// Each directory of testdata/formats is what one release stored, and never
// changes. record_test.go wrote it, with lifetimes that outlast these tests.
func eachFormat(t *testing.T, test func(t *testing.T, dir string)) {
	dirs, err := filepath.Glob(filepath.Join(root, "release/testdata/formats/*"))
	testenv.OK(t, err)
	testenv.Equal(t, "there are fixtures", len(dirs) > 0, true)
	for _, dir := range dirs {
		t.Run(filepath.Base(dir), func(t *testing.T) { test(t, dir) })
	}
}

const forAges = 100 * 365 * 24 * time.Hour

var (
	yearlyLimit = ratelimit.Limit{Name: "fixture", Rate: 1, Per: 365 * 24 * time.Hour, Burst: 9} // no bucket may take ten years to fill
	request     = idempotency.Request{Key: "fixture", Payload: []byte("payload")}
	scheduled   = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
)

// quotedLines reads a file in which each line is some strings, quoted as in Go.
func quotedLines(t *testing.T, path ...string) (lines [][]string) {
	for line := range strings.Lines(read(t, path...)) {
		var words []string
		for line = strings.TrimSpace(line); line != ""; {
			quoted, err := strconv.QuotedPrefix(line)
			testenv.OK(t, err)
			word, _ := strconv.Unquote(quoted)
			words, line = append(words, word), strings.TrimSpace(line[len(quoted):])
		}
		lines = append(lines, words)
	}
	return lines
}

func restoreRedis(t *testing.T, path ...string) (*redistest.Server, *redis.Client) {
	server := redistest.Start(t)
	rdb := server.Client(t)
	for _, words := range quotedLines(t, path...) {
		args := make([]any, len(words))
		for i, word := range words {
			args[i] = word
		}
		testenv.OK(t, rdb.Do(t.Context(), args...).Err())
	}
	return server, rdb
}

func connect(t *testing.T, url string, cfg dlock.Config) *dlock.Client {
	backend, err := dlockurl.Open(t.Context(), url)
	testenv.OK(t, err)
	return locktest.NewClient(t, backend, cfg)
}

// wantLocks checks the locks that takeLocks made.
func wantLocks(t *testing.T, client *dlock.Client) {
	page, err := client.List(t.Context(), dlock.Query{})
	testenv.OK(t, err)
	var lines []string
	for _, lock := range page.Locks {
		testenv.OK(t, lock.Err)
		words := []string{lock.Key + ":"}
		for i, c := range slices.Concat(lock.Holders, lock.Waiters) {
			if i == len(lock.Holders) {
				words = append(words, "then")
			}
			words = append(words, c.Identity+"/"+c.Mode.String()+c.Labels["note"])
			if c.Nesting != nil {
				words = append(words, "holding", c.Nesting.Holds[0].Key)
			}
			if c.Revoked {
				words = append(words, "revoked")
			}
		}
		lines = append(lines, strings.Join(words, " "))
	}
	testenv.Equal(t, "the locks", strings.Join(lines, "\n"), `mutex: old/exclusive, 锁 then old/exclusive holding outer {a}/b
outer {a}/b: old/exclusive
readers: old/shared old/shared
revoked: old/exclusive revoked
semaphore: old/counted`)

	locktest.WantBusy(t, client.Mutex("mutex"))
	locktest.WantBusy(t, client.Mutex("outer {a}/b"))
	locktest.WantBusy(t, client.Mutex("readers"))
	locktest.Take(t, client.RWMutex("readers").Reader())
	locktest.Take(t, client.Semaphore("semaphore", 2))
	locktest.WantBusy(t, client.Semaphore("semaphore", 2))
}

func TestRedisRecordsOfEveryFormatAreHonoured(t *testing.T) {
	eachFormat(t, func(t *testing.T, dir string) {
		server, rdb := restoreRedis(t, dir, "library.redis")
		client := connect(t, server.URL(), dlock.Config{})
		wantLocks(t, client)

		store, err := idempotency.NewRedis(rdb, nil)
		testenv.OK(t, err)
		result, replayed, err := store.Do(t.Context(), request, func(context.Context) ([]byte, error) { return nil, nil })
		testenv.OK(t, err)
		testenv.Equal(t, "the stored result", replayed && string(result) == "result \xff", true)

		jobs, err := cronlock.NewRedis(client, rdb, &cronlock.Config{Retention: forAges})
		testenv.OK(t, err)
		ran, err := jobs.Run(t.Context(), "job", scheduled, func(context.Context) error { return nil })
		testenv.OK(t, err)
		testenv.Equal(t, "the job ran again", ran, false)

		limiter, err := ratelimit.NewRedis(rdb, yearlyLimit)
		testenv.OK(t, err)
		decision, err := limiter.Allow(t.Context(), "caller", yearlyLimit.Burst)
		testenv.OK(t, err)
		testenv.Equal(t, "the emptied bucket is full", decision.Allowed, false)
	})
}

func TestZooKeeperNodesOfEveryFormatAreHonoured(t *testing.T) {
	eachFormat(t, func(t *testing.T, dir string) {
		server := zktest.Start(t)
		conn := connectZooKeeper(t, server)
		for _, node := range quotedLines(t, dir, "library.zookeeper") {
			path, data, version, flags := node[0], []byte(node[1]), node[2], int32(zk.FlagPersistent)
			if name, _, _ := strings.Cut(filepath.Base(path), "-"); name == "dlock1" { // a claim, whose sequence the server must know
				path, flags = path[:len(path)-10], zk.FlagEphemeralSequential
			}
			path, err := conn.Create(path, data, flags, zk.WorldACL(zk.PermAll))
			testenv.OK(t, err)
			if version != "0" {
				_, err = conn.Set(path, data, -1)
				testenv.OK(t, err)
			}
		}
		wantLocks(t, connect(t, "zk://"+server.Addr, dlock.Config{TTL: 10 * time.Second}))
	})
}

func connectZooKeeper(t *testing.T, server *zktest.Server) *zk.Conn {
	conn, _, err := zk.Connect([]string{server.Addr}, time.Minute, zk.WithLogInfo(false))
	testenv.OK(t, err)
	t.Cleanup(conn.Close)
	return conn
}

func restoreDatabase(t *testing.T, server *sqltest.Server, dir, kind string) (source string) {
	source = server.NewDatabase(t)
	if kind == "SQLite" {
		write(t, read(t, dir, "SQLite.db"), source)
		return source
	}
	db := sqltest.Open(t, source)
	db.SetMaxOpenConns(1) // for the dump's own settings
	defer db.Close()
	for statement := range strings.SplitSeq(strings.TrimSuffix(read(t, dir, kind+".sql"), ";\n"), ";\n") {
		_, err := db.ExecContext(t.Context(), statement)
		testenv.OK(t, err)
	}
	return source
}

func TestShopOfEveryFormatOpensWhole(t *testing.T) {
	program := buildCommand(t)
	eachFormat(t, func(t *testing.T, dir string) {
		sqltest.Each(t, func(t *testing.T, server *sqltest.Server) {
			kind := filepath.Base(t.Name())
			redis, _ := restoreRedis(t, dir, kind+".redis")
			secrets := quotedLines(t, dir, kind+".secrets")[0]
			shop := serve(t, program, t.TempDir(), "--config", filepath.Join(dir, "dlock.yaml"),
				"--db", restoreDatabase(t, server, dir, kind), "--backend", redis.URL(), "--redis", redis.URL()).as(secrets[0])

			testenv.Await(t, "the queued order is settled", func() bool {
				return strings.Contains(shop.want(http.StatusOK, "GET /api/v1/queue", ""), `"waiting":0`)
			})
			for path, parts := range map[string][]string{
				"me":              {`"name":"admin","role":"operator"`},
				"tokens":          {`"name":"安妮","role":"viewer"`},
				"products":        {`{"sku":"tea","name":"乌龙茶 🍵","stock":92}`},
				"products/tea":    {`"name":"乌龙茶 🍵"`},
				"orders":          {`"status":"created"`, `"status":"shipped"`, `"quantity":4`},
				"settings":        {`"unpaid_order_minutes":0`, `"audit_days":36500`},
				"jobs/prune/runs": {`"status":"succeeded"`},
				"audit":           {"token.create", "product.save", "order.shipped", "settings.change"},
			} {
				testenv.Contains(t, shop.want(http.StatusOK, "GET /api/v1/"+path, ""), parts...)
			}
			shop.with("Authorization", "").with("Cookie", secrets[1]).want(http.StatusOK, "GET /api/v1/me", "")

			keyed := shop.with("Idempotency-Key", "fixture")
			keyed.want(http.StatusCreated, "POST /api/v1/orders", orderOf(3))
			testenv.Contains(t, keyed.want(http.StatusOK, "PATCH /api/v1/products/tea", `{"add_stock":-1}`), `"stock":92`)
			shop.want(http.StatusCreated, "POST /api/v1/orders", orderOf(92))
		})
	})
}

func orderOf(quantity int) string {
	return `{"items":[{"sku":"tea","quantity":` + strconv.Itoa(quantity) + `}]}`
}
