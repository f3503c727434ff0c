package transport

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/go-dlock/dlock/driver/dlockredis/internal/protocol"
	"github.com/go-dlock/dlock/driver/driverkit"
	"github.com/go-dlock/dlock/internal/rediscall"
)

const (
	// probeKeys is how many keys must turn out to be together. Behind a proxy for
	// two servers, they would be so by chance once in two billion checks.
	probeKeys = 32

	markMillis = 10_000
)

// check finds out how the server must be called, or why it is unfit for locks.
// On a bare Redis it takes three round trips.
func (s *Server) check(near *protocol.Keys) (*Profile, *Fault) {
	p, err := s.examine(near)
	switch {
	case err == nil:
		s.profile.Store(p)
		return p, nil
	case s.inCluster() && isRedirection(err): // the ops will find their own way, and a later call checks
		return s.guess(), nil
	}
	var refusal *Fault
	if !errors.As(err, &refusal) {
		refusal = CallFault(rediscall.BlamePool(s.Client, rediscall.Explain(s.Deadline.Context(), s.Client, err)))
	}
	refusal.Fate = driverkit.NeverRan
	if !refusal.Temporary {
		s.profile.Store(nil) // so that nothing is granted on the strength of an earlier check
	}
	return nil, refusal
}

// guess returns a profile that is safe without a check.
func (s *Server) guess() *Profile {
	p := &Profile{Endpoint: cmp.Or(s.backend.Endpoint, Proxy), Info: Info{new(redis.InfoCmd)}, connections: s.connections()}
	if s.inCluster() {
		p.Endpoint = Cluster
	}
	p.Dialect = protocol.Dialect{SlotCounter: p.Endpoint == Slots || p.Endpoint == Cluster, RestartGrace: s.backend.RestartGrace}
	return p
}

func (s *Server) examine(near *protocol.Keys) (*Profile, error) {
	// Many services refuse INFO, and some proxies hang up on it. If it is the password, the probe will say so.
	info, err := s.Info()
	if err != nil && !rediscall.IsDropped(err) && (!isReply(err) || isTemporaryReply(err.Error())) {
		return nil, err
	}
	if err := s.judge(info); err != nil {
		return nil, err
	}
	p := s.guess()
	p.Info = info
	s.noteRun(info.Item("Server", "run_id"), info.Number("Server", "uptime_in_seconds"))

	// The keys are named like locks', in case a proxy routes by prefix, unless the user may not have those.
	name := s.backend.Prefix + protocol.ProbeName
	if s.inCluster() {
		name = near.InSlot(protocol.ProbeName)
	}
	alike, err := s.findDialect(p, name)
	if IsPermissionError(err) && !s.inCluster() {
		name = strings.TrimPrefix(name, s.backend.Prefix)
		alike, err = s.findDialect(p, name)
	}
	if err != nil || s.inCluster() {
		return p, err
	}

	if p.Endpoint == Proxy && s.backend.Endpoint == "" && alike {
		p.Endpoint, err = s.findEndpoint(name)
		p.Dialect.SlotCounter = p.Endpoint == Slots
	}
	switch {
	case err != nil:
		return nil, err
	case p.Endpoint != Single && s.backend.Replicas > 0:
		return nil, errReplicasBehindProxy
	case p.Endpoint != Single || s.backend.Replicas > 0:
		return p, s.checkRouting(name)
	}
	_, fixed := s.Addr()
	p.TrustsMessages = fixed && info.Item("Replication", "connected_slaves") == "0"
	return p, nil
}

var errReplicasBehindProxy = unfit("Replicas needs WAIT to reach the lock's own server, and this address did not show itself to be one server; " +
	"leave Replicas out, or use a Cluster client")

func unfit(reason string) error { return fmt.Errorf("%w: %s", rediscall.ErrUnfit, reason) }

func (s *Server) judge(info Info) error {
	if _, replicatesBothWays := info.Val()["CRDT"]; replicatesBothWays || info.Item("Replication", "role") == "active-replica" {
		return unfit("it is one of several primaries that each take writes, so each could grant the same lock; use a database with one primary")
	}
	if info.Item("Server", "garnet_version") != "" && s.backend.Endpoint == "" {
		return unfit("Garnet's scripts are atomic only with --lua --lua-transaction-mode, which dlock cannot see; start it so, and then state Endpoint (endpoint=single in a URL)")
	}
	if runID := info.Item("Server", "run_id"); s.hooks.Identify != nil && runID != "" {
		if err := s.hooks.Identify(runID); err != nil {
			return &Fault{Err: err}
		}
	}
	return nil
}

