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
			d.OK("version", name+" "+version)
			return
		}
	}
	version := info.Item("Server", "redis_version")
	var major, minor int
	_, err := fmt.Sscanf(version, "%d.%d", &major, &minor)
	switch {
	case err != nil:
		d.Warn("version", "INFO does not give it", "make sure that it is Redis 6.2 or later")
	case slices.Compare([]int{major, minor}, []int{6, 2}) < 0:
		d.Danger("version", "Redis "+version+" is older than dlock supports", "upgrade to Redis 6.2 or later")
	default:
		d.OK("version", "Redis "+version)
	}
}

func (d *diagnosis) checkEviction(info transport.Info) {
	const fix = "set maxmemory-policy to noeviction; if the server is also a cache, give the locks one of their own"
	policy, used, limit := info.Item("Memory", "maxmemory_policy"), info.Number("Memory", "used_memory"), info.Number("Memory", "maxmemory")
	switch {
	case info.Item("Server", "kvrocks_version") != "":
		d.OK("eviction", "Kvrocks evicts nothing")
	case policy == "":
		d.Warn("eviction", "INFO does not give the policy", fix)
	case policy != "noeviction" && limit > 0:
		d.Danger("eviction", policy+" drops held locks when memory is short, which grants them twice", fix)
	case policy != "noeviction":
		d.Warn("eviction", policy+" will drop held locks once maxmemory is set", fix)
	case limit > 0 && used > limit/10*9:
		d.Warn("eviction", fmt.Sprintf("%d%% of maxmemory is in use; at 100%% new locks are refused", 100*used/limit), "raise maxmemory, or free some")
	default:
		d.OK("eviction", policy)
	}
}

func (d *diagnosis) checkPersistence(ctx context.Context, info transport.Info) {
	if grace := d.store.Backend.RestartGrace; grace > 0 && info.Number("Server", "uptime_in_seconds") < 0 {
		d.Warn("persistence", "its clock has gone back to before its start, so a new client may have to wait out the restart grace", "restart Redis once its clock is right")
		return
	} else if grace > 0 {
		d.OK("persistence", fmt.Sprintf("after a restart it grants nothing for %v, so the locks that it forgot have run out", grace))
		return
	}
	detail := "INFO does not say what a restart keeps, so it may forget locks"
	switch info.Item("Persistence", "aof_enabled") {
	case "0":
		detail = "a restart forgets locks"
	case "1":
		config := redis.NewMapStringStringCmd(ctx, "config", "get", "appendfsync")
		_ = d.server.Process(config) // often refused
		fsync := config.Val()["appendfsync"]
		if fsync == "always" {
			d.OK("persistence", "every write is on disk before it is answered")
			return
		}
		detail = "with appendfsync " + cmp.Or(fsync, "unknown") + ", a crash may forget the latest locks"
	}
	fix := "set RestartGrace (restart_grace=30s in a URL) on every client, to at least the longest TTL"
	if err := d.tryWith(ctx, func(s *transport.Settings) { s.RestartGrace = trialTTL }); err != nil && !errors.Is(err, transport.ErrJustStarted) {
		fix = fenceInstead("a restart grace", err)
	}
	d.Warn("persistence", detail+", and could grant them twice", fix)
}

func fenceInstead(remedy string, failure error) string {
	if errors.Is(failure, errors.ErrUnsupported) && !errors.Is(failure, rediscall.ErrUnfit) {
		return "fence your writes, since this server does not allow " + remedy
	}
	return "fence your writes; " + remedy + " was tried, and did not work"
}

func (d *diagnosis) checkReplicas(ctx context.Context, info transport.Info) {
	attached, required := info.Number("Replication", "connected_slaves"), int64(d.store.Backend.Replicas)
	detail := fmt.Sprintf("%d attached, and %d must acknowledge a lock", attached, required)
	switch {
	case strings.EqualFold(info.Item("Replication", "role"), "slave"):
		d.Danger("replicas", "this server is itself a replica", "use the primary's address, or Sentinel")
	case attached < required:
		d.Danger("replicas", detail+", so none is granted", "attach a replica, or lower Replicas (replicas= in a URL) on every client")
	case attached > required:
		fix := fmt.Sprintf("set Replicas (replicas=%d in a URL) on every client to the number that can be promoted, or fence your writes", attached)
		if err := d.tryWith(ctx, func(s *transport.Settings) { s.Replicas, s.RestartGrace = int(attached), 0 }); err != nil {
			fix = fenceInstead("waiting for replicas", err)
		}
		d.Warn("replicas", detail+", so a failover could grant one twice", fix)
	default:
		d.OK("replicas", detail)
	}
}
