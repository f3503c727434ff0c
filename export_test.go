package dlock

// StopTimers leaves l as a process finds it on waking from a pause, before any
// timer has fired.
func StopTimers(l *Lease) {
	c := l.locker.client
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, s := range l.shares {
		c.unschedule(s.hold)
	}
}

// Lines returns how many keys the client keeps a line for.
func (c *Client) Lines() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.lines)
}
