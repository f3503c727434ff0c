// Package dlockurl opens a backend from a URL, for programs that leave the
// choice to their configuration.
//
//	mem://
//	redis://[user:password@]host[:port][/db][?options]
//	rediss://…                                             (TLS)
//	unix://[user:password@]/path/to/socket[?db=0&options]
//
// The options are go-redis's own, such as pool_size and min_idle_conns, and
// prefix, which sets [dlockredis.Config.Prefix]; "prefix=" means none.
package dlockurl

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/driver/dlockmem"
	"github.com/go-dlock/dlock/driver/dlockredis"
)

const forms = "use mem://, redis://host:port, rediss://host:port or unix:///path"

// errMalformed quotes nothing: in a malformed URL any part may be the password.
var errMalformed = invalid("the backend URL is malformed; " + forms + ", and percent-encode the password")

// Open returns the backend that rawURL names. It connects on first use, and
// closing it closes its connections. No error shows a password.
func Open(ctx context.Context, rawURL string) (driver.Backend, error) {
	if err := ctx.Err(); err != nil {
		return nil, fmt.Errorf("dlockurl: %w", err)
	}
	rawURL = strings.TrimSpace(rawURL) // secrets read from files end in a newline
	u, err := url.Parse(rawURL)
	if err != nil || !strings.HasPrefix(rawURL[len(u.Scheme):], "://") || strings.Contains(rawURL, "#") {
		return nil, errMalformed
	}
	switch u.Scheme {
	case "mem":
		if u.String() != "mem:" {
			return nil, invalid("mem:// takes no address and no options")
		}
		return dlockmem.New(), nil
	case "redis", "rediss", "unix":
		return openRedis(u)
	default:
		return nil, invalid(fmt.Sprintf("unknown scheme %q; %s", u.Scheme, forms))
	}
}

func openRedis(u *url.URL) (driver.Backend, error) {
	query, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return nil, errMalformed
	}
	// An unescaped "/" or "?" in a password ends the address early, and leaves
	// the rest of the password, up to its "@", where errors would quote it.
	mayQuotePassword := strings.Contains(u.Path+u.RawQuery, "@")
	if strings.Contains(u.Host, ",") || (u.Scheme == "unix" && u.Host != "") {
		return nil, errMalformed
	}
	cfg := &dlockredis.Config{Prefix: query.Get("prefix")}
	cfg.NoPrefix = query.Has("prefix") && cfg.Prefix == ""
	query.Del("prefix")
	u.RawQuery = query.Encode()

	opts, err := redis.ParseURL(u.String())
	if err != nil {
		if mayQuotePassword {
			return nil, errMalformed
		}
		return nil, invalid(err.Error())
	}
	opts.DialerRetries = 1 // the backend does its own
	rdb := redis.NewClient(opts)
	backend, err := dlockredis.New(rdb, cfg)
	if err != nil {
		return nil, errors.Join(err, rdb.Close())
	}
	return &ownedRedis{backend, rdb}, nil
}

// ownedRedis is a backend that closes its go-redis client too.
type ownedRedis struct {
	*dlockredis.Backend
	rdb *redis.Client
}

func (o *ownedRedis) Close() error {
	return errors.Join(o.Backend.Close(), o.rdb.Close())
}

func invalid(reason string) error {
	return fmt.Errorf("dlockurl: %w: %s", driver.ErrInvalid, reason)
}
