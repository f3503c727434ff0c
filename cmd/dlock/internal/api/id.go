package api

import "github.com/google/uuid"

// NewID returns an id that sorts after those made earlier.
func NewID() string { return uuid.Must(uuid.NewV7()).String() }

// IsID reports whether a record could have text as its id.
func IsID(text string) bool { return uuid.Validate(text) == nil }
