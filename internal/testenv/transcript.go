package testenv

import (
	"log/slog"
	"strings"
	"sync"
)

// A Transcript collects text, and can be read while it is being written.
type Transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (t *Transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(p)
}

func (t *Transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}

// Count returns how often text has been written.
func (t *Transcript) Count(text string) int { return strings.Count(t.String(), text) }

// Logger returns a logger that writes to t.
func (t *Transcript) Logger() *slog.Logger { return slog.New(slog.NewTextHandler(t, nil)) }
