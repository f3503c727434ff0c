package dlockurl

import (
	"crypto/tls"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/driver/dlockzk"
)

func openZooKeeper(l *location) (driver.Backend, error) {
	cfg := &dlockzk.Config{Root: strings.TrimSuffix(l.Path, "/"), Username: l.User.Username()}
	cfg.Password, _ = l.User.Password()
	if err := take(l, "session_timeout", "10s", &cfg.SessionTimeout, time.ParseDuration); err != nil {
		return nil, err
	}
	if l.Scheme == "zks" {
		cfg.TLS = new(tls.Config)
		if err := take(l, "skip_verify", "true", &cfg.TLS.InsecureSkipVerify, strconv.ParseBool); err != nil {
			return nil, err
		}
	}
	for name := range l.options {
		return nil, fmt.Errorf("zk:// has no option %q, only session_timeout, and skip_verify under zks://", name)
	}
	backend, err := dlockzk.New(l.hosts, cfg)
	if err != nil {
		return nil, err
	}
	return backend, nil
}
