// Package dlockurl opens a backend from a URL, for programs that leave the
// choice to their configuration.
//
//	mem://
//	redis://[user:password@]host[:port][/db]
//	unix://[user:password@]/path/to/socket
//	redis+sentinel://[user:password@]h1:port,h2:port[/db]?master_name=name
//	redis+cluster://[user:password@]h1:port,h2:port
//	redlock://[user:password@]h1:port,h2:port,h3:port[/db]
//	zk://[user:password@]h1:port,h2:port[/root][?session_timeout=10s]
//	postgres://[user:password@]host[:port]/database
//	mysql://[user:password@]host[:port]/database
//	sqlite:///path/to/file
//
// For TLS the schemes are rediss, rediss+sentinel, rediss+cluster, redlocks and zks.
//
// The Redis forms take go-redis's own options, such as pool_size, and prefix
// ("prefix=" means none), replicas, restart_grace and endpoint, which set the
// fields of [dlockredis.Config]. As in go-redis, a Sentinel URL's user and password are
// for the sentinels, and the options username and password are for Redis.
//
// The SQL forms use the driver that the program has imported, and take its
// options, as well as pool_size and create_tables=false.
package dlockurl

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/driver/dlockmem"
	"github.com/go-dlock/dlock/internal/sqlcall"
)

const forms = "use mem://, redis://host:port, rediss://, unix://, redis+sentinel://, redis+cluster://, redlock://, zk://, postgres://, mysql:// or sqlite:///path"

var errMalformed = errors.New("the backend URL is malformed; " + forms + ", and percent-encode the password")

// Open returns the backend that rawURL names. It connects on first use, and
// closing it closes its connections. No error shows a password.
func Open(ctx context.Context, rawURL string) (driver.Backend, error) {
	if err := ctx.Err(); err != nil {
		return nil, fmt.Errorf("dlockurl: %w", err)
	}
	return open(rawURL, (*location).backend)
}

// OpenRedis returns a client of the Redis that rawURL names, for the guards,
// whose records do not live in a backend. The caller closes it. Give them the
// namespace too: it is the URL's prefix, unless that is the default.
//
// The URL of any other backend, Redlock among them, is [errors.ErrUnsupported].
func OpenRedis(rawURL string) (rdb redis.UniversalClient, namespace string, err error) {
	rdb, err = open(rawURL, func(l *location) (redis.UniversalClient, error) {
		connect := redisClients[l.Scheme]
		if connect == nil {
			return nil, errNotRedis
		}
		cfg, err := redisConfig(l)
		if err != nil {
			return nil, err
		}
		if cfg.Prefix != "lock:" {
			namespace = cfg.Prefix
		}
		return connect(l)
	})
	return rdb, namespace, err
}

var errNotRedis = fmt.Errorf("dlockurl: %w: use redis://host:port, rediss://, unix://, redis+sentinel:// or redis+cluster://", errors.ErrUnsupported)

// open calls connect, and keeps the password out of its errors.
func open[T any](rawURL string, connect func(*location) (T, error)) (none T, err error) {
	l, err := parse(strings.TrimSpace(rawURL)) // secrets read from files end in a newline
	if err != nil {
		return none, fmt.Errorf("dlockurl: %w: %w", driver.ErrInvalid, err)
	}
	hasPassword := l.options.Has("password")
	opened, err := connect(l)
	switch {
	case err == nil || errors.Is(err, errNotRedis) || errors.Is(err, errNotSQL):
		return opened, err
	case l.mayQuotePassword:
		return none, fmt.Errorf("dlockurl: %w: %w", driver.ErrInvalid, errMalformed)
	case hasPassword && strings.Contains(err.Error(), "unexpected option"): // perhaps what follows an "&" in it
		return none, fmt.Errorf("dlockurl: %w: the backend URL has an unknown option; check their names, and percent-encode the password", driver.ErrInvalid)
	case errors.Is(err, driver.ErrInvalid):
		return none, err
	default:
		return none, fmt.Errorf("dlockurl: %w: %w", driver.ErrInvalid, err)
	}
}

// A location is a URL that may have several hosts.
type location struct {
	url.URL    // with no host
	hosts      []string
	options    url.Values
	skipVerify bool

	// An unescaped "/" or "?" in a password ends the hosts early, and leaves the
	// rest of the password, up to its "@", where errors would quote it.
	mayQuotePassword bool
}

// parse quotes nothing in its errors: any part of a malformed URL may be the password.
func parse(rawURL string) (*location, error) {
	scheme, rest, found := strings.Cut(rawURL, "://")
	end := strings.IndexAny(rest+"/", "/?")
	start := strings.LastIndex(rest[:end], "@") + 1
	u, err := url.Parse(scheme + "://" + rest[:start] + rest[end:])
	if !found || err != nil || !strings.EqualFold(u.Scheme, scheme) || strings.Contains(rawURL, "#") {
		return nil, errMalformed
	}
	l := &location{URL: *u, mayQuotePassword: strings.Contains(rest[end:], "@")}
	l.options, err = url.ParseQuery(u.RawQuery)
	if err != nil || (strings.HasPrefix(u.Scheme, "zk") && l.mayQuotePassword) {
		return nil, errMalformed
	}
	for host := range strings.SplitSeq(rest[start:end], ",") {
		l.hosts = append(l.hosts, strings.TrimSpace(host))
		if _, err := url.Parse("//" + strings.TrimSpace(host)); err != nil {
			return nil, errMalformed
		}
	}
	if len(l.hosts) > 1 && slices.Contains(l.hosts, "") {
		return nil, errors.New("the backend URL has an empty entry among its hosts")
	}
	return l, nil
}

func (l *location) backend() (driver.Backend, error) {
	if connect := redisClients[l.Scheme]; connect != nil {
		return openRedis(l, connect)
	}
	if sqlcall.DialectNamed(l.Scheme) != "" {
		return openSQL(l)
	}
	switch l.Scheme {
	case "mem":
		if l.hosts[0] != "" || l.User != nil || l.Path != "" || len(l.options) > 0 {
			return nil, errors.New("mem:// takes no address and no options")
		}
		return dlockmem.New(), nil
	case "redlock", "redlocks":
		return openRedlock(l)
	case "zk", "zks":
		return openZooKeeper(l)
	default:
		return nil, fmt.Errorf("unknown scheme %q; %s", l.Scheme, forms)
	}
}

// take removes one of our own options and parses it into target, if it is there.
func take[T any](l *location, name, example string, target *T, parse func(string) (T, error)) (err error) {
	if !l.options.Has(name) {
		return nil
	}
	text := l.options.Get(name)
	l.options.Del(name)
	*target, err = parse(text)
	if err != nil {
		return fmt.Errorf("%s=%.40q is not a value such as %s", name, text, example)
	}
	return nil
}
