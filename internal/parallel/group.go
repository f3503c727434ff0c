// Package parallel has the method that sync.WaitGroup lacks before Go 1.25.
package parallel

import "sync"

// A Group is a [sync.WaitGroup] that can start its goroutines.
type Group struct{ sync.WaitGroup }

// Go calls f in a goroutine that Wait waits for.
func (g *Group) Go(f func()) {
	g.Add(1)
	go func() {
		defer g.Done()
		f()
	}()
}
