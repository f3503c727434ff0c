package admin

import (
	"database/sql"
	"io"
	"log/slog"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/cmd/dlock/internal/database"
	"github.com/go-dlock/dlock/cmd/dlock/internal/demoapps"
	"github.com/go-dlock/dlock/cmd/dlock/internal/leases"
	"github.com/go-dlock/dlock/cmd/dlock/internal/shop"
	"github.com/go-dlock/dlock/guard/ratelimit"
)

// Config holds the service's settings. configs/dlock.yaml explains each.
type Config struct {
	HTTP       HTTPConfig
	Database   database.Config
	AdminToken string
	TTL        time.Duration
	SignInLink bool
	Demo       bool
	Leases     leases.Limits
	HasShop    bool
	Shop       ShopConfig
}

// HTTPConfig holds the server's settings.
type HTTPConfig struct {
	Listen    string
	BodyLimit int

	HeaderTimeout, ReadTimeout, WriteTimeout, IdleTimeout, ShutdownTimeout time.Duration
}

// ShopConfig holds the shop's settings.
type ShopConfig struct {
	Strategy  string
	Stripes   int
	OrderWait time.Duration

	OrderLimit     ratelimit.Limit // for each caller; none if its Rate is 0
	TrustedProxies []string

	QueueCapacity int
	QueueLimit    ratelimit.Limit

	CancelUnpaid, WarmCache, Prune shop.Schedule
}

// DefaultConfig returns the settings of a service that is given none.
func DefaultConfig() Config {
	schedule := func(spec string) shop.Schedule {
		s, _ := shop.ParseSchedule(spec) // those below are valid
		return s
	}
	return Config{
		HTTP: HTTPConfig{
			Listen: "127.0.0.1:8080", BodyLimit: 256 << 10, HeaderTimeout: 10 * time.Second, ReadTimeout: 30 * time.Second,
			WriteTimeout: time.Minute, IdleTimeout: 2 * time.Minute, ShutdownTimeout: 25 * time.Second,
		},
		Database:   database.Config{Source: "dlock.db", PoolSize: database.DefaultPoolSize, Timeout: database.DefaultTimeout},
		TTL:        10 * time.Second,
		SignInLink: true,
		Leases:     leases.Limits{TTL: time.Hour, Wait: 5 * time.Minute, Waiters: 10_000},
		HasShop:    true,
		Shop: ShopConfig{
			Strategy: "lock", Stripes: 16, OrderWait: 10 * time.Second,
			OrderLimit:    ratelimit.Limit{Name: "orders"},
			QueueCapacity: 10_000, QueueLimit: ratelimit.Limit{Name: "queue", Rate: 2000, Per: time.Second},
			CancelUnpaid: schedule("* * * * *"), WarmCache: schedule("*/10 * * * *"), Prune: schedule("30 3 * * *"),
		},
	}
}

// A Backend describes where the service's locks are, and its name there.
type Backend struct {
	Scheme   string // of the URL
	Identity string
	Private  bool // its locks exclude no other process
}

// Connections are what the service's caller opens and closes for it.
type Connections struct {
	Locks      *dlock.Client
	Observers  Observers // of those locks
	Backend    Backend
	DemoClient demoapps.NewClient // the service closes these itself

	Redis redis.UniversalClient // nil if there is none

	// Records is where the guards go without a Redis: the backend's database, or nil.
	Records  *sql.DB
	NoCreate bool

	Out io.Writer // takes the address, the link and a new token, which must stay out of the log
	Log *slog.Logger
}
