package protocol

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/driver/driverkit"
)

// A Record is a claim as Redis stores it; lua/call.lua gives the format.
type Record string

const (
	// RecordVersion begins every record. Followed by an id alone, it names a claim
	// in an operator's request.
	RecordVersion = "dlock1 "

	// IDLength is that of a claim's id, whose first half names its client.
	IDLength = 32

	// MaxMembers is how many servers [Record.ForMember] can tell apart.
	MaxMembers = 9

	idEnd = len(RecordVersion) + IDLength
)

var modeLetters = [...]byte{driver.Exclusive: 'x', driver.Shared: 's', driver.Counted: 'c'}

// ID returns the claim's id.
func (r Record) ID() string { return string(r[len(RecordVersion):idEnd]) }

func (r Record) isExclusive() bool {
	return len(r) > idEnd+1 && r[idEnd+1] == modeLetters[driver.Exclusive]
}

// WithToken returns r as [Fence] takes it.
func (r Record) WithToken(token int64) Record { return r + " " + Record(strconv.FormatInt(token, 10)) }

// ForMember returns r for one server of a Redlock, whose index ends the id.
func (r Record) ForMember(i int) Record { return r[:idEnd-1] + Record(strconv.Itoa(i)) + r[idEnd:] }

// IDOnMember is [Record.ForMember] for an id alone. It leaves any other text as it is.
func IDOnMember(id string, i int) string {
	if len(id) != IDLength {
		return id
	}
	return Record(RecordVersion + id).ForMember(i).ID()
}

// TicketRecord returns what stands for t's record in a request; lua/ticket.lua gives the format.
func TicketRecord(t driver.Ticket) Record {
	return Record(fmt.Sprintf("%s%s %s %s %d", RecordVersion, t.ID, t.Digest, t.User, (t.UseFor + time.Millisecond - 1).Milliseconds()))
}

// A Recorder makes the records of one client.
type Recorder struct {
	client string                          // the first half of every id
	usual  atomic.Pointer[encodedIdentity] // most claims have no other metadata
}

type encodedIdentity struct {
	identity string
	metadata []byte
}

// NewRecorder returns the recorder of a new client.
func NewRecorder() *Recorder { return &Recorder{client: string(appendRandomHex(nil))} }

// Channel returns where the script publishes news of the client's claims.
func (r *Recorder) Channel() string { return ChannelPrefix + r.client }

// NewRecord returns a record for req with an id that has never been used.
func (r *Recorder) NewRecord(req *driver.Request, nesting *driver.Nesting) Record {
	text := make([]byte, 0, 192)
	text = appendRandomHex(append(append(text, RecordVersion...), r.client...))
	text = append(text, ' ', modeLetters[req.Mode], ' ')
	text = append(strconv.AppendInt(text, int64(req.Limit), 10), ' ')
	text = append(strconv.AppendInt(text, ceilMillis(req.TTL), 10), ' ')
	return Record(append(text, r.metadata(req, nesting)...))
}

func (r *Recorder) metadata(req *driver.Request, nesting *driver.Nesting) []byte {
	if len(req.Labels) > 0 || nesting != nil || req.Ticket != "" || req.MaxWaiters > 0 {
		return driverkit.Metadata{Identity: req.Identity, Labels: req.Labels, Nesting: nesting, Ticket: req.Ticket, MaxWaiters: req.MaxWaiters}.Encode()
	}
	usual := r.usual.Load()
	if usual == nil || usual.identity != req.Identity {
		usual = &encodedIdentity{req.Identity, driverkit.Metadata{Identity: req.Identity}.Encode()}
		r.usual.Store(usual)
	}
	return usual.metadata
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
