package cli

import (
	"fmt"
	"strings"
	"time"
)

// A redisPool leaves go-redis its own default wherever it is 0.
type redisPool struct {
	size, maxIdle, minIdle                                           int
	dialTimeout, readTimeout, writeTimeout, waitTimeout, idleTimeout time.Duration
}

// applyTo adds the pool's options to the URL of any kind of Redis, but for those
// that it has already.
func (p redisPool) applyTo(url string) string {
	if scheme := strings.ToLower(url); !strings.HasPrefix(scheme, "red") && !strings.HasPrefix(scheme, "unix:") {
		return url
	}
	for name, n := range map[string]int{"pool_size": p.size, "max_idle_conns": p.maxIdle, "min_idle_conns": p.minIdle} {
		url = withOption(url, name, n)
	}
	for name, d := range map[string]time.Duration{
		"dial_timeout": p.dialTimeout, "read_timeout": p.readTimeout, "write_timeout": p.writeTimeout,
		"pool_timeout": p.waitTimeout, "conn_max_idle_time": p.idleTimeout,
	} {
		url = withOption(url, name, d)
	}
	return url
}

func withOption[T int | time.Duration](url, name string, value T) string {
	_, query, hasQuery := strings.Cut(url, "?")
	switch {
	case value == 0 || strings.Contains("&"+query, "&"+name+"="):
		return url
	case hasQuery:
		return fmt.Sprintf("%s&%s=%v", url, name, value)
	default:
		return fmt.Sprintf("%s?%s=%v", url, name, value)
	}
}
