package testenv

import (
	_ "embed"
	"encoding/binary"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

//go:embed shim/host.c
var shimSource string

// Where the fields of the struct in shim/host.c are.
const (
	inUseAt, routesAt = 16, 18
	hostFileSize      = routesAt + 2<<16 + 8
)

// A Network stands in for a test's testing.TB. Each server that is started with
// it gets a [Host], whose clock and connections the test can disturb.
type Network struct {
	testing.TB
	Hosts []*Host

	dir string
}

// NewNetwork compiles the shim that its servers preload.
func NewNetwork(t testing.TB) *Network {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("only Linux preloads the shim")
	}
	Require(t, "cc")
	dir, err := os.MkdirTemp("", "dlock-hosts") // a server that runs as another user could not reach the test's own
	OK(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	OK(t, os.Chmod(dir, 0o755))
	compiler := exec.Command("cc", "-O", "-shared", "-fPIC", "-o", filepath.Join(dir, "shim.so"), "-xc", "-", "-ldl")
	compiler.Stdin = strings.NewReader(shimSource)
	if output, err := compiler.CombinedOutput(); err != nil {
		t.Fatalf("compiling the shim: %v\n%s", err, output)
	}
	return &Network{TB: t, dir: dir}
}

// NetworkOf returns nil unless t is a Network.
func NetworkOf(t testing.TB) *Network {
	n, _ := t.(*Network)
	return n
}

// A Host is what one server takes for its machine. No other process is affected.
type Host struct {
	network *Network
	file    *os.File
	ports   []int
	links   []*Proxy // to and from the other hosts

	mu     sync.Mutex
	offset time.Duration
	lag    time.Duration
	inUse  byte
}

// AddHost returns the host of a server that listens on ports, or nil if n is.
func (n *Network) AddHost(ports ...int) *Host {
	if n == nil {
		return nil
	}
	file, err := os.CreateTemp(n.dir, "host")
	OK(n, err)
	n.Cleanup(func() { _ = file.Close() })
	OK(n, file.Chmod(0o644))
	OK(n, file.Truncate(hostFileSize))
	h := &Host{network: n, file: file, ports: ports}
	for _, other := range n.Hosts {
		links := slices.Concat(h.routeTo(other), other.routeTo(h))
		h.links, other.links = append(h.links, links...), append(other.links, links...)
	}
	n.Hosts = append(n.Hosts, h)
	return h
}

func (h *Host) routeTo(other *Host) (links []*Proxy) {
	for _, port := range other.ports {
		// A ZooKeeper follower would try again if its new leader refused it, but gives up if that hangs up.
		proxy := newProxy(h.network, loopback(port), 3*time.Second)
		h.write(routesAt+2*port, binary.NativeEndian.AppendUint16(nil, netip.MustParseAddrPort(proxy.Addr).Port()))
		links = append(links, proxy)
	}
	return links
}

func (h *Host) write(at int, data []byte) {
	if _, err := h.file.WriteAt(data, int64(at)); err != nil {
		h.network.Error(err)
	}
}

// Command is exec.Command for a process on h, which may be nil.
func (h *Host) Command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	if h != nil {
		cmd.Env = append(os.Environ(), "LD_PRELOAD="+filepath.Join(h.network.dir, "shim.so"), "DLOCK_TEST_HOST="+h.file.Name())
	}
	return cmd
}

// StepClock moves the host's wall clock by d.
func (h *Host) StepClock(d time.Duration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.offset, h.lag, h.inUse = h.offset+d, max(0, h.lag-d), 1-h.inUse
	h.write(8*int(h.inUse), binary.NativeEndian.AppendUint64(nil, uint64(h.offset)))
	h.write(inUseAt, []byte{h.inUse})
}

// ClockLag returns how far the clock is behind where it would be, had it never stepped back.
func (h *Host) ClockLag() time.Duration {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.lag
}

// HangUp closes the other hosts' connections to one of h's ports.
func (h *Host) HangUp(port int) {
	for _, link := range h.links {
		if link.upstream != loopback(port) {
			continue
		}
		for _, hangUp := range link.hangUps.Range {
			hangUp.(func())()
		}
	}
}

// Isolate cuts h off from the other hosts, as [Proxy.Cut] does. Clients still reach it.
func (h *Host) Isolate() (heal func()) {
	healed := make(chan struct{})
	for _, link := range h.links {
		link.Apply(HoldUntil(healed))
	}
	return func() { close(healed) }
}

// StepClocks moves the clock of every host.
func (n *Network) StepClocks(d time.Duration) {
	for _, h := range n.Hosts {
		h.StepClock(d)
	}
}
