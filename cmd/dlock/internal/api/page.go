package api

// A Window selects part of a list. It starts from a position, not an offset, so
// a late page costs no more than the first.
type Window struct {
	After string // the previous page's Next
	Limit int
}

// A Page is part of a list.
type Page[T any] struct {
	Items []T    `json:"items"`
	Next  string `json:"next,omitempty"`
}

// NewPage takes the records of w and, if more follow, one more.
func NewPage[T any](w Window, found []T, position func(T) string) Page[T] {
	if len(found) <= w.Limit {
		return Page[T]{Items: append([]T{}, found...)}
	}
	return Page[T]{Items: found[:w.Limit], Next: position(found[w.Limit-1])}
}
