package testenv

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
	"syscall"
)

// A Port is a loopback TCP port that no other test takes until it is freed,
// even while its server is down.
type Port struct {
	Number int
	Addr   string

	claim net.PacketConn // the UDP port of the same number, which other tests fail to bind
}

// ReservePort picks a free port below the range that outgoing connections use.
// The one 10,000 higher is free too, and never picked: Redis Cluster takes it.
func ReservePort() (*Port, error) {
	var err error
	for range 100 {
		p := &Port{Number: 10000 + rand.N(10000)}
		p.Addr = loopback(p.Number)
		p.claim, err = net.ListenPacket("udp", p.Addr)
		if err != nil {
			continue
		}
		err = cmp.Or(probe(p.Number), probe(p.Number+10000))
		if err == nil {
			return p, nil
		}
		p.Free()
	}
	return nil, fmt.Errorf("no free port: %w", err)
}

func loopback(port int) string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(port)) }

// probe binds without listening. A program that is being started has a copy of the socket, which must not block the port.
func probe(port int) error {
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	if err != nil {
		return err
	}
	syscall.CloseOnExec(socket)
	return cmp.Or(
		syscall.SetsockoptInt(socket, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1),
		syscall.Bind(socket, &syscall.SockaddrInet4{Port: port, Addr: [4]byte{127, 0, 0, 1}}),
		syscall.Close(socket),
	)
}

// Free ends the reservation.
func (p *Port) Free() { _ = p.claim.Close() }
