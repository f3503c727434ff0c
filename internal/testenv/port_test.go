//go:build linux

package testenv

import (
	"net"
	"os/exec"
	"sync"
	"testing"
)

func TestPortIsFreeWhileOtherProgramsStart(t *testing.T) {
	var starters sync.WaitGroup
	t.Cleanup(starters.Wait)
	for range 4 {
		starters.Add(1)
		go func() {
			defer starters.Done()
			for t.Context().Err() == nil {
				_ = exec.Command("true").Run()
			}
		}()
	}
	for range 2000 {
		p, err := ReservePort()
		OK(t, err)
		server, err := net.Listen("tcp", p.Addr)
		OK(t, err)
		if probe(p.Number) == nil {
			t.Fatal("a port in use counts as free")
		}
		OK(t, server.Close())
		p.Free()
	}
}
