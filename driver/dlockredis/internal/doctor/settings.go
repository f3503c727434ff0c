package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/go-dlock/dlock/driver/dlockredis/internal/transport"
	"github.com/go-dlock/dlock/internal/findings"
	"github.com/go-dlock/dlock/internal/message"
	"github.com/go-dlock/dlock/internal/rediscall"
)

// checkSettings judges what the server says of itself. A managed one may leave
// parts out.
func (d *diagnosis) checkSettings(ctx context.Context, info transport.Info) {
	d.checkVersion(info)
	d.checkEviction(info)
	d.checkPersistence(ctx, info)
	d.checkReplicas(ctx, info)
}

func (d *diagnosis) checkVersion(info transport.Info) {
	// Their redis_version is only for show. The trials show whether they work.
	for _, name := range []string{"Valkey", "Kvrocks", "Dragonfly", "Garnet"} {
		if version := info.Item("Server", strings.ToLower(name)+"_version"); version != "" {
			d.OK("version", findings.Version(name, version))
			return
		}
	}
	version := info.Item("Server", "redis_version")
	var major, minor int
	_, err := fmt.Sscanf(version, "%d.%d", &major, &minor)
	switch {
	case err != nil:
		d.Warn("version", message.New("no-version", "INFO does not give it"), message.New("fix-version", "make sure that it is Redis 6.2 or later"))
	case slices.Compare([]int{major, minor}, []int{6, 2}) < 0:
		d.Danger("version", message.New("old-redis", "Redis {version} is older than dlock supports", version), message.New("fix-old-redis", "upgrade to Redis 6.2 or later"))
	default:
		d.OK("version", findings.Version("Redis", version))
	}
}

func (d *diagnosis) checkEviction(info transport.Info) {
	fix := message.New("fix-eviction", "set maxmemory-policy to noeviction; if the server is also a cache, give the locks one of their own")
	policy, used, limit := info.Item("Memory", "maxmemory_policy"), info.Number("Memory", "used_memory"), info.Number("Memory", "maxmemory")
	switch {
	case info.Item("Server", "kvrocks_version") != "":
		d.OK("eviction", message.New("kvrocks", "Kvrocks evicts nothing"))
	case policy == "":
		d.Warn("eviction", message.New("no-policy", "INFO does not give the policy"), fix)
	case policy != "noeviction" && limit > 0:
		d.Danger("eviction", message.New("evicts", "{policy} drops held locks when memory is short, which grants them twice", policy), fix)
	case policy != "noeviction":
		d.Warn("eviction", message.New("will-evict", "{policy} will drop held locks once maxmemory is set", policy), fix)
	case limit > 0 && used > limit/10*9:
		d.Warn("eviction", message.New("nearly-full", "{percent}% of maxmemory is in use; at 100% new locks are refused", 100*used/limit),
			message.New("fix-memory", "raise maxmemory, or free some"))
	default:
		d.OK("eviction", message.New("evicts-nothing", "{policy}", policy))
	}
}

func (d *diagnosis) checkPersistence(ctx context.Context, info transport.Info) {
	if grace := d.store.Backend.RestartGrace; grace > 0 && info.Number("Server", "uptime_in_seconds") < 0 {
		d.Warn("persistence", message.New("started-later", "its clock has gone back to before its start, so a new client may have to wait out the restart grace"),
			message.New("fix-restart", "restart Redis once its clock is right"))
		return
	} else if grace > 0 {
		d.OK("persistence", message.New("grace", "after a restart it grants nothing for {grace}, so the locks that it forgot have run out", grace))
		return
	}
	detail := message.New("may-forget", "INFO does not say what a restart keeps, so it may forget locks, and could grant them twice")
	switch info.Item("Persistence", "aof_enabled") {
	case "0":
		detail = message.New("forgets", "a restart forgets locks, and could grant them twice")
	case "1":
		config := redis.NewMapStringStringCmd(ctx, "config", "get", "appendfsync")
		_ = d.server.Process(config) // often refused
		fsync := config.Val()["appendfsync"]
		if fsync == "always" {
			d.OK("persistence", message.New("always-flushed", "every write is on disk before it is answered"))
			return
		}
		detail = message.New("forgets-latest", "with appendfsync {fsync}, a crash may forget the latest locks, and could grant them twice", cmp.Or(fsync, "unknown"))
	}
	fix := message.New("fix-grace", "set RestartGrace (restart_grace=30s in a URL) on every client, to at least the longest TTL")
	if err := d.tryWith(ctx, func(s *transport.Settings) { s.RestartGrace = trialTTL }); err != nil && !errors.Is(err, transport.ErrJustStarted) {
		fix = message.New("fix-fence-grace-failed", "fence your writes; a restart grace was tried, and did not work")
		if isUnsupported(err) {
			fix = message.New("fix-fence-no-grace", "fence your writes, since this server does not allow a restart grace")
		}
	}
	d.Warn("persistence", detail, fix)
}

func isUnsupported(err error) bool {
	return errors.Is(err, errors.ErrUnsupported) && !errors.Is(err, rediscall.ErrUnfit)
}

func (d *diagnosis) checkReplicas(ctx context.Context, info transport.Info) {
	attached, required := info.Number("Replication", "connected_slaves"), int64(d.store.Backend.Replicas)
	switch {
	case strings.EqualFold(info.Item("Replication", "role"), "slave"):
		d.Danger("replicas", message.New("is-replica", "this server is itself a replica"), message.New("fix-primary", "use the primary's address, or Sentinel"))
	case attached < required:
		d.Danger("replicas", message.New("few-replicas", "{attached} attached, and {required} must acknowledge a lock, so none is granted", attached, required),
			message.New("fix-attach", "attach a replica, or lower Replicas (replicas= in a URL) on every client"))
	case attached > required:
		fix := message.New("fix-replicas", "set Replicas (replicas={attached} in a URL) on every client to the number that can be promoted, or fence your writes", attached)
		if err := d.tryWith(ctx, func(s *transport.Settings) { s.Replicas, s.RestartGrace = int(attached), 0 }); isUnsupported(err) {
			fix = message.New("fix-fence-no-wait", "fence your writes, since this server does not allow waiting for replicas")
		} else if err != nil {
			fix = message.New("fix-fence-wait-failed", "fence your writes; waiting for replicas was tried, and did not work")
		}
		d.Warn("replicas", message.New("unawaited-replicas", "{attached} attached, and {required} must acknowledge a lock, so a failover could grant one twice", attached, required), fix)
	default:
		d.OK("replicas", message.New("replicas", "{attached} attached, and {required} must acknowledge a lock", attached, required))
	}
}
