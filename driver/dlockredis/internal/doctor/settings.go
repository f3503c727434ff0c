package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/go-dlock/dlock/driver/dlockredis/internal/transport"
)

// checkSettings judges what the server says of itself. A managed one may leave
// parts out.
func (d *diagnosis) checkSettings(info transport.Info) {
	d.checkVersion(info)
	d.checkEviction(info)
	d.checkPersistence(info)
	d.checkReplicas(info)
}

func (d *diagnosis) checkVersion(info transport.Info) {
	version := info.Item("Server", "redis_version")
	var major, minor int
	_, err := fmt.Sscanf(version, "%d.%d", &major, &minor)
	switch valkey := info.Item("Server", "valkey_version"); {
	case err != nil:
		d.Warn("version", "INFO does not give it", "make sure that it is Redis 6.2 or later")
	case slices.Compare([]int{major, minor}, []int{6, 2}) < 0:
		d.Danger("version", "Redis "+version+" is older than dlock supports", "upgrade to Redis 6.2 or later")
	case valkey != "":
		d.OK("version", "Valkey "+valkey)
	default:
		d.OK("version", "Redis "+version)
	}
}

func (d *diagnosis) checkEviction(info transport.Info) {
	const fix = "set maxmemory-policy to noeviction; if the server is also a cache, give the locks one of their own"
	policy, used, limit := info.Item("Memory", "maxmemory_policy"), info.Number("Memory", "used_memory"), info.Number("Memory", "maxmemory")
	switch {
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

func (d *diagnosis) checkPersistence(info transport.Info) {
	if grace := d.store.Backend.RestartGrace; grace > 0 {
		d.OK("persistence", fmt.Sprintf("after a restart it grants nothing for %v, so the locks that it forgot have run out", grace))
		return
	}
	detail := "a restart forgets locks"
	if info.Item("Persistence", "aof_enabled") == "1" {
		fsync := d.server.Client.ConfigGet(d.server.Deadline.Context(), "appendfsync").Val()["appendfsync"] // often refused
		if fsync == "always" {
			d.OK("persistence", "every write is on disk before it is answered")
			return
		}
		detail = "with appendfsync " + cmp.Or(fsync, "unknown") + ", a crash may forget the latest locks"
	}
	d.Warn("persistence", detail+", and could grant them twice",
		"set RestartGrace (restart_grace=30s in a URL) on every client, to at least the longest TTL")
}

func (d *diagnosis) checkReplicas(info transport.Info) {
	attached, required := info.Number("Replication", "connected_slaves"), int64(d.store.Backend.Replicas)
	detail := fmt.Sprintf("%d attached, and %d must acknowledge a lock", attached, required)
	switch {
	case strings.EqualFold(info.Item("Replication", "role"), "slave"):
		d.Danger("replicas", "this server is itself a replica", "use the primary's address, or Sentinel")
	case attached < required:
		d.Danger("replicas", detail+", so none is granted", "attach a replica, or lower Replicas (replicas= in a URL) on every client")
	case attached > required:
		d.Warn("replicas", detail+", so a failover could grant one twice",
			fmt.Sprintf("set Replicas (replicas=%d in a URL) on every client to the number that can be promoted, or fence your writes", attached))
	default:
		d.OK("replicas", detail)
	}
}
