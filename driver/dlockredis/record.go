package dlockredis

import (
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"math/rand/v2"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/go-dlock/dlock/driver"
)

// A record is a claim as Redis stores it; lua/call.lua gives the format.
type record string

const (
	recordVersion = "dlock1 "
	idLength      = 32
)

func (r record) id() string { return string(r[len(recordVersion):][:idLength]) }

// maxMembers is how many servers forMember can tell apart.
const maxMembers = 9

// forMember returns r for one server of a Redlock, whose index ends the id.
func (r record) forMember(i int) record {
	const last = len(recordVersion) + idLength - 1
	return r[:last] + record(strconv.Itoa(i)) + r[last+1:]
}

var modeLetters = [...]byte{driver.Exclusive: 'x', driver.Shared: 's', driver.Counted: 'c'}

// A recorder makes the records of one backend.
type recorder struct {
	client     string                      // the first half of every id
	unlabelled atomic.Pointer[description] // the usual one, encoded once
}

type description struct {
	Identity string            `json:"identity"`
	Labels   map[string]string `json:"labels,omitempty"`
	encoded  []byte
}

func newRecorder() *recorder {
	return &recorder{client: string(appendRandomHex(nil))}
}

// newRecord returns a record for req with an id that has never been used.
func (r *recorder) newRecord(req *driver.Request) record {
	text := make([]byte, 0, 192)
	text = appendRandomHex(append(append(text, recordVersion...), r.client...))
	text = append(text, ' ', modeLetters[req.Mode], ' ')
	text = append(strconv.AppendInt(text, int64(req.Limit), 10), ' ')
	text = append(strconv.AppendInt(text, ceilMillis(req.TTL), 10), ' ')
	return record(append(text, r.describe(req)...))
}

func (r *recorder) describe(req *driver.Request) []byte {
	if d := r.unlabelled.Load(); d != nil && len(req.Labels) == 0 && d.Identity == req.Identity {
		return d.encoded
	}
	d := &description{Identity: req.Identity, Labels: req.Labels}
	d.encoded, _ = json.Marshal(d) // strings always encode
	if len(req.Labels) == 0 {
		r.unlabelled.Store(d)
	}
	return d.encoded
}

// appendRandomHex appends 16 digits. Ids must be unique, not secret, and the
// runtime seeds this generator from the operating system.
func appendRandomHex(text []byte) []byte {
	var random [8]byte
	binary.BigEndian.PutUint64(random[:], rand.Uint64())
	return hex.AppendEncode(text, random[:])
}

// ceilMillis rounds up, so that the server never counts less than we do.
func ceilMillis(d time.Duration) int64 { return int64((d-1)/time.Millisecond) + 1 }
