package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/go-dlock/dlock/cmd/dlock/internal/admin"
	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/strategy"
	"github.com/go-dlock/dlock/cmd/dlock/internal/sqlurl"
)

// settings are those of "dlock serve". Each has a key in the file, and a variable
// and a flag that are named after it: redis_pool.size, DLOCK_REDIS_POOL_SIZE and --redis-pool-size.
type settings struct {
	admin.Config
	stores              storeFlags
	logFormat, logLevel string
	pool                redisPool

	file  string
	table []setting
	used  []string // the keys that the command uses; nil for all
}

type setting struct {
	key   string
	value pflag.Value
	usage string // empty for a secret, which has no flag since others could read it
}

func (s setting) flag() string { return strings.NewReplacer(".", "-", "_", "-").Replace(s.key) }

func (s setting) variable() string {
	return "DLOCK_" + strings.ToUpper(strings.ReplaceAll(s.key, ".", "_"))
}

func newSettings() *settings {
	s := &settings{Config: admin.DefaultConfig(), logFormat: "text", logLevel: "info"}
	const maxConnections = 100_000
	ms, http, shop, pool := time.Millisecond, &s.HTTP, &s.Shop, &s.pool
	s.table = []setting{
		{"listen", required(&http.Listen), "`address` to listen on"},
		{"backend", text(&s.stores.backend), "`URL` of the lock store, such as redis://host:6379 (default $DLOCK_BACKEND)"},
		{"redis", text(&s.stores.redis), "`URL` of a Redis for the queue, cache, responses and rate limits (default the backend, if it is one)"},
		{"db", required(&s.Database.Source), "SQLite file, or postgres:// or mysql:// `URL`, also from $DLOCK_DB; by default the backend, if that is a database"},
		{"ttl", durationOf(&s.TTL, 100*ms), "the longest that a dead instance blocks others"},
		{"admin_token", text(&s.AdminToken), ""},
		{"sign_in_link", onOrOff(&s.SignInLink), "print a link at the start that signs in to the console once"},
		{"demo", toggle(&s.Demo), "add sample products, some contention, and a flash-sale page"},

		{"shop", onOrOff(&s.HasShop), "off leaves only the routes for locks, leases and access"},
		{"strategy", oneOf(&shop.Strategy, strategy.Names...), "how stock is deducted: " + strings.Join(strategy.Names, ", ")},
		{"stripes", number(&shop.Stripes, 1, 64), "how many locks the striped strategy gives a product"},
		{"order_wait", durationOf(&shop.OrderWait, ms), "how long an order may contend with others"},
		{"rate_limit", rate(&shop.OrderLimit), "how fast each caller may order, such as 10/s, 100/m or 1000/h"},
		{"burst", number(&shop.OrderLimit.Burst, 1, 1_000_000_000), "how many orders a caller may send at once (default the number in --rate-limit)"},
		{"trusted_proxies", networks(&shop.TrustedProxies), "believe X-Forwarded-For from these addresses or networks"},
		{"queue.capacity", number(&shop.QueueCapacity, 1, 1_000_000), "how many orders the queue holds"},
		{"queue.rate", rate(&shop.QueueLimit), "how fast the queue admits orders from all callers"},
		{"jobs.cancel_unpaid", schedule(&shop.CancelUnpaid), "when to cancel unpaid orders"},
		{"jobs.warm_cache", schedule(&shop.WarmCache), "when to warm the product cache"},
		{"jobs.prune", schedule(&shop.Prune), "when to delete old records"},

		{"leases.max_ttl", durationOf(&s.Leases.TTL, 100*ms), "the longest TTL of a lock over HTTP"},
		{"leases.max_wait", durationOf(&s.Leases.Wait, ms), "the longest wait for one"},
		{"leases.max_waiters", number(&s.Leases.Waiters, 0, 1_000_000), "how many requests may wait for one on this instance"},

		{"redis_pool.size", number(&pool.size, 1, maxConnections), "connections to each Redis server"},
		{"redis_pool.max_idle", number(&pool.maxIdle, 1, maxConnections), "the most of them that may be idle"},
		{"redis_pool.min_idle", number(&pool.minIdle, 0, maxConnections), "the fewest that are kept idle"},
		{"redis_pool.dial_timeout", durationOf(&pool.dialTimeout, ms), "for connecting"},
		{"redis_pool.read_timeout", durationOf(&pool.readTimeout, ms), "for a reply"},
		{"redis_pool.write_timeout", durationOf(&pool.writeTimeout, ms), "for sending a command"},
		{"redis_pool.wait_timeout", durationOf(&pool.waitTimeout, ms), "for a free connection"},
		{"redis_pool.idle_timeout", durationOf(&pool.idleTimeout, ms), "until an idle connection is closed"},
		{"db_pool.size", number(&s.Database.PoolSize, 1, maxConnections), "connections to the database"},
		{"db_pool.timeout", durationOf(&s.Database.Timeout, 100*ms), "for a query or a transaction"},

		{"http.body_limit", number(&http.BodyLimit, 1024, 64<<20), "the most bytes in a request's body"},
		{"http.header_timeout", durationOf(&http.HeaderTimeout, ms), "for reading a request's headers"},
		{"http.read_timeout", durationOf(&http.ReadTimeout, ms), "for reading a whole request"},
		{"http.write_timeout", durationOf(&http.WriteTimeout, ms), "for answering it"},
		{"http.idle_timeout", durationOf(&http.IdleTimeout, ms), "until an idle connection is closed"},
		{"http.shutdown_timeout", durationOf(&http.ShutdownTimeout, ms), "for the requests under way at INT or TERM"},
		{"log.format", oneOf(&s.logFormat, "text", "json"), "text or json"},
		{"log.level", oneOf(&s.logLevel, "debug", "info", "warn", "error"), "debug, info, warn or error"},
	}
	return s
}

