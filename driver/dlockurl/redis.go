package dlockurl

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/driver/dlockredis"
)

var redisClients = map[string]func(*location) (redis.UniversalClient, error){
	"redis": singleClient, "rediss": singleClient, "unix": singleClient,
	"redis+sentinel": sentinelClient, "rediss+sentinel": sentinelClient,
	"redis+cluster": clusterClient, "rediss+cluster": clusterClient,
}

func openRedis(l *location, connect func(*location) (redis.UniversalClient, error)) (driver.Backend, error) {
	cfg, err := redisConfig(l)
	if err != nil {
		return nil, err
	}
	rdb, err := connect(l)
	if err != nil {
		return nil, err
	}
	backend, err := dlockredis.New(rdb, cfg)
	if err != nil {
		return nil, errors.Join(err, rdb.Close())
	}
	return &ownedRedis{backend, rdb}, nil
}

func openRedlock(l *location) (driver.Backend, error) {
	cfg, err := redisConfig(l)
	if err != nil {
		return nil, err
	}
	var nodes clients
	for _, host := range l.hosts {
		rdb, err := clientOf(l, host)
		if err != nil {
			return nil, errors.Join(err, nodes.close())
		}
		nodes = append(nodes, rdb)
	}
	backend, err := dlockredis.NewRedlock(nodes, cfg)
	if err != nil {
		return nil, errors.Join(err, nodes.close())
	}
	return &ownedRedlock{backend, nodes}, nil
}

func redisConfig(l *location) (*dlockredis.Config, error) {
	cfg := &dlockredis.Config{Prefix: l.options.Get("prefix"), Endpoint: dlockredis.Endpoint(l.options.Get("endpoint"))}
	cfg.NoPrefix = l.options.Has("prefix") && cfg.Prefix == ""
	l.options.Del("prefix")
	for name, value := range map[string]string{"pool_size": l.options.Get("pool_size"), "database": cmp.Or(l.options.Get("db"), strings.Trim(l.Path, "/"))} {
		if n, err := strconv.Atoi(value); err == nil && n < 0 { // go-redis 9.7 would panic, or ignore it
			return nil, fmt.Errorf("the %s is negative", name)
		}
	}
	l.options.Del("endpoint")
	if base, _, _ := strings.Cut(l.Scheme, "+"); base == "rediss" || base == "redlocks" { // go-redis 9.7 does not know the option
		if err := take(l, "skip_verify", "true", &l.skipVerify, strconv.ParseBool); err != nil {
			return nil, err
		}
	}
	return cfg, cmp.Or(
		take(l, "replicas", "1", &cfg.Replicas, strconv.Atoi),
		take(l, "restart_grace", "30s", &cfg.RestartGrace, time.ParseDuration))
}

// redisURL returns the location as go-redis's parsers take it.
func (l *location) redisURL(defaultPort string, hosts ...string) string {
	u, options := l.URL, url.Values{}
	switch base, _, _ := strings.Cut(l.Scheme, "+"); base {
	case "redlock":
		u.Scheme = "redis"
	case "redlocks":
		u.Scheme = "rediss"
	default:
		u.Scheme = base
	}
	for i, host := range hosts {
		if i == 0 {
			u.Host = withPort(host, defaultPort)
		} else {
			options.Add("addr", withPort(host, defaultPort))
		}
	}
	u.RawQuery = strings.TrimSuffix(l.options.Encode()+"&"+options.Encode(), "&")
	return u.String()
}

func withPort(host, defaultPort string) string {
	if parsed := (url.URL{Host: host}); parsed.Port() == "" && host != "" {
		return net.JoinHostPort(parsed.Hostname(), defaultPort)
	}
	return host
}

// setOption sets a field of go-redis's options, if the application's version has it and it is unset.
func setOption[Options any](opts *Options, name string, value reflect.Value) {
	if field := reflect.ValueOf(opts).Elem().FieldByName(name); field.IsValid() && field.Type() == value.Type() && field.IsZero() {
		field.Set(value)
	}
}

// dialOnce leaves the retries to the backend.
func dialOnce[Options any](opts *Options) *Options {
	setOption(opts, "DialerRetries", reflect.ValueOf(1))
	return opts
}

func singleClient(l *location) (redis.UniversalClient, error) {
	switch {
	case len(l.hosts) > 1:
		return nil, errors.New("several hosts need redis+sentinel://, redis+cluster:// or redlock://")
	case l.Scheme == "unix" && l.hosts[0] != "":
		return nil, errors.New("a socket's URL is unix:///path/to/socket")
	}
	return clientOf(l, l.hosts[0])
}

func clientOf(l *location, host string) (redis.UniversalClient, error) {
	opts, err := redis.ParseURL(l.redisURL("6379", host))
	if err != nil {
		return nil, err
	}
	l.configureTLS(opts.TLSConfig, false)
	return redis.NewClient(dialOnce(opts)), nil
}

func clusterClient(l *location) (redis.UniversalClient, error) {
	if db := strings.Trim(l.Path, "/"); db != "" && db != "0" {
		return nil, errors.New("a Cluster has only database 0")
	}
	opts, err := redis.ParseClusterURL(l.redisURL("6379", l.hosts...))
	if err != nil {
		return nil, err
	}
	l.configureTLS(opts.TLSConfig, len(l.hosts) > 1) // one host is the name of a managed service, whose nodes share a certificate
	return redis.NewClusterClient(dialOnce(opts)), nil
}

// configureTLS completes cfg, if there is one. With eachHost, each server's
// certificate is checked against its own name, and not the first host's.
func (l *location) configureTLS(cfg *tls.Config, eachHost bool) {
	if cfg == nil {
		return
	}
	cfg.InsecureSkipVerify = l.skipVerify
	if eachHost {
		cfg.ServerName = ""
	}
}

// ownedRedis is a backend that closes its go-redis client too.
type ownedRedis struct {
	*dlockredis.Backend
	rdb redis.UniversalClient
}

func (o *ownedRedis) Close() error { return errors.Join(o.Backend.Close(), o.rdb.Close()) }

type ownedRedlock struct {
	*dlockredis.Redlock
	nodes clients
}

func (o *ownedRedlock) Close() error { return errors.Join(o.Redlock.Close(), o.nodes.close()) }

type clients []redis.UniversalClient

func (cs clients) close() (err error) {
	for _, c := range cs {
		err = errors.Join(err, c.Close())
	}
	return err
}
