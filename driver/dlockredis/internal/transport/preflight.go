package transport

import (
	"context"
	"log/slog"
	"strconv"

	"github.com/redis/go-redis/v9"

	"github.com/go-dlock/dlock/driver/internal/driverkit"
)

// Info is a server's answer to INFO.
type Info struct{ *redis.InfoCmd }

// Number returns 0 for an item that is missing.
func (i Info) Number(section, item string) int64 {
	n, _ := strconv.ParseInt(i.Item(section, item), 10, 64)
	return n
}

// Info asks the server about itself.
func (s *Server) Info() (Info, error) {
	cmd := redis.NewInfoCmd(context.Background(), "info")
	return Info{cmd}, s.Process(cmd)
}

// preflight reads the server's INFO before its first op, and warns of what could
// break a lock. It returns a fault if the ops must not be sent.
func (s *Server) preflight(log *slog.Logger) *Fault {
	if s.checked.Load() {
		return nil
	}
	info, err := s.Info()
	if err != nil {
		failure := CallFault(err)
		if !isReply(err) || failure.Temporary {
			failure.Fate = driverkit.NeverRan
			return failure
		}
		// Many managed servers refuse INFO. If it is the password, the ops will say so.
		s.checked.Store(!IsAuthError(err))
		return nil
	}

	if runID := info.Item("Server", "run_id"); s.hooks.Identify != nil && runID != "" {
		if err := s.hooks.Identify(runID); err != nil {
			return &Fault{Err: err, Fate: driverkit.NeverRan}
		}
	}
	s.backend.warn(log, info)
	s.checked.Store(true)
	return nil
}

// warn gives each warning once, however many servers the backend has.
func (b *Backend) warn(log *slog.Logger, info Info) {
	if policy := info.Item("Memory", "maxmemory_policy"); policy != "" && policy != "noeviction" {
		b.evictionWarning.Do(func() {
			log.Warn("dlock: Redis may evict a held lock when memory is short; set maxmemory-policy to noeviction",
				"maxmemory-policy", policy)
		})
	}
	if attached := info.Number("Replication", "connected_slaves"); attached > int64(b.Replicas) {
		b.replicationWarning.Do(func() {
			log.Warn("dlock: a failover to a replica that has not acknowledged a lock could grant it twice; "+
				"set Replicas (replicas= in a URL) to the number that can be promoted", "attached", attached, "replicas", b.Replicas)
		})
	}
}
