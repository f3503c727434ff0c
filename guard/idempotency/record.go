package idempotency

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/go-dlock/dlock"
)

// A record is "dlock1 <state> <fingerprint> <rest>". Releases that run side by
// side read each other's, so a change needs a new version.
type record string

const (
	recordVersion = "dlock1"

	stateRunning = "running" // the rest names the attempt, and then gives its TTL in ms
	stateDone    = "done"    // the rest is the result
	stateNotKept = "unkept"
)

func newRecord(state, fingerprint, rest string) record {
	return record(recordVersion + " " + state + " " + fingerprint + " " + rest)
}

func (r record) isFinished() bool {
	return strings.HasPrefix(string(r), recordVersion+" "+stateDone) || strings.HasPrefix(string(r), recordVersion+" "+stateNotKept)
}

// ttl returns that of a running record, or 0.
func (r record) ttl() time.Duration {
	if fields := strings.SplitN(string(r), " ", 4); len(fields) == 4 && fields[1] == stateRunning {
		return statedTTL(fields[3])
	}
	return 0
}

// statedTTL reads "<id> <ms>". Earlier releases write only the id, which gives 0.
func statedTTL(text string) time.Duration {
	_, digits, _ := strings.Cut(text, " ")
	millis, _ := strconv.ParseInt(digits, 10, 64)
	return time.Duration(millis) * time.Millisecond
}

// answer returns what r means for a repeat.
func (r record) answer(fingerprint string) (result []byte, err error) {
	switch fields := strings.SplitN(string(r), " ", 4); {
	case len(fields) < 4 || fields[0] != recordVersion:
		return nil, fmt.Errorf("%s: %w: this release cannot read the key's record", guard, dlock.ErrUnavailable)
	case fields[2] != fingerprint:
		return nil, ErrMismatch
	case fields[1] == stateRunning:
		return nil, ErrInFlight
	case fields[1] == stateDone:
		return []byte(fields[3]), nil
	default:
		return nil, ErrNotKept
	}
}
