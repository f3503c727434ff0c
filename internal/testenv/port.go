package testenv

import (
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
)

// A Port is a loopback TCP port that no other test takes until it is freed,
// even while its server is down.
type Port struct {
	Number int
	Addr   string

	claim net.PacketConn // the UDP port of the same number, which other tests fail to bind
}

// ReservePort picks a free port below the range that outgoing connections use.
func ReservePort() (*Port, error) {
	var err error
	for range 100 {
		p := &Port{Number: 10000 + rand.N(20000)}
		p.Addr = net.JoinHostPort("127.0.0.1", strconv.Itoa(p.Number))
		if p.claim, err = net.ListenPacket("udp", p.Addr); err != nil {
			continue
		}
		var probe net.Listener
		if probe, err = net.Listen("tcp", p.Addr); err == nil {
			return p, probe.Close()
		}
		p.Free()
	}
	return nil, fmt.Errorf("no free port: %w", err)
}

// Free ends the reservation.
func (p *Port) Free() { _ = p.claim.Close() }
