package dlock

// A waitSet is a set whose emptying can be awaited. The zero value is ready to
// use, under Client.mu.
type waitSet[T comparable] struct {
	members map[T]struct{}
	empty   chan struct{} // non-nil while somebody waits
}

func (c *waitSet[T]) add(member T) {
	if c.members == nil {
		c.members = make(map[T]struct{})
	}
	c.members[member] = struct{}{}
}

func (c *waitSet[T]) remove(member T) {
	delete(c.members, member)
	c.notify()
}

// emptied returns a channel that is closed once the set has no members.
func (c *waitSet[T]) emptied() <-chan struct{} {
	if c.empty == nil {
		c.empty = make(chan struct{})
	}
	empty := c.empty
	c.notify()
	return empty
}

func (c *waitSet[T]) notify() {
	if c.empty != nil && len(c.members) == 0 {
		close(c.empty)
		c.empty = nil
	}
}

func isClosed(ch <-chan struct{}) bool {
	select {
	case <-ch:
		return true
	default:
		return false
	}
}
