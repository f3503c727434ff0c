package protocol

import (
	"strconv"
	"strings"
	"time"

	"github.com/go-dlock/dlock/driver"
)

// An Outcome is what became of an operation.
type Outcome int64

// The outcomes. All but Granted are the script's own constants.
const (
	Granted   Outcome = 1
	Done      Outcome = 0
	Busy      Outcome = -1
	Gone      Outcome = -2
	Conflict  Outcome = -3
	Waiting   Outcome = -4
	Revoked   Outcome = -5
	Inspected Outcome = -6
	Again     Outcome = -7 // the script ran out of steps first
)

// A Reply is the script's answer to one operation.
type Reply struct {
	Outcome Outcome
	Token   int64            // if Granted
	Limit   int              // if Conflict
	Page    *driver.LockInfo // if Inspected; see [Snapshot]
	Cursor  Record           // to put after the record, to go on after Again or Inspected

	// If Waiting:
	Ahead         int           // waiters before this one
	NextExpiry    time.Duration // until the first of the lock's claims expires
	BehindForeign bool          // the holder is not dlock's, so no message will come
}

// SplitResult returns the script's result as one element for each operation.
func SplitResult(result any) []any {
	if list, isList := result.([]any); isList {
		return list
	}
	return []any{result}
}

// ParseReply reads one element of the script's result, as go-redis has parsed
// it. It reports false for anything else, such as the text of an error.
func ParseReply(value any) (Reply, bool) {
	switch value := value.(type) {
	case int64:
		return Reply{Outcome: min(Outcome(value), Granted), Token: value}, true
	case []any:
		if len(value) < 2 {
			return Reply{}, false
		}
		var n [4]int64
		for i := range min(len(n), len(value)) {
			n[i], _ = value[i].(int64)
		}
		if cursor, isText := value[1].(string); isText {
			return Reply{Outcome: Outcome(n[0]), Cursor: Record(cursor), Page: parsePage(value[2:])}, true
		}
		return Reply{
			Outcome: Outcome(n[0]), Limit: int(n[1]),
			Ahead: int(n[1]), NextExpiry: time.Duration(n[2]) * time.Millisecond, BehindForeign: n[3] == 1,
		}, true
	default:
		return Reply{}, false
	}
}

// ParseRevocation reads the message "revoked <prefix><key>". The key is empty if
// it cannot be told, as when a hook has rewritten it.
func ParseRevocation(message, prefix string) (key string, ok bool) {
	redisKey, ok := strings.CutPrefix(message, "revoked ")
	if key, known := strings.CutPrefix(redisKey, prefix); known && prefix != "" {
		return key, ok
	}
	return "", ok
}

// ParseGrant reads the message "<id> <token>". A token of 0 only tells the
// waiter to look again.
func ParseGrant(message string) (id string, token int64) {
	id, digits, _ := strings.Cut(message, " ")
	token, err := strconv.ParseInt(digits, 10, 64)
	if err != nil {
		return id, 0
	}
	return id, token
}
