package transport

import (
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/go-dlock/dlock/driver/dlockredis/internal/protocol"
	"github.com/go-dlock/dlock/driver/internal/driverkit"
)

// ReplicaTimeout is how long the replicas have to acknowledge a call.
const ReplicaTimeout = 500 * time.Millisecond

// call performs ops in one round trip, and fills in their results.
func (s *Server) call(ops []*Op) {
	sent := time.Now()
	for _, o := range ops {
		o.Sent = sent
	}
	if s.inCluster() {
		s.exchange(groupBySlot(ops), false)
	} else {
		s.exchange([][]*Op{ops}, false)
	}
}

// groupBySlot returns the ops that can share a run of the script. One that needs
// no queue goes alone: while a slot moves, a run on several keys is refused.
func groupBySlot(ops []*Op) [][]*Op {
	groups := make([][]*Op, 0, len(ops))
	bySlot := make(map[uint16]int, len(ops))
	for i, o := range ops {
		shares := o.Verb.NeedsQueue() && !o.asking
		if group, found := bySlot[o.Keys.Slot]; found && shares {
			groups[group] = append(groups[group], o)
			continue
		}
		if shares {
			bySlot[o.Keys.Slot] = len(groups)
		}
		groups = append(groups, ops[i:i+1:i+1])
	}
	return groups
}

// exchange runs the script once for each group of ops.
func (s *Server) exchange(groups [][]*Op, withSource bool) {
	var cmds []*redis.Cmd
	var acks *redis.Cmd
	resent := s.skipDeadConnections(func() (err error) {
		cmds, acks, err = s.send(groups, withSource)
		return err
	})
	unacknowledged := s.checkAcks(acks)

	var uncached, halves [][]*Op
	for i, ops := range groups {
		for _, o := range ops {
			o.Resent = o.Resent || resent
		}
		replies, err := cmds[i].Slice()
		switch {
		case err == nil && len(replies) == len(ops):
			for j, o := range ops {
				o.decode(replies[j])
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
			halves = append(halves, ops[:len(ops)/2], ops[len(ops)/2:])
		default:
			s.fail(ops, CallFault(err))
		}
	}
	if uncached != nil {
		s.exchange(uncached, true)
	}
	if halves != nil {
		s.exchange(halves, false)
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

// send returns the runs of the script and the WAIT behind them, if one is needed.
// WAIT speaks only for its own connection, so they go in one pipeline.
func (s *Server) send(groups [][]*Op, withSource bool) (cmds []*redis.Cmd, acks *redis.Cmd, err error) {
	ctx, replicas := s.Deadline.Context(), s.backend.Replicas
	call := protocol.Call{WithSource: withSource, OnCluster: s.inCluster(), RestartGrace: s.backend.RestartGrace}
	cmds = make([]*redis.Cmd, len(groups))
	for i, ops := range groups {
		cmds[i] = redis.NewCmd(ctx, call.Args(len(ops), func(j int) *protocol.Request { return &ops[j].Request })...)
	}
	if !s.inCluster() && replicas == 0 && len(cmds) == 1 {
		return cmds, nil, s.Client.Process(ctx, cmds[0])
	}

	pipe, needsAcks := s.Client.Pipeline(), false
	for i, ops := range groups {
		if ops[0].asking {
			pipe.Do(ctx, "asking")
		}
		_ = pipe.Process(ctx, cmds[i]) // it only queues
		for _, o := range ops {
			needsAcks = needsAcks || o.Verb.NeedsAcks()
		}
	}
	if needsAcks && replicas > 0 {
		acks = pipe.Do(ctx, "wait", replicas, ReplicaTimeout.Milliseconds())
	}
	_, err = pipe.Exec(ctx)
	for _, cmd := range cmds {
		if cmd.Err() == nil && cmd.Val() == nil { // go-redis 9.7 leaves it so if it got no connection
			cmd.SetErr(err)
		}
	}
	return cmds, acks, err
}

// checkAcks returns the fault, if too few replicas have what was just written.
func (s *Server) checkAcks(acks *redis.Cmd) *Fault {
	if acks == nil {
		return nil
	}
	count, err := acks.Int()
	if err != nil {
		return NewFault(err, driverkit.MayHaveRun, CallFault(err).Temporary)
	}
	if required := s.backend.Replicas; count < required {
		return NewFault(fmt.Errorf("%d of the %d replicas required acknowledged within %v", count, required, ReplicaTimeout), driverkit.MayHaveRun, true)
	}
	return nil
}
