package transport

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/driver/driverkit"
	"github.com/go-dlock/dlock/internal/rediscall"
)

// A Fault is why an op has no reply.
type Fault struct {
	Err       error // ErrUnavailable or ErrClosed, with the cause
	Cause     error
	Fate      driverkit.Fate
	Temporary bool // another try may succeed
}

func (f *Fault) Error() string { return f.Err.Error() }

// ErrNoAnswer is the outage of a server that is silent.
var ErrNoAnswer = fmt.Errorf("%w: %w", driver.ErrUnavailable, rediscall.ErrNoAnswer)

var (
	faultClosed  = &Fault{Err: driver.ErrClosed, Fate: driverkit.NeverRan}
	faultBacklog = &Fault{Err: ErrNoAnswer, Fate: driverkit.NeverRan, Temporary: true}

	faultEndpointChanged = NewFault(errors.New("the address now leads to another kind of endpoint"), driverkit.MayHaveRun, true)
)

// NewFault returns an outage with the given cause.
func NewFault(cause error, fate driverkit.Fate, temporary bool) *Fault {
	if errors.Is(cause, context.DeadlineExceeded) || errors.Is(cause, context.Canceled) {
		// That context was ours. If the error matched, callers would think that theirs had ended.
		cause = errors.New(strings.Replace(cause.Error(), context.DeadlineExceeded.Error(), rediscall.ErrNoAnswer.Error(), 1))
	}
	return &Fault{Err: fmt.Errorf("%w: %w", driver.ErrUnavailable, cause), Cause: cause, Fate: fate, Temporary: temporary}
}

// ConcernsOneKey reports whether the server may well serve other keys.
func (f *Fault) ConcernsOneKey() bool {
	return (f.Fate == driverkit.MayHaveRun && !errors.Is(f.Cause, rediscall.ErrPanic)) || IsPermissionError(f.Cause) || IsSlotMoving(f.Cause)
}

// replyFault classifies the script's error for one op.
func (s *Server) replyFault(message string) *Fault {
	if refusal, found := strings.CutPrefix(message, "NOINFO "); found {
		return &Fault{Err: fmt.Errorf("%w: RestartGrace needs the INFO command: %s", errors.ErrUnsupported, refusal), Fate: driverkit.NeverRan}
	}
	if reply, found := strings.CutPrefix(message, "GRACE "); found {
		return s.graceFault(reply)
	}
	return NewFault(errors.New(message), driverkit.MayHaveRun, isTemporaryReply(message))
}

// CallFault classifies the failure of a whole call.
func CallFault(err error) *Fault {
	switch {
	case errors.Is(err, rediscall.ErrPanic):
		return NewFault(err, driverkit.MayHaveRun, false)
	case errors.Is(err, rediscall.ErrUnfit):
		return NewFault(err, driverkit.NeverRan, false)
	case isReply(err) && strings.Contains(err.Error(), "user_script"):
		return NewFault(err, driverkit.MayHaveRun, isTemporaryReply(err.Error()))
	case isReply(err):
		return NewFault(err, driverkit.NeverRan, isTemporaryReply(err.Error()))
	case errors.As(err, new(*tls.CertificateVerificationError)), errors.As(err, new(tls.RecordHeaderError)), errors.Is(err, redis.ErrClosed):
		return NewFault(err, driverkit.NeverRan, false)
	case isDialError(err), hadNoConnection(err):
		return NewFault(err, driverkit.NeverRan, true)
	default:
		return NewFault(err, driverkit.MayYetRun, true)
	}
}

// fault is like CallFault, and adds the cause or the remedy where it can.
func (s *Server) fault(err error) *Fault {
	if isReply(err) && !IsAtMaxClients(err) {
		if !s.inCluster() {
			err = rediscall.Explain(s.Deadline.Context(), s.Client, err)
		}
		return CallFault(err)
	}
	known := CallFault(err)
	if rediscall.IsDropped(err) {
		err = rediscall.WhyDropped(s.Deadline.Context(), s.Client.Options(), err)
	}
	return NewFault(rediscall.BlamePool(s.Client, err), known.Fate, known.Temporary)
}

// IsAtMaxClients reports whether the server has turned a new connection away.
func IsAtMaxClients(err error) bool { return strings.Contains(err.Error(), "max number of clients") }

// isRefusal reports whether the server will not take this command, though it may take others.
func isRefusal(err error) bool {
	return isReply(err) && !isTemporaryReply(err.Error()) && !IsAuthError(err) && !isRedirection(err)
}

func isRedirection(err error) bool {
	return redis.HasErrorPrefix(err, "MOVED ") || redis.HasErrorPrefix(err, "ASK ")
}

// crossSlot matches how servers and proxies say that a script's keys are not together.
var crossSlot = regexp.MustCompile(`(?i)cross.?slot|(same|different|one) (hash )?(slot|shard|node|partition)`)

func isCrossSlot(err error) bool { return isReply(err) && crossSlot.MatchString(err.Error()) }

// isReply reports whether err is the server's own answer.
func isReply(err error) bool { return err != nil && errors.As(err, new(redis.Error)) }

// IsPermissionError reports whether an ACL refused the command.
func IsPermissionError(err error) bool { return redis.HasErrorPrefix(err, "NOPERM ") }

// IsAuthError reports whether the user or the password is missing or wrong.
func IsAuthError(err error) bool {
	return redis.HasErrorPrefix(err, "NOAUTH ") || redis.HasErrorPrefix(err, "WRONGPASS ") ||
		(isReply(err) && strings.Contains(err.Error(), "unauthenticated"))
}

// IsSlotMoving reports whether the keys are split between two servers of a Cluster for the moment.
func IsSlotMoving(err error) bool { return redis.HasErrorPrefix(err, "TRYAGAIN ") }

func isDialError(err error) bool {
	var netErr *net.OpError
	return errors.As(err, &netErr) && netErr.Op == "dial"
}

// temporaryReplies are the server's errors that clear up without an operator.
var temporaryReplies = []string{
	"LOADING ", "BUSY ", "READONLY ", "MASTERDOWN ", "NOREPLICAS ", "TRYAGAIN ", "CLUSTERDOWN ", "max number of clients",
	"UNBLOCKED ", "WAIT cannot be used with replica", // the primary was demoted during our call
	"access a non local key", // the script had just deleted it, in a slot that is moving
}

func isTemporaryReply(message string) bool {
	return slices.ContainsFunc(temporaryReplies, func(code string) bool { return strings.Contains(message, code) })
}