// findDialect runs lua/probe.lua, with the keys of a lock, in each dialect until
// the server takes one. alike is false if a hook rewrites only some of the keys.
func (s *Server) findDialect(p *Profile, name string) (alike bool, firstRefusal error) {
	counters := []bool{p.Dialect.SlotCounter}
	if p.Endpoint == Proxy && s.backend.Endpoint == "" {
		counters = []bool{false, true}
	}
	for _, slotCounter := range counters {
		for _, noPublish := range []bool{false, false, true} { // twice, or one passing error would end all messages
			d, lock := p.Dialect, protocol.KeysOf(name+rand.Text())
			d.SlotCounter, d.NoPublish = slotCounter, noPublish
			keys := []string{lock.Lock, lock.Queue, d.Counter(&lock)}
			if s.inCluster() {
				keys = keys[:1] // or a slot that is moving would refuse them
			}
			cmd := evalCmd(d.Probe(), keys)
			err := s.Process(cmd)
			if isRefusal(err) {
				if firstRefusal == nil || isCrossSlot(firstRefusal) {
					firstRefusal = err
				}
				continue
			}
			report, err := cmd.StringSlice()
			switch {
			case err != nil:
				return false, cmp.Or(cmd.Err(), err)
			case len(report) != 1+len(keys):
				return false, unfit("a script does not get the keys that it is sent")
			case report[0] != "":
				return false, unfit(report[0] + ", so it could grant a lock twice; use Redis 6.2 or later, or Valkey")
			}
			p.Dialect = d
			if slotCounter && p.Endpoint == Proxy {
				p.Endpoint = Slots
			}
			if added, isPrefix := strings.CutSuffix(report[1], keys[0]); isPrefix {
				p.HookPrefix = added
			}
			return (report[1] == keys[0]) == (report[len(keys)] == keys[len(keys)-1]), nil
		}
	}
	if isCrossSlot(firstRefusal) {
		return false, unfit("it wants a script's keys in one slot; leave Endpoint unset, and use Prefix in place of any hook that rewrites keys: " + firstRefusal.Error())
	}
	return false, firstRefusal
}

// findEndpoint writes many keys in one script, and looks for each in a script of its own.
func (s *Server) findEndpoint(name string) (Endpoint, error) {
	keys := randomKeys(name, probeKeys)
	cmds := s.pipeline(slices.Concat([]*redis.Cmd{evalCmd(protocol.MarkAll, keys, markMillis)}, evalEach(protocol.TakeMark, keys)))
	switch err := cmds[0].Err(); {
	case isCrossSlot(err):
		return Slots, nil
	case isRefusal(err):
		return Proxy, nil
	case err != nil:
		return "", err
	}
	together, err := allFound(cmds[1:])
	if together {
		return Single, nil
	}
	_ = s.Process(evalCmd(protocol.MarkAll, keys, 1)) // they would expire anyway
	return Proxy, err
}

// checkRouting makes sure that a key leads to the same place in every script,
// alone or in a pipeline.
func (s *Server) checkRouting(name string) error {
	keys := randomKeys(name, probeKeys/2)
	for _, cmd := range s.pipeline(evalEach(protocol.MarkOne, keys, markMillis)) {
		if isRefusal(cmd.Err()) {
			return nil // as for a user who may only look
		} else if cmd.Err() != nil {
			return cmd.Err()
		}
	}
	alone := evalCmd(protocol.TakeMark, keys[:1])
	_ = s.Process(alone) // allFound has its error
	if found, err := allFound(s.pipeline(evalEach(protocol.TakeMark, keys[1:]))); !found {
		return cmp.Or(err, unfit("scripts on one key reach different servers; use a proxy that routes by key, or one server's own address"))
	}
	if found, err := allFound([]*redis.Cmd{alone}); !found {
		return cmp.Or(err, unfit("a key is not the same in a pipeline as outside one; a go-redis hook must rewrite both, or use Prefix in its place"))
	}
	return nil
}

func allFound(takes []*redis.Cmd) (all bool, _ error) {
	for _, take := range takes {
		if found, err := take.Int(); found != 1 {
			return false, err
		}
	}
	return true, nil
}

// randomKeys differ in a long ending, since a weak hash would keep similar keys together.
func randomKeys(name string, n int) []string {
	keys := make([]string, n)
	for i := range keys {
		keys[i] = name + rand.Text()
	}
	return keys
}
