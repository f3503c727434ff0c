package driverkit

import (
	"encoding/json"
	"time"

	"github.com/go-dlock/dlock/driver"
)

// Metadata is the JSON that is stored with a claim, for operators and for the
// detection of deadlocks. It is part of the stored format.
type Metadata struct {
	Identity string
	Labels   map[string]string
	TTL      time.Duration // 0 if the backend keeps it elsewhere
	Nesting  *driver.Nesting
	Ticket   string

	MaxWaiters int // for a backend whose store checks it there
}

type storedMetadata struct {
	Ticket     string            `json:"ticket,omitempty"` // first, where Redis's script finds it
	Identity   string            `json:"identity"`
	Labels     map[string]string `json:"labels,omitempty"`
	TTL        int64             `json:"ttl_ms,omitempty"`
	Call       string            `json:"call,omitempty"`
	Holds      []storedHold      `json:"holds,omitempty"`
	MaxWaiters int               `json:"max_waiters,omitempty"` // last, where Redis's script finds it
}

type storedHold struct {
	Key   []byte `json:"key"` // a JSON string could not keep every key whole
	Token int64  `json:"token"`
}

// Encode returns m as it is stored.
func (m Metadata) Encode() []byte {
	s := storedMetadata{Ticket: m.Ticket, Identity: m.Identity, Labels: m.Labels, TTL: m.TTL.Milliseconds(), MaxWaiters: m.MaxWaiters}
	if m.Nesting != nil {
		s.Call = m.Nesting.ID
		for _, h := range m.Nesting.Holds {
			s.Holds = append(s.Holds, storedHold{[]byte(h.Key), h.Token})
		}
	}
	data, _ := json.Marshal(s) // these types always encode
	return data
}

// DecodeMetadata returns as much as it can read: a claim blocks others
// whatever is written on it, so it must still be shown.
func DecodeMetadata(data []byte) Metadata {
	var s storedMetadata
	_ = json.Unmarshal(data, &s)
	m := Metadata{Ticket: s.Ticket, Identity: s.Identity, Labels: s.Labels, TTL: time.Duration(s.TTL) * time.Millisecond, MaxWaiters: s.MaxWaiters}
	if s.Call != "" {
		m.Nesting = &driver.Nesting{ID: s.Call}
		for _, h := range s.Holds {
			m.Nesting.Holds = append(m.Nesting.Holds, driver.Hold{Key: string(h.Key), Token: h.Token})
		}
	}
	return m
}
