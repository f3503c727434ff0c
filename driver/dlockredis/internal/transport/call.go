package transport

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/go-dlock/dlock/driver/dlockredis/internal/protocol"
	"github.com/go-dlock/dlock/driver/driverkit"
	"github.com/go-dlock/dlock/internal/rediscall"
)

// ReplicaTimeout is how long the replicas have to acknowledge a call.
const ReplicaTimeout = 500 * time.Millisecond

// call performs ops in one round trip, and fills in their results.
func (s *Server) call(ops []*Op) {
	p, failure := s.Profile(ops[0].Keys)
	if failure != nil && ops[0].Verb == protocol.Inspect && (isReply(failure.Cause) || errors.Is(failure.Cause, errReplicasBehindProxy)) {
		p = s.guess() // an operator may look even where the check cannot write, as on a replica
	} else if failure != nil {
		s.fail(ops, failure)
		return
	}
	s.backend.warn(ops[0].Logger, p)

	sent, manyLocks := time.Now(), false
	for _, o := range ops {
		o.Sent, o.Profile = sent, p
		manyLocks = manyLocks || o.Keys.Lock != ops[0].Keys.Lock
	}
	if p.Endpoint == Single {
		s.exchange(p, [][]*Op{ops}, false)
	} else {
		s.exchange(p, groupByLock(ops), false)
	}
	s.verify(p, ops, manyLocks && p.Endpoint == Single)
}

// groupByLock returns the ops that can share a run of the script anywhere. One that
// needs no queue goes alone: while a slot moves, a run on several keys is refused.
func groupByLock(ops []*Op) [][]*Op {
	groups := make([][]*Op, 0, len(ops))
	byLock := make(map[string]int, len(ops))
	for i, o := range ops {
		shares := o.Verb.NeedsQueue() && !o.asking
		if group, found := byLock[o.Keys.Lock]; found && shares {
			groups[group] = append(groups[group], o)
			continue
		}
		if shares {
			byLock[o.Keys.Lock] = len(groups)
		}
		groups = append(groups, ops[i:i+1:i+1])
	}
	return groups
}

// exchange runs the script once for each group of ops.
func (s *Server) exchange(p *Profile, groups [][]*Op, withSource bool) {
	runs := make([]*redis.Cmd, len(groups))
	var acks *redis.Cmd
	resent, err := s.skipDeadConnections(func() error {
		for i, ops := range groups {
			request := func(j int) *protocol.Request { return &ops[j].Request }
			runs[i] = redis.NewCmd(context.Background(), p.Dialect.Args(len(ops), request, s.hints(), withSource)...)
		}
		acks = s.waitFor(groups)
		return s.send(groups, runs, acks)
	})
	setMissingErrors(runs, err)
	answered, unacknowledged := time.Now(), s.checkAcks(acks)

	var uncached [][]*Op
	for i, ops := range groups {
		for _, o := range ops {
			o.Resent = o.Resent || resent
		}
		result, err := runs[i].Result()
		replies := protocol.SplitResult(result)
		switch {
		case err == nil && len(replies) == len(ops):
			for j, o := range ops {
				o.decode(s, replies[j])
				s.backend.noteToken(o, answered)
				if o.Fault == nil && o.Verb.NeedsAcks() && o.Reply.Outcome != protocol.Revoked {
					o.Fault = unacknowledged
				}
			}
		case err == nil:
			s.fail(ops, NewFault(fmt.Errorf("%d replies to %d operations", len(replies), len(ops)), driverkit.MayHaveRun, false))
		case redis.HasErrorPrefix(err, "NOSCRIPT") && !withSource:
			uncached = append(uncached, ops)
		case IsPermissionError(err) && len(ops) > 1:
			// An ACL that denies one key refuses the whole run. Find which.
			s.exchange(p, [][]*Op{ops[:len(ops)/2]}, false)
			s.exchange(p, [][]*Op{ops[len(ops)/2:]}, false)
		default:
			s.fail(ops, s.fault(err))
		}
	}
	if uncached != nil {
		s.exchange(p, uncached, true)
	}
}

func (s *Server) fail(ops []*Op, failure *Fault) {
	if s.inCluster() {
		s.hooks.Redirect(s, ops, failure)
		return
	}
	for _, o := range ops {
		o.Fault = failure
	}
}

// waitFor returns the WAIT that must follow the groups, or nil.
func (s *Server) waitFor(groups [][]*Op) *redis.Cmd {
	needsAcks := func(ops []*Op) bool { return slices.ContainsFunc(ops, func(o *Op) bool { return o.Verb.NeedsAcks() }) }
	if s.backend.Replicas == 0 || !slices.ContainsFunc(groups, needsAcks) {
		return nil
	}
	return redis.NewCmd(context.Background(), "wait", s.backend.Replicas, ReplicaTimeout.Milliseconds())
}

// send uses one pipeline, since ASKING and WAIT speak only for their own connection.
func (s *Server) send(groups [][]*Op, runs []*redis.Cmd, acks *redis.Cmd) error {
	rdb := s.Client
	if groups[0][0].Verb.KeepsHold() {
		rdb = s.urgently()
	}
	if len(runs) == 1 && acks == nil && !s.inCluster() {
		return rdb.Process(s.Deadline.Context(), runs[0])
	}
	cmds := make([]*redis.Cmd, 0, len(runs)+1)
	for i, run := range runs {
		if groups[i][0].asking {
			cmds = append(cmds, redis.NewCmd(context.Background(), "asking"))
		}
		cmds = append(cmds, run)
	}
	if acks != nil {
		cmds = append(cmds, acks)
	}
	return rediscall.SendAll(s.Deadline.Context(), rdb, cmds)
}

// checkAcks returns the fault, if too few replicas have what was just written.
func (s *Server) checkAcks(acks *redis.Cmd) *Fault {
	if acks == nil {
		return nil
	}
	count, err := acks.Int()
	if isRefusal(err) {
		err = fmt.Errorf("Replicas needs the WAIT command: %w", err) //nolint:staticcheck // it is a field's name
	}
	if err != nil {
		return NewFault(err, driverkit.MayHaveRun, CallFault(err).Temporary)
	}
	if required := s.backend.Replicas; count < required {
		return NewFault(fmt.Errorf("%d of the %d replicas required acknowledged within %v", count, required, ReplicaTimeout), driverkit.MayHaveRun, true)
	}
	return nil
}
