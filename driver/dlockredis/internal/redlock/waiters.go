package redlock

import "sync"

// waiters counts one client's waiters by key, since the servers know of none.
type waiters struct {
	mu    sync.Mutex
	byKey map[string]int
}

// join reports false if most are waiting already, unless that is 0.
func (w *waiters) join(key string, most int) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if most > 0 && w.byKey[key] >= most {
		return false
	}
	if w.byKey == nil {
		w.byKey = make(map[string]int)
	}
	w.byKey[key]++
	return true
}

func (w *waiters) leave(key string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.byKey[key]--
	if w.byKey[key] == 0 {
		delete(w.byKey, key)
	}
}