// register adds --config, and the flags for keys, or for all if there are none.
func (s *settings) register(flags *pflag.FlagSet, keys ...string) {
	s.used, flags.SortFlags = keys, false
	flags.StringVar(&s.file, "config", "", "YAML `file` of the settings of 'dlock serve' (default $DLOCK_CONFIG)")
	for _, entry := range s.table {
		if entry.usage == "" || !s.uses(entry) {
			continue
		}
		if flag := flags.VarPF(entry.value, entry.flag(), "", entry.usage); flag.DefValue == "0s" {
			flag.DefValue = "" // so that --help shows no default
		} else if entry.value.Type() == toggleKind {
			flag.DefValue, flag.NoOptDefVal = "", "true"
		}
	}
}

func (s *settings) uses(entry setting) bool {
	return s.used == nil || slices.Contains(s.used, entry.key)
}

// load gives each setting its flag, or else its variable, or else its line in the file.
func (s *settings) load(cmd *cobra.Command) error {
	lines, err := s.readFile(cmp.Or(s.file, os.Getenv("DLOCK_CONFIG")))
	if err != nil {
		return err
	}
	_, dbInFile := lines["db"]
	for _, entry := range s.table {
		given, inFile := lines[entry.key]
		if text := os.Getenv(entry.variable()); text != "" {
			given = line{text, entry.variable()}
		} else if !inFile {
			continue
		}
		if cmd.Flags().Changed(entry.flag()) || !s.uses(entry) {
			continue
		}
		if err := entry.value.Set(given.text); err != nil {
			return fmt.Errorf("%s: %w", given.origin, err)
		}
	}
	if !dbInFile && os.Getenv("DLOCK_DB") == "" && !cmd.Flags().Changed("db") && s.Database.Source != "" {
		backend := cmp.Or(s.stores.backend, os.Getenv("DLOCK_BACKEND"), lines["backend"].text)
		s.Database.Source = cmp.Or(sqlurl.OfBackend(backend), s.Database.Source)
	}
	s.Database.Source = sqlurl.Source(s.Database.Source)
	return s.check()
}

// check covers what no setting can be judged on alone.
func (s *settings) check() error {
	switch pool := s.pool; {
	case s.Shop.OrderLimit.Burst > 0 && s.Shop.OrderLimit.Rate == 0:
		return errors.New("--burst needs --rate-limit")
	case pool.size > 0 && max(pool.minIdle, pool.maxIdle) > pool.size:
		return errors.New("redis_pool.min_idle and max_idle must not exceed its size")
	case pool.maxIdle > 0 && pool.minIdle > pool.maxIdle:
		return errors.New("redis_pool.min_idle must not exceed its max_idle")
	}
	return nil
}

func (s *settings) logger(out io.Writer) *slog.Logger {
	var level slog.Level
	_ = level.UnmarshalText([]byte(s.logLevel)) // it is one of slog's
	opts := &slog.HandlerOptions{Level: level}
	if s.logFormat == "json" {
		return slog.New(slog.NewJSONHandler(out, opts))
	}
	return slog.New(slog.NewTextHandler(out, opts))
}
