package dlockurl

import (
	"cmp"
	"errors"
	"reflect"
	"slices"
	"strconv"

	"github.com/redis/go-redis/v9"
)

// sentinelClient reads a URL as redis.ParseFailoverURL does, which go-redis 9.7 lacks.
func sentinelClient(l *location) (redis.UniversalClient, error) {
	text := func(s string) (string, error) { return s, nil }
	var master, username, password string
	var replicaOnly, byLatency, randomly, emptyPassword bool
	err := cmp.Or(
		take(l, "master_name", "", &master, text),
		take(l, "username", "", &username, text),
		take(l, "password", "", &password, text),
		take(l, "replica_only", "false", &replicaOnly, strconv.ParseBool),
		take(l, "route_by_latency", "false", &byLatency, strconv.ParseBool),
		take(l, "route_randomly", "false", &randomly, strconv.ParseBool),
		take(l, "sentinel_auth_empty_password", "true", &emptyPassword, strconv.ParseBool))
	switch {
	case err != nil:
		return nil, err
	case master == "":
		return nil, errors.New("a Sentinel URL needs ?master_name=")
	case replicaOnly || byLatency || randomly:
		return nil, errors.New("locks live on the primary, so replica_only, route_by_latency and route_randomly do not apply")
	}
	for old, name := range map[string]string{"disableIdentity": "disable_identity", "identitySuffix": "identity_suffix"} {
		if l.options.Has(old) && !l.options.Has(name) {
			l.options[name] = l.options[old]
		}
		l.options.Del(old)
	}
	for _, noEffect := range []string{"route_by_latency_tolerance", "use_disconnected_replicas", "unstable_resp3"} {
		l.options.Del(noEffect)
	}
	hosts := slices.Concat(l.hosts, l.options["addr"])
	l.options.Del("addr")

	// The other options are those of one server.
	common, err := redis.ParseURL(l.redisURL("26379", hosts[0]))
	if err != nil {
		return nil, err
	}
	opts := new(redis.FailoverOptions)
	for _, f := range reflect.VisibleFields(reflect.TypeFor[redis.Options]()) {
		if f.IsExported() {
			setOption(opts, f.Name, reflect.ValueOf(*common).FieldByIndex(f.Index))
		}
	}
	opts.SentinelUsername, opts.SentinelPassword = common.Username, common.Password
	opts.MasterName, opts.Username, opts.Password = master, username, password
	setOption(opts, "SentinelAuthEmptyPassword", reflect.ValueOf(emptyPassword))
	for _, host := range hosts {
		opts.SentinelAddrs = append(opts.SentinelAddrs, withPort(cmp.Or(host, "localhost"), "26379"))
	}
	l.configureTLS(opts.TLSConfig, true)
	return redis.NewFailoverClient(dialOnce(opts)), nil
}
