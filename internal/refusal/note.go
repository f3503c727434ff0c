package refusal

import (
	"context"
	"sync/atomic"
)

// A Note tells the middleware that keeps a request's response what became of the
// request's locks. In an envelope with the status 200, the response does not say.
type Note struct {
	Reported atomic.Bool // problem.ForLock made an answer of a refusal, and no lock has been granted since
	Lost     atomic.Bool // the middleware's lock was lost, so the work may have been done
}

// NoteKey is the key of a context's *Note. A *gin.Context finds only plain strings.
const NoteKey = "github.com/go-dlock/dlock.note"

// NoteIn returns ctx's note, or nil.
func NoteIn(ctx context.Context) *Note {
	note, _ := ctx.Value(NoteKey).(*Note)
	return note
}

// WithNote returns a context that has a note, and the note.
func WithNote(ctx context.Context) (context.Context, *Note) {
	if note := NoteIn(ctx); note != nil {
		return ctx, note
	}
	note := new(Note)
	return context.WithValue(ctx, NoteKey, note), note //nolint:staticcheck,revive // see NoteKey
}
