package transport

import (
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/go-dlock/dlock/driver"
)

// The application chooses the version of go-redis, so what 9.7 lacks is reached
// here by name.

// noConnection lists how go-redis says that it had no connection to send on. Version 9.7 exports none of these errors.
var noConnection = []string{"redis: connection pool timeout", "redis: connection pool exhausted", "redis: all sentinels specified in configuration are unreachable"}

func hadNoConnection(err error) bool {
	return slices.ContainsFunc(noConnection, func(words string) bool { return strings.Contains(err.Error(), words) })
}

// AddPoolStats returns total with the server's pools added. Go-redis 9.7 does not time its
// waits, and has no second pool for pipelines.
func (s *Server) AddPoolStats(total driver.PoolStats) driver.PoolStats {
	for pool := s.Client.PoolStats(); pool != nil; pool = pipelinePool(pool) {
		total.InUse += max(0, int(pool.TotalConns)-int(pool.IdleConns))
		total.Idle += int(pool.IdleConns)
		total.Hits += uint64(pool.Hits)
		total.Misses += uint64(pool.Misses)
		total.Timeouts += uint64(pool.Timeouts)
		if waited := field(pool, "WaitDurationNs"); waited.CanInt() {
			total.Waited += time.Duration(waited.Int())
		}
	}
	return total
}

// connections counts what go-redis has done with them, which it reports in no other way.
type connections struct{ dialled, closed uint32 }

func (s *Server) connections() (c connections) {
	for pool := s.Client.PoolStats(); pool != nil; pool = pipelinePool(pool) {
		c.dialled += pool.Misses
		c.closed += pool.StaleConns
	}
	return c
}

// pipelineStats is the index of the field PipelineStats, or nil. The types are
// compared once, since doing it at each call would cost a lone caller a tenth of its speed.
var pipelineStats = func() []int {
	if f, found := reflect.TypeFor[redis.PoolStats]().FieldByName("PipelineStats"); found && f.Type.ConvertibleTo(reflect.TypeFor[*redis.PoolStats]()) {
		return f.Index
	}
	return nil
}()

func pipelinePool(pool *redis.PoolStats) *redis.PoolStats {
	if pipelineStats == nil {
		return nil
	}
	return (*redis.PoolStats)(reflect.ValueOf(pool).Elem().FieldByIndex(pipelineStats).UnsafePointer())
}

// field returns the zero Value if this version of the struct has no such field.
func field[T any](of *T, name string) reflect.Value {
	return reflect.ValueOf(of).Elem().FieldByName(name)
}
