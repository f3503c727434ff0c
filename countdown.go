package dlock

// A countdown is a count whose return to zero can be awaited. The zero value is
// ready to use, under Client.mu.
type countdown struct {
	n    int
	zero chan struct{} // non-nil while somebody waits
}

func (c *countdown) add(delta int) {
	c.n += delta
	if c.n == 0 && c.zero != nil {
		close(c.zero)
		c.zero = nil
	}
}

// done returns a channel that is closed once the count is zero.
func (c *countdown) done() <-chan struct{} {
	if c.zero == nil {
		c.zero = make(chan struct{})
	}
	zero := c.zero
	c.add(0)
	return zero
}

func isClosed(ch <-chan struct{}) bool {
	select {
	case <-ch:
		return true
	default:
		return false
	}
}
